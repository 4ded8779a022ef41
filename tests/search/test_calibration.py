import json

import numpy as np
import pytest

from seas_mm import InputError, PersonIndex
from seas_mm.images import read_image
from seas_mm.search.calibration import threshold_for
from tests.footage.videos import A, street, write_video


@pytest.mark.parametrize(("rate", "people"), [(0.05, 19), (0.05, 70), (0.2, 30)])
def test_the_rate_holds_though_one_persons_queries_are_alike(rate, people):
    stream = np.random.default_rng(0)
    who = np.arange(people).repeat(3)

    def draw():
        return stream.normal(size=people)[who] + stream.normal(0, 0.1, len(who))

    seen = np.mean([(draw() > threshold_for(draw(), who, rate)).mean() for _ in range(2000)])
    assert 0.6 * rate < seen < 1.07 * rate


def test_absent_people_are_not_found_and_present_ones_are(demo, seas, refused, photo, tmp_path):
    index = PersonIndex(tmp_path / "index", demo.checkpoint)
    index.add(demo.frames)
    command = (
        "calibrate",
        "--index",
        tmp_path / "index",
        "--dataset",
        "prw",
        "--data-root",
        demo.data,
    )
    assert "needs 99 labelled people, but there are 30" in refused(*command, "--rate", 0.01)
    assert "passes it 10% of the time" in seas(*command, "--rate", 0.1).out

    def found(people):
        box = 100, 40, 129, 112
        return np.mean([index.search(street((who, 100)), box, top_k=1).found for who in people])

    assert found(range(1000, 1060)) <= 0.25
    assert found(range(121, 151)) >= 0.7
    result = json.loads(
        seas("search", photo, "--index", tmp_path / "index", "--json", "--top-k", 40).out
    )
    assert all(m["passes"] == (m["similarity"] > result["threshold"]) for m in result["matches"])
    assert {match["passes"] for match in result["matches"]} == {True, False}

    index.add(sorted((demo.data / "frames").glob("c1s1*"))[:20])
    outgrown = index.search(street((A, 100)))
    assert outgrown.found is None and "has grown" in outgrown.verdict


def test_people_who_are_indexed_in_other_files_cannot_stand_for_absent_ones(demo, tmp_path):
    index = PersonIndex(tmp_path / "index", demo.checkpoint)
    index.add(write_video(tmp_path / "copy.mp4", [read_image(path) for path in demo.frames], fps=1))
    with pytest.raises(InputError, match="seem to be in the index"):
        index.calibrate("prw", demo.data, 0.1)
