"""Fixtures and helpers for tests of indexes, which use the fake model."""

import shutil
import sys
from types import SimpleNamespace

import av
import pytest

from seas_mm import PersonIndex
from seas_mm.images import to_picture
from tests.builders import run
from tests.fakes import A, B, C, FakeEmbedder, colour, load_fake, street, walking
from tests.footage.videos import recorded_at, write_video

_PRELUDE = """
import os, signal, sys
from seas_mm.index import own_model
from seas_mm.cli.main import main
from tests.fakes import load_fake
own_model.load_embedder = load_fake
"""


@pytest.fixture
def checkpoint(tmp_path, monkeypatch):
    """A file of the fake model, which commands can load."""
    monkeypatch.setattr("seas_mm.index.own_model.load_embedder", load_fake)
    FakeEmbedder().save(tmp_path / "fake.pth")
    return tmp_path / "fake.pth"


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


@pytest.fixture(scope="session")
def _cameras(tmp_path_factory):
    folder, gap = tmp_path_factory.mktemp("cameras"), [street()] * 10
    gate = gap * 2 + walking(A, 8) + gap * 2 + walking(B, 4)
    crowd = [
        street(*((colour(3 * (4 * n + k) + 21), 10 + 60 * k) for k in range(4))) for n in range(10)
    ]
    for name, frames in {
        "gate/2026-03-01_14-00-00.mp4": gate[:40],
        "gate/2026-03-01_14-00-08.mp4": gate[40:],
        "yard/2026-03-01_13-59-00.mp4": walking(C, 4) + gap * 2 + walking(A, 4) + gap,
    }.items():
        record(folder / name, frames)
    record(folder / "hall/2026-03-02_09-00-00.mp4", crowd, fps=1, times=range(0, 50, 5))
    return folder


@pytest.fixture
def cameras(_cameras, tmp_path):
    """On 1 March, C and then A pass the yard at 13:59:00 and 13:59:08.

    A passes the gate from 14:00:04 to 14:00:11, in two files, and B at 14:00:16. The next day 40
    others stand in the hall.
    """
    return shutil.copytree(_cameras, tmp_path / "cameras")


@pytest.fixture
def site(empty, cameras):
    """An index of ``cameras``."""
    assert not empty.add(cameras).problems
    return empty


@pytest.fixture
def seen(site):
    """The ids of the first day's sightings."""
    ids = [match.id for match in site.browse(before="2026-03-02").matches]
    return SimpleNamespace(**dict(zip(("c", "a_yard", "a_gate", "b"), ids, strict=True)))


@pytest.fixture
def empty(checkpoint, tmp_path):
    return PersonIndex(tmp_path / "index #1?", checkpoint)


@pytest.fixture
def index(empty, footage):
    assert not empty.add(footage).problems
    return empty


@pytest.fixture
def photo(tmp_path):
    """A picture of A alone."""
    to_picture(street((A, 100))).save(tmp_path / "a.png")
    return tmp_path / "a.png"


def record(path, frames, **options):
    path.parent.mkdir(parents=True, exist_ok=True)
    return write_video(path, frames, **options)


def sightings(index, who, **options):
    """Return the matches that show a person, in the order of their files and times."""
    matches = index.search(street((who, 100)), top_k=1000, **options).matches
    return sorted((m for m in matches if m.similarity > 0.8), key=lambda m: (m.source, m.start))


def rows_of(index):
    rows = (row for s in index.folder.snapshot().shards for row in s.plain_rows().to_pylist())
    return sorted((row | {"commit": 0} for row in rows), key=lambda r: (r["time"] or 0, r["id"]))


def contents_of(index):
    """Return all that two runs over the same files must agree on."""
    sources = index.folder.snapshot().sources
    return rows_of(index), {id: s._replace(indexed=0, extended=0) for id, s in sources.items()}


def stored_bytes(index):
    return b"".join(path.read_bytes() for path in index.folder.path.rglob("*") if path.is_file())


def with_fake_model(setup=""):
    """Return a command line for `seas` with the fake model, after the code ``setup``."""
    return [sys.executable, "-c", f"{_PRELUDE}\n{setup}\nsys.exit(main(sys.argv[1:]))"]


def in_new_process(setup, *args, status=0):
    return run(*with_fake_model(setup), *args, status=status)


def recording_stages(path, frames, after, fps=5):
    """Write a video. Return its bytes `after` so many frames, and once it is finished."""
    codec = {".avi": "mpeg4"}.get(path.suffix, "libx264")
    options = {"flush_packets": "1", "cluster_time_limit": "900"}
    if path.suffix == ".mp4":
        options["movflags"] = "frag_keyframe+empty_moov"
    stages = []
    with av.open(str(path), "w", options=options) as container:
        stream = container.add_stream(codec, fps, options={"g": str(fps), "tune": "zerolatency"})
        stream.height, stream.width = frames[0].shape[:2]
        for number, pixels in enumerate(frames):
            frame = av.VideoFrame.from_ndarray(pixels, "bgr24")
            frame.pts = number
            container.mux(stream.encode(frame))
            if number + 1 in after:
                stages.append(path.read_bytes())
        container.mux(stream.encode())
    return [*stages, path.read_bytes()]
