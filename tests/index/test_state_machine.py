"""Whatever happens to footage and runs, the index holds what a plain model says it should."""

import shutil
import tempfile
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from functools import cache
from itertools import count
from pathlib import Path

import numpy as np
import pytest
from hypothesis import Phase, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, invariant, precondition, rule

from seas_mm import PersonIndex
from seas_mm.index import committer, ledger
from tests.fakes import FakeEmbedder, colour, street, walking
from tests.indexes import recording_stages, stored_bytes

SECONDS, DAWN = (2, 4, 6), datetime(2026, 3, 1, 6).astimezone()
PEOPLE = [colour(number) for number in (5, 30, 180, 35, 185, 210, 215, 108, 18, 3, 110, 93)]
PICK, FOLDER = st.integers(0, 99), st.sampled_from(["cam1", "cam2"])


@cache
def stages(person):
    """A person's video after 2 and 4 seconds, and finished at 6."""
    with tempfile.TemporaryDirectory() as folder:
        return recording_stages(Path(folder, "a.mkv"), walking(PEOPLE[person], 6), [11, 21])


class Killed(BaseException):
    pass


@dataclass
class Expected:
    """One person's recording, which began ``person`` minutes after dawn.

    A killed run leaves it open how much is indexed: from ``surely`` to ``perhaps`` seconds.
    """

    surely: int = 0
    perhaps: int = 0
    forgotten_until: float = 0
    names: set = field(default_factory=set)


class Footage(RuleBasedStateMachine):
    def __init__(self):
        super().__init__()
        self.root = Path(tempfile.mkdtemp()).resolve()
        self.patches = pytest.MonkeyPatch()
        self.patches.setattr(committer, "COMMIT_SECONDS", 0)
        self.index = PersonIndex(self.root / "index", FakeEmbedder())
        self.files, self.expected, self.numbers = {}, [], count()
        for folder in ("cam1", "cam2"):
            (self.root / "footage" / folder).mkdir(parents=True)
        self.index.add([])

    def teardown(self):
        self.patches.undo()
        shutil.rmtree(self.root)

    def write(self, path, person, stage):
        path.write_bytes(stages(person)[stage])
        self.files[path] = person, stage
        self.expected[person].names.add(path)

    def new_path(self, folder, person):
        start = DAWN + timedelta(minutes=person)
        return self.root / "footage" / folder / f"{start:%F_%H-%M-%S}_{next(self.numbers):04}.mkv"

    def pick(self, number):
        return sorted(self.files)[number % len(self.files)]

    def held(self):
        """Return the seconds at which each person is in the index, with their sources."""
        snapshot, model = self.index.folder.snapshot(), FakeEmbedder()
        known = np.array([model.detect([street((who, 9))])[0].vectors[0] for who in PEOPLE])
        times, sources = [[] for _ in PEOPLE], [set() for _ in PEOPLE]
        for row in (row for shard in snapshot.shards for row in shard.rows.to_pylist()):
            person = (known @ row["vector"]).argmax()
            times[person].append(row["time"])
            sources[person].add(snapshot.sources[row["source"]])
        return [sorted(own) for own in times], sources

    @initialize(stage=st.integers(0, 2))
    def begin(self, stage):
        self.record("cam1", stage)

    @precondition(lambda self: len(self.expected) < len(PEOPLE))
    @rule(folder=FOLDER, stage=st.integers(0, 2))
    def record(self, folder, stage):
        self.expected.append(Expected())
        self.write(self.new_path(folder, len(self.expected) - 1), len(self.expected) - 1, stage)

    @rule(number=PICK, finish=st.booleans())
    def grow_or_finish(self, number, finish):
        person, stage = self.files[path := self.pick(number)]
        self.write(path, person, 2 if finish else min(stage + 1, 2))

    @rule(number=PICK, folder=FOLDER, keep=st.booleans())
    def copy_or_move(self, number, folder, keep):
        person, stage = self.files[path := self.pick(number)]
        self.write(self.new_path(folder, person), person, stage)
        if not keep:
            path.unlink()
            del self.files[path]

    @precondition(lambda self: len(self.expected) < len(PEOPLE))
    @rule(number=PICK, stage=st.integers(0, 2))
    def overwrite(self, number, stage):
        self.expected.append(Expected())
        self.write(self.pick(number), len(self.expected) - 1, stage)

    @rule()
    def add(self):
        assert self.index.add(self.root / "footage").problems == []
        sources = self.held()[1]
        for person, stage in self.files.values():
            expected = self.expected[person]
            expected.surely = max(expected.surely, SECONDS[stage])
            expected.perhaps = max(expected.perhaps, SECONDS[stage])
            if SECONDS[stage] == expected.perhaps:  # its fullest version is at hand
                assert all(self.files[Path(s.path)][0] == person for s in sources[person])

    @rule(commits=st.integers(0, 8), counted=st.booleans())
    def add_and_be_killed(self, commits, counted):
        commit, calls = ledger.Ledger.commit, count()

        def commit_or_die(*args):
            if (dies := next(calls) == commits) and not counted:
                raise Killed
            commit(*args)
            if dies:
                raise Killed

        with pytest.MonkeyPatch.context() as patch, suppress(Killed):
            patch.setattr(ledger.Ledger, "commit", commit_or_die)
            patch.setattr(committer.Committer, "sweep", lambda _: None)
            self.index.add(self.root / "footage")
        for person, stage in self.files.values():
            self.expected[person].perhaps = max(self.expected[person].perhaps, SECONDS[stage])

    @precondition(lambda self: self.index.folder.snapshot().count)
    @rule(number=PICK, seconds=st.sampled_from([None, 1, 3, 5, 30]))
    def forget(self, number, seconds):
        sources = self.held()[1]
        chosen = sorted(source for own in sources for source in own)
        chosen = chosen[number % len(chosen)]
        before = seconds and datetime.fromtimestamp(chosen.recorded + seconds).astimezone()
        removal = self.index.plan_forgetting(chosen.path, before)
        self.index.forget(removal)
        assert all(source.path == chosen.path for source in [*removal.whole, *removal.partial])
        for expected, own in zip(self.expected, sources, strict=False):
            for source in (source for source in own if source.path == chosen.path):
                until = before.timestamp() - source.recorded if before else np.inf
                expected.forgotten_until = max(expected.forgotten_until, until)
        if not before:
            paths = {source.path for source in self.index.folder.snapshot().sources.values()}
            assert (
                chosen.path not in paths and chosen.id not in self.index.folder.snapshot().sources
            )
            assert chosen.stamp.encode() not in stored_bytes(self.index)

    @precondition(lambda self: self.index.folder.snapshot().count)
    @rule(number=PICK)
    def search(self, number):
        person = number % len(self.expected)
        times = self.held()[0][person]
        matches = self.index.search(street((PEOPLE[person], 9)), top_k=99).matches
        found = [(match.start, match.end) for match in matches if match.similarity > 0.8]
        assert found == ([(times[0], times[-1])] if times else [])

    @invariant()
    def each_second_is_held_once_unless_forgotten(self):
        for expected, times, sources in zip(self.expected, *self.held(), strict=False):
            allowed = [t for t in range(expected.perhaps) if t >= expected.forgotten_until]
            assert times == allowed[: len(times)] and len(sources) <= 1
            assert len(times) >= sum(t < expected.surely for t in allowed)
            for source in sources:
                assert source.detections == len(times) and Path(source.path) in expected.names


TestFootage = Footage.TestCase
# Shrinking a failure would take many minutes.
TestFootage.settings = settings(phases=[Phase.generate], max_examples=25, stateful_step_count=30)
