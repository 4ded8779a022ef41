import io

import numpy as np
import pytest

from seas_mm import InputError, PersonIndex
from tests.fakes import A, walking
from tests.footage.videos import write_video
from tests.indexes import rows_of, stored_bytes


def test_forgetting_shows_asks_and_leaves_no_trace(index, footage, seas, monkeypatch):
    rows = [row for row in rows_of(index) if row["time"] is None]
    traces = [b"pair.png", *(np.float32(row["vector"]).tobytes() for row in rows)]
    traces += [row["thumbnail"] for row in rows if row["box"][0] == 150]
    assert all(trace in stored_bytes(index) for trace in traces)
    original = (footage / "pair.png").read_bytes()
    command = "forget", "pair.png", "--index", index.folder.path

    monkeypatch.setattr("sys.stdin", io.StringIO("\ny\n"))
    assert "pair.png: all 2 detections" in seas(*command, status=1).out
    assert index.info()["detections"] == 14
    seas(*command)
    assert index.info()["detections"] == 12
    assert not any(trace in stored_bytes(index) for trace in traces)
    assert (footage / "pair.png").read_bytes() == original


def test_forgotten_sources_stay_out_unless_asked_for(index, footage):
    index.forget(index.plan_forgetting(footage))
    (footage / "pair.png").rename(footage / "renamed.png")
    assert (index.add(footage).forgotten, index.info()["detections"]) == (2, 0)
    index.add(footage, include_forgotten=True)
    assert (index.info()["detections"], index.info()["forgotten"]) == (14, 0)
    assert index.add(footage).known == 2


def test_a_forgotten_recording_stays_out_as_it_grows(checkpoint, tmp_path):
    index, path = PersonIndex(tmp_path / "index", checkpoint), tmp_path / "live.ts"
    index.add(write_video(path, walking(A, 2)))
    index.forget(index.plan_forgetting(path))
    for _ in range(2):
        path.write_bytes(path.read_bytes() * 2)
        assert index.add(path).forgotten == 1


def test_a_date_cuts_a_video_and_spares_what_has_none(index, footage, photo, seas):
    command = "forget", "--index", index.folder.path, "--yes", "--before"
    printed = seas(*command, "2026-03-01T12:00:08Z").out
    assert "gate.mp4: the first 4 of 12" in printed and "pair.png: its date is unknown" in printed
    index.add(footage)
    assert sorted(m.start for m in index.search(photo, source="gate.mp4").matches) == [10, 16]
    index.add(footage, include_forgotten=True)
    assert index.info()["detections"] == 14
    seas(*command, "2026-03-03")
    assert [source["detections"] for source in index.info()["sources"]] == [2]


def test_nothing_goes_that_was_not_shown(index, footage):
    with pytest.raises(InputError, match="say what to forget"):
        index.plan_forgetting()
    with pytest.raises(InputError, match="no source"):
        index.plan_forgetting("")
    removal = index.plan_forgetting("pair.png")
    index.add((footage / "pair.png").rename(footage / "moved.png"))
    with pytest.raises(InputError, match="changed meanwhile"):
        index.forget(removal)
