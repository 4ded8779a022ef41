"""An index as of one commit, and the loading of it."""

from collections.abc import Callable
from contextlib import closing
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from seas_mm.footage.cameras import short_names
from seas_mm.footage.fingerprints import stamp_of
from seas_mm.footage.source import Source
from seas_mm.index import catalog
from seas_mm.index.ledger import Ledger, State
from seas_mm.index.manifest import MAX_NEW_SHARE
from seas_mm.index.memo import Memo
from seas_mm.index.naming import Names
from seas_mm.index.parts import DETECTIONS, Part, damaged, read_part
from seas_mm.index.shard import Shard

Contents = dict[Part, Any]
"""A ``Shard``, or sources by id, for each part. Later parts' sources replace earlier ones."""


def load_part(folder: Path, part: Part, memo: Memo) -> Shard | dict[str, Source]:
    rows = read_part(folder, part, memo)
    return Shard(rows) if part.kind == DETECTIONS else catalog.from_rows(rows)


def shards_in(contents: Contents) -> list[Shard]:
    return [content for part, content in contents.items() if part.kind == DETECTIONS]


class Snapshot:
    """It holds still while a writer goes on, so whatever is derived from it can be kept."""

    def __init__(self, state: State, contents: Contents) -> None:
        self.state, self.contents = state, contents
        self.manifest = state.manifest
        self.shards = shards_in(contents)
        self.count = sum(map(len, self.shards))
        self.sources: dict[str, Source] = {}
        for part, content in contents.items():
            if part.kind != DETECTIONS:
                self.sources |= content
        self._counts: dict[Callable, int] = {}

    def count_sources(self, test: Callable[[Source], bool]) -> int:
        if test not in self._counts:
            self._counts[test] = sum(map(test, self.sources.values()))
        return self._counts[test]

    @cached_property
    def names(self) -> Names:
        return Names(self.sources.values())

    @cached_property
    def camera_names(self) -> dict[str, str]:
        return short_names({source.camera for source in self.sources.values()})

    @cached_property
    def continued_from(self) -> dict[str, Source]:
        """The reverse of ``Source.continued_in``."""
        return {s.continued_in: s for s in self.sources.values() if s.continued_in}

    @cached_property
    def starts(self) -> dict[Shard, np.ndarray]:
        """For each row, when its source began; NaN if that is not known."""
        return {
            shard: shard.for_each_row([self.sources[id].recorded for id in shard.spans])
            for shard in self.shards
        }

    @cached_property
    def uncalibrated(self) -> int:
        """How many detections the threshold was not measured on."""
        last = self.manifest.calibration.commit if self.manifest.calibration else -1
        return sum(int((shard.commits > last).sum()) for shard in self.shards)

    @property
    def threshold_holds(self) -> bool:
        """Whether these are still about the detections that the threshold was measured on."""
        calibrated = self.count - self.uncalibrated
        return calibrated > 0 and self.uncalibrated <= MAX_NEW_SHARE * calibrated


class Snapshots:
    """Load an index's latest commit, reading only the parts that are new."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._last: tuple[Snapshot | None, dict[Part, str]] = None, {}

    def state(self) -> State:
        with closing(Ledger(self._folder)) as ledger:
            return ledger.state()

    def latest(self) -> Snapshot:
        while True:
            state = self.state()
            try:
                return self._load(state)
            except FileNotFoundError as error:
                if self.state() == state:  # or else a writer has just replaced the part
                    raise damaged(Path(error.filename or self._folder), "it is missing") from error

    def _load(self, state: State) -> Snapshot:
        last, stamps_before = self._last
        stamps = {part: stamp_of(f"{self._folder}/{part.name}") for part in state.parts}
        if last and (last.state, stamps_before) == (state, stamps):
            return last
        with closing(Memo(self._folder)) as memo:
            contents = {
                part: last.contents[part]
                if last and stamps_before.get(part) == stamp
                else load_part(self._folder, part, memo)
                for part, stamp in stamps.items()
            }
        self._last = (snapshot := Snapshot(state, contents)), stamps
        return snapshot
