"""An index as of one commit, and the loading of it."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from contextlib import closing
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from seas_mm.evaluation.fitted_metric import FittedMetric
from seas_mm.footage.cameras import short_names
from seas_mm.footage.fingerprints import stamp_of
from seas_mm.footage.source import Source
from seas_mm.index import catalog
from seas_mm.index.fitted import FittedRows, metric_from_rows
from seas_mm.index.ledger import Ledger, State
from seas_mm.index.manifest import MAX_NEW_SHARE
from seas_mm.index.memo import Memo
from seas_mm.index.naming import Names
from seas_mm.index.parts import (
    DETECTIONS,
    FITTED,
    METRIC,
    SOURCES,
    Part,
    commit_of,
    damaged,
    read_part,
)
from seas_mm.index.shard import Shard

Contents = dict[Part, Any]
"""What ``load_part`` gives for each part. Later parts' sources replace earlier ones."""

_MAX_HELD_BYTES = 2e9
_READERS: dict[str, Callable] = {
    SOURCES: catalog.from_rows,
    METRIC: metric_from_rows,
    FITTED: FittedRows,
}


def load_part(folder: Path, part: Part, memo: Memo) -> Any:
    rows, mapping = read_part(folder, part, memo)
    return Shard(rows, mapping) if part.kind == DETECTIONS else _READERS[part.kind](rows)


def shards_in(contents: Contents) -> list[Shard]:
    return [content for part, content in contents.items() if part.kind == DETECTIONS]


class Snapshot:
    """It holds still while a writer goes on, so whatever is derived from it can be kept.

    Attributes:
        fitted_at: the commit of the ``metric``, which names it; 0 for the plain cosine.
    """

    def __init__(self, state: State, contents: Contents) -> None:
        self.state, self.contents = state, contents
        self.manifest = state.manifest
        self.shards = shards_in(contents)
        self.count = sum(map(len, self.shards))
        self.sources: dict[str, Source] = {}
        self.metric: FittedMetric | None = None
        self.fitted_at = 0
        for part, content in contents.items():
            if part.kind == SOURCES:
                self.sources |= content
            elif part.kind == METRIC:
                self.metric, self.fitted_at = content, commit_of(part.name)
        self._counts: dict[Callable, int] = {}
        self._is_large = sum(part.size for part in contents) > _MAX_HELD_BYTES

    def release(self, shards: Iterable[Shard] | None = None) -> None:
        """Let go of the memory that reading some or all shards took, if the index is large."""
        for shard in (shards or self.shards) if self._is_large else ():
            shard.release()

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
    def spans(self) -> dict[str, list[tuple[Shard, slice]]]:
        """The rows of each source that has any."""
        spans = defaultdict(list)
        for shard in self.shards:
            for id, span in shard.spans.items():
                spans[id].append((shard, span))
        return dict(spans)

    @cached_property
    def starts(self) -> dict[Shard, np.ndarray]:
        """For each row, when its source began; NaN if that is not known."""
        return {
            shard: shard.for_each_row([self.sources[id].recorded for id in shard.spans])
            for shard in self.shards
        }

    @cached_property
    def periods(self) -> dict[Shard, tuple[float, float]]:
        """When each shard's first row begins and its last one ends; NaN if any has no date."""
        periods = {}
        for shard, starts in self.starts.items():
            times, untils = (starts + np.nan_to_num(own) for own in (shard.times, shard.untils))
            periods[shard] = float(times.min()), float(untils.max())
            self.release([shard])
        return periods

    @cached_property
    def fitted(self) -> dict[Shard, FittedRows]:
        """Each shard's rows in the metric, if there is one."""
        shards = {part.name: content for part, content in self.contents.items()}
        return {shards[c.shard]: c for part, c in self.contents.items() if part.kind == FITTED}

    def added_since(self, commit: int) -> int:
        return sum(int((shard.commits > commit).sum()) for shard in self.shards)

    @cached_property
    def uncalibrated(self) -> int:
        """How many detections the threshold was not measured on."""
        calibration = self.manifest.calibration
        return self.added_since(calibration.commit) if calibration else self.count

    @property
    def threshold_holds(self) -> bool:
        """Whether the metric is the threshold's, and the detections are still about the same."""
        calibration, calibrated = self.manifest.calibration, self.count - self.uncalibrated
        if not calibration or calibration.fitted_at != self.fitted_at:
            return False
        return calibrated > 0 and self.uncalibrated <= MAX_NEW_SHARE * calibrated


class Snapshots:
    """Load an index's latest commit, reading only the parts that are new."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._last: tuple[Snapshot | None, list[str]] = None, []
        self._state: tuple[object, State] | None = None

    def state(self) -> State:
        with closing(Ledger(self._folder)) as ledger:
            # The checksum shows any commit, and the stamp any damage.
            version, known = (ledger.checksum(), stamp_of(ledger.path)), self._state
            if known is None or known[0] != version:
                self._state = known = version, ledger.state()
        return known[1]

    def latest(self) -> Snapshot:
        while True:
            state = self.state()
            try:
                return self._load(state)
            except FileNotFoundError as error:
                if self.state() == state:  # or else a writer has just replaced the part
                    raise damaged(Path(error.filename or self._folder), "it is missing") from error

    def _load(self, state: State) -> Snapshot:
        (last, stamps_before), folder = self._last, str(self._folder)
        stamps = [stamp_of(f"{folder}/{part.name}") for part in state.parts]
        if last and (last.state, stamps_before) == (state, stamps):
            return last
        known = dict(zip(last.state.parts, stamps_before, strict=True)) if last else {}
        with closing(Memo(self._folder)) as memo:
            contents = {
                part: last.contents[part]
                if last and known.get(part) == stamp
                else load_part(self._folder, part, memo)
                for part, stamp in zip(state.parts, stamps, strict=True)
            }
        self._last = (snapshot := Snapshot(state, contents)), stamps
        return snapshot
