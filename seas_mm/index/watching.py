"""Follow folders that a recorder writes to."""

import math
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from numbers import Real
from pathlib import Path

from seas_mm.errors import InputError, one_line
from seas_mm.footage.files import is_video
from seas_mm.footage.fingerprints import stamp_of
from seas_mm.footage.video import Video
from seas_mm.images import check_decodes
from seas_mm.index.folder import BusyError
from seas_mm.index.indexing import Run
from seas_mm.index.report import IndexReport

SETTLE_SECONDS = 60.0
# Forgetting refits the metric, and a broken file seldom mends, so neither is tried at every pass.
UPKEEP_SECONDS = 3600.0


class Watcher:
    """Hands on only the files that have changed, and names each problem once.

    Args:
        look: finds the footage anew.
        add: indexes a run's files.
        upkeep: is given the report of the first pass, and then of one an hour.
    """

    def __init__(
        self,
        look: Callable[[], Run],
        add: Callable[[Run], object],
        upkeep: Callable[[IndexReport], object],
    ) -> None:
        self._look, self._add, self._upkeep = look, add, upkeep
        self._stamps: dict[Path, tuple[str, float]] = {}
        self._done: dict[Path, str] = {}
        self._named: set[str] = set()
        self._upkeep_at = -math.inf

    def passes(self, interval: float) -> Iterator[IndexReport]:
        while True:
            yield self._pass()
            time.sleep(interval)

    def _pass(self) -> IndexReport:
        if is_due := time.monotonic() >= self._upkeep_at:
            self._done.clear()
        run = self._look()
        self._note_stamps(run)
        changed = {p: s for p, (s, _) in self._stamps.items() if self._done.get(p) != s}
        fresh = {p for p in changed if time.monotonic() - self._stamps[p][1] < SETTLE_SECONDS}
        run.files = [p for p in changed if p not in fresh or _opens(p)]
        with suppress(BusyError):  # such as seas forget; the next pass tries again
            if run.files or is_due:  # the first pass shows a bad model, even with no footage
                self._add(run)
            self._done |= {path: changed[path] for path in changed.keys() - fresh}
            if is_due:
                self._upkeep(run.report)
                self._upkeep_at = time.monotonic() + UPKEEP_SECONDS
        # A half-written end is no damage, and is looked at again once the file has settled.
        unsettled = tuple(f"{path}:" for path in fresh)
        problems = (p for p in run.report.problems if not p.startswith(unsettled))
        run.report.problems = [problem for problem in problems if problem not in self._named]
        self._named.update(run.report.problems)
        return run.report

    def _note_stamps(self, run: Run) -> None:
        """Keep each file's stamp, and since when it has had it."""
        before, self._stamps, now = self._stamps, {}, time.monotonic()
        for path in run.files:
            try:
                stamp, known = stamp_of(path), before.get(path)
                if known is None:
                    known = stamp, now - max(time.time() - path.stat().st_mtime, 0)
                self._stamps[path] = known if known[0] == stamp else (stamp, now)
            except FileNotFoundError:  # a recorder renames and deletes its files
                continue
            except OSError as error:
                run.report.problems.append(one_line(path, error))


def check_interval(seconds: float) -> None:
    if not (isinstance(seconds, Real) and 0 <= seconds < math.inf):
        raise InputError(f"the interval is {seconds}; give a number of seconds, 0 or more")


def _opens(path: Path) -> bool:
    """An MP4 or a picture cannot be read until it is finished, and hashing it would be wasted."""
    try:
        Video(path, stream_fps=1) if is_video(path) else check_decodes(path)
    except (InputError, OSError):
        return False
    return True
