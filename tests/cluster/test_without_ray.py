"""The parts that need no Ray: the crew with workers in this process, and the workers' checks."""

import pickle
import random
import shutil
from collections import deque
from pathlib import Path

import numpy as np
import pytest

from seas_mm import InputError, PersonIndex, RayOptions
from seas_mm.cluster import actor, crew, messages, options, worker
from seas_mm.cluster.board import Board
from seas_mm.cluster.places import free_among, places_on
from seas_mm.index import committer
from tests.fakes import FakeEmbedder
from tests.indexes import contents_of, rows_of


class ShuffledLink:
    """Two workers that take turns at random, and die with the chance ``deaths`` at each."""

    waiting = 0

    def __init__(self, scratch, seed=0, deaths=0.0):
        self.scratch, self.most_held = scratch, 0
        self._random, self._deaths, self._board = random.Random(seed), deaths, Board()
        self._inbox, self._busy, self._held = deque([messages.Staffed(2)]), {}, set()

    def send(self, message):
        if isinstance(message, messages.Recipe):
            content = Path(message.file).read_bytes()
            self._workers = [worker.Worker(message, content, "cpu") for _ in range(2)]
        else:
            self._board.post(message)
            self._held |= {message.id} if message.path.endswith(".mp4") else set()
            self.most_held = max(self.most_held, len(self._held))

    def receive(self, timeout):
        if not self._inbox:
            self._step(self._random.choice(self._workers))
        return self._inbox.popleft() if self._inbox else None

    def close(self):
        pass

    def _step(self, one):
        if one not in self._busy and (tasks := self._board.take("node", 3, 0)):
            assert one.look(task.job for task in tasks) == [task.size for task in tasks]
            self._busy[one] = [task.id for task in tasks]
            one.begin(self._busy[one])
        if one not in self._busy:
            return
        piece = one.read()
        if self._random.random() < self._deaths:
            self._inbox.append(messages.Lost(self._busy.pop(one)))
            return
        self._inbox += [*map(messages.Note, piece.notes), messages.Read(piece.batches)]
        self._held -= set(piece.ended)
        self._busy[one] = [id for id in self._busy[one] if id not in piece.ended]
        if not self._busy[one]:
            del self._busy[one]


@pytest.fixture
def shuffled(tmp_path, monkeypatch):
    def use(*args):
        link = ShuffledLink(tmp_path, *args)
        monkeypatch.setattr(crew, "Link", lambda *_: link)
        return link

    monkeypatch.setattr(options, "find_spec", lambda name: name)
    return use


@pytest.mark.parametrize("seed", range(6))
def test_no_order_of_work_or_of_deaths_changes_the_index(
    seed, shuffled, gate, expected, tmp_path, monkeypatch
):
    monkeypatch.setattr(worker, "PIECE_BYTES", (1, 5000)[seed % 2])
    monkeypatch.setattr(committer, "COMMIT_SECONDS", 0 if seed < 2 else 99)
    monkeypatch.setattr(crew, "MAX_DEATHS", 99)
    monkeypatch.setattr(crew, "LONG_FRAMES", 6)
    link = shuffled(seed, 0.25)
    report = (index := PersonIndex(tmp_path / "index", FakeEmbedder())).add(gate, ray=True)
    assert contents_of(index) == expected
    assert (report.files, report.frames, report.known, report.problems) == (10, 40, 1, [])
    assert 2 <= link.most_held <= 5  # of six videos


def test_a_real_model_travels_as_a_checkpoint_and_its_warnings_come_back(demo, shuffled, tmp_path):
    frames = [shutil.copy(frame, tmp_path) for frame in demo.frames[:3]]
    (alone := PersonIndex(tmp_path / "alone", demo.checkpoint, "cpu", "fp32")).add(frames)
    link, sent = shuffled(), []
    link.send = lambda message, send=link.send: (sent.append(message), send(message))
    (index := PersonIndex(tmp_path / "index", demo.checkpoint, "cpu", "fp32")).add(frames, ray=True)
    assert not sent[0].is_pickle and rows_of(index) == rows_of(alone) != []
    one = worker.Worker(sent[0], Path(sent[0].file).read_bytes(), "cpu")
    one.look([sent[1].job])
    one.begin([sent[1].id])
    assert f"{demo.checkpoint} is the demo's model" in one.read().notes[0]


class Trap:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return Path.touch, (self.path,)


def test_a_worker_says_in_one_line_why_it_cannot_start(tmp_path):
    import torch

    def load(model, release=None, is_pickle=True):
        recipe = messages.Recipe("", is_pickle, "a.pth", FakeEmbedder().identity, None, None)
        wanted = release or actor.release()
        return actor.SeasWorker().load(wanted, [], pickle.dumps(recipe), model, "cpu")

    assert load(pickle.dumps(FakeEmbedder())) == 1
    assert "another model there" in load(pickle.dumps(FakeEmbedder(seed=1)))
    assert "but the driver has seas-mm 0.0.1" in load(b"", "seas-mm 0.0.1")
    torch.save({"state_dict": Trap(tmp_path / "ran")}, tmp_path / "a.pth")
    assert load((tmp_path / "a.pth").read_bytes(), is_pickle=False).startswith("a.pth: ")
    assert not (tmp_path / "ran").exists()


def test_a_release_is_told_by_its_code(tmp_path, monkeypatch):
    monkeypatch.setattr("seas_mm.__file__", str(tmp_path / "__init__.py"))
    before = actor.release()
    (tmp_path / ".mim").mkdir()
    (tmp_path / ".mim" / "config.py").write_text("only in a wheel")
    assert actor.release() == before
    (tmp_path / "module.py").write_text("changed")
    assert actor.release() != before


def test_a_copy_of_a_video_on_a_workers_own_disk_is_read_to_its_end(
    shuffled, gate, tmp_path, monkeypatch
):
    stamp_of = worker.stamp_of

    def copied(path):
        return f"{stamp_of(path)}1"

    link = shuffled()
    monkeypatch.setattr(worker, "stamp_of", copied)
    monkeypatch.setattr("seas_mm.ingest.jobs.stamp_of", copied)
    (index := PersonIndex(tmp_path / "index", FakeEmbedder())).add(gate / "copy.mp4", ray=True)
    (source,) = index.info()["sources"]
    assert link.most_held == 1 and source["finished"] and source["state"] == "present"


@pytest.mark.parametrize(
    ("has", "on_gpus", "cores", "shares"),
    [
        ({"CPU": 4, "memory": 16e9}, False, None, [1, 1, 1, 1]),
        ({"CPU": 8, "memory": 5e9}, False, None, [4, 4]),
        ({"CPU": 2, "memory": 1e9}, False, None, [2]),
        ({"CPU": 5, "memory": 1e9}, False, 2, [2, 2]),
        ({"memory": 16e9}, False, None, []),
        ({"CPU": 9, "GPU": 2}, True, None, [4, 4]),
        ({"CPU": 1, "GPU": 2}, True, None, [0, 0]),
        ({"CPU": 4, "GPU": 4}, True, 2, [2, 2]),
        ({"CPU": 4}, True, None, []),
    ],
)
def test_machines_are_divided_and_taken_in_turn(has, on_gpus, cores, shares):
    nodes = [{"NodeID": id, "NodeManagerAddress": id, "Resources": has} for id in "ab"]
    places = places_on(nodes, on_gpus, cores)
    assert [place.cores for place in places] == np.repeat(shares, 2).tolist()
    assert [place.node for place in places] == ["a", "b"] * len(shares)


def test_places_that_other_jobs_hold_are_passed_over():
    has = {"CPU": 8, "GPU": 2}
    nodes = [{"NodeID": id, "NodeManagerAddress": id, "Resources": has} for id in "abcd"]
    available = {"a": {"CPU": 8}, "b": {"CPU": 5, "GPU": 2}, "c": has}
    assert [p.node for p in free_among(places_on(nodes, True, None), available)] == ["b", "c", "c"]


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["--ray"], "pip install 'seas-mm[ray]'"),
        (["--ray-workers", "2"], "pip install 'seas-mm[ray]'"),
        (["--ray", "--device", "cuda:1"], "Ray gives each worker its own"),
        *((["--ray-address", a], "no address of a Ray") for a in ("", "local", "ray://a:1", "a:0")),
    ],
)
def test_mistakes_are_refused_before_a_model_loads(
    arguments, words, gate, refused, tmp_path, monkeypatch
):
    monkeypatch.setattr(options, "find_spec", lambda name: None)
    monkeypatch.setattr("seas_mm.cli.index.open_index", pytest.fail)
    assert words in refused("index", gate, "--index", tmp_path / "index", *arguments)


def test_the_api_refuses_bad_options(gate, tmp_path):
    index = PersonIndex(tmp_path / "index", FakeEmbedder())
    for mistake in (
        lambda: RayOptions(workers=0),
        lambda: RayOptions(cores=1.5),
        lambda: RayOptions(imports="one"),
        lambda: index.add(gate, ray="auto"),
        lambda: index.watch(gate, ray="auto"),
        lambda: index.watch(gate, interval=-1),
    ):
        with pytest.raises(InputError):
            mistake()
