import json
import shutil
from types import SimpleNamespace

import pytest

from seas_mm import PersonIndex
from seas_mm.checkpoints.checkpoint import Checkpoint
from seas_mm.images import to_picture
from tests.footage.videos import A, B, C, recorded_at, street, walking, write_video


@pytest.fixture(scope="session")
def demo(demo, tmp_path_factory):
    """The demo with only its sure detections: which doubtful ones it has depends on rounding."""
    checkpoint = Checkpoint.read(demo.checkpoint)
    checkpoint.model["detection_head"]["score_thr"] = 0.85
    checkpoint.header["model"] = json.dumps(checkpoint.model)
    path = tmp_path_factory.mktemp("sure") / "model.pth"
    checkpoint.publish(path)
    return SimpleNamespace(**vars(demo) | {"checkpoint": path})


@pytest.fixture(scope="session")
def _footage(tmp_path_factory):
    folder = tmp_path_factory.mktemp("footage")
    frames = walking(A, 4) + [street()] * 30 + walking(B, 4) + [street()] * 10 + walking(A, 4)
    write_video(folder / "gate.mp4", frames, prepare=recorded_at("2026-03-01T12:00:00Z"))
    to_picture(street((B, 40), (C, 150))).save(folder / "pair.png")
    return folder


@pytest.fixture
def footage(_footage, tmp_path):
    """In gate.mp4, A passes at 0-4 s and 16-20 s, and B at 10-14 s. pair.png shows B and C."""
    return shutil.copytree(_footage, tmp_path / "footage")


@pytest.fixture
def index(demo, footage, tmp_path):
    index = PersonIndex(tmp_path / "index #1?", demo.checkpoint)
    assert not index.add(footage).problems
    return index


@pytest.fixture
def photo(tmp_path):
    """A picture of A alone."""
    to_picture(street((A, 100))).save(tmp_path / "a.png")
    return tmp_path / "a.png"
