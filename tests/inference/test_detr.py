"""The real detr model, which has to be downloaded."""

import os
import shutil
import sys
from pathlib import Path

import numpy as np
import pytest

from seas_mm import PersonIndex
from seas_mm.boxes import iou
from seas_mm.datasets.formats import find_format
from seas_mm.datasets.problems import Problems
from tests.builders import run

pytestmark = pytest.mark.skipif(
    not os.environ.get("SEAS_TEST_HUB"), reason="SEAS_TEST_HUB is not set, so nothing is downloaded"
)


def test_it_finds_real_people_and_then_needs_no_network(real_data, tmp_path):
    def seas(*args, **variables):
        return run(
            sys.executable, "-m", "seas_mm", *args, HF_HOME=str(tmp_path / "hf"), **variables
        )

    split = find_format("prw").read(real_data / "data" / "prw_c6", "train", Problems())
    # The earliest crowd wears uniforms, which this model cannot tell apart.
    runs = (split.scenes[start : start + 4] for start in range(200, 600))
    asked, *scenes = next(r for r in runs if len(set.intersection(*(s.people for s in r))) > 1)
    (tmp_path / "frames").mkdir()
    for scene in scenes:
        shutil.copy(scene.path, tmp_path / "frames")
    first = seas("index", tmp_path / "frames", "--index", tmp_path / "a")
    assert "So detr is used" in first  # the tests' mirror has no default model
    assert "facebook/detr-resnet-50 (167 MB) and facebook/dinov2-small (88 MB)" in first
    again = seas(
        "index",
        tmp_path / "frames",
        "--index",
        tmp_path / "b",
        "--model",
        "detr",
        HF_HUB_OFFLINE="1",
    )
    assert "Downloading" not in again and "detr" not in again

    index, by_name = PersonIndex(tmp_path / "b"), {scene.name: scene for scene in scenes}

    def shown(match):
        scene = by_name[Path(match.source).name]
        overlaps = iou(scene.boxes, np.array(match.box))
        return scene.identities[overlaps.argmax()] if overlaps.max() >= 0.5 else None

    for person in asked.people.intersection(*(scene.people for scene in scenes)):
        box = asked.boxes[asked.identities == person][0]
        people = [shown(match) for match in index.search(asked.path, box, top_k=99).matches]
        assert people[:2] == [person, person]
