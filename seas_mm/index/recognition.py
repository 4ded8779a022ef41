"""Tell which recording a file holds, though it was moved, copied, finished or cut short."""

from collections.abc import Callable
from functools import cache, lru_cache
from pathlib import Path

from seas_mm.errors import InputError, StorageError
from seas_mm.footage.files import is_video
from seas_mm.footage.fingerprints import (
    LONGER,
    OTHER,
    SAME,
    SHORTER,
    Fingerprint,
    digest_of,
    paused_at,
    size_in,
    stamp_of,
    veiled,
)
from seas_mm.footage.sampling import frames_until_change
from seas_mm.footage.source import Source
from seas_mm.footage.video import Video
from seas_mm.index.ledger import Ledger, Recording
from seas_mm.index.memo import Memo


class Recogniser:
    def __init__(self, ledger: Ledger, memo: Memo) -> None:
        self._ledger, self._memo = ledger, memo
        self._fingerprint = lru_cache(maxsize=2)(
            lambda path, stamp: Fingerprint.of(path) if is_video(path) else Fingerprint()
        )

    def state(self, source: Source) -> str:
        """Return ``present``, ``missing`` or ``overwritten``, as the source's file is now."""
        try:
            if (stamp := stamp_of(source.path)) == source.stamp:
                return "present"
            path = Path(source.path)
            if self._memo.digest(path, stamp) == source.digest:
                return "present"
            relation = self._relation(path, stamp, self._ledger.recording(source.id))
        except StorageError:
            raise
        except (OSError, InputError):
            return "overwritten" if source.overwritten else "missing"
        return "present" if relation in (LONGER, SAME) else "overwritten"

    def identify(
        self, path: Path, stamp: str, has_left: Callable[[str], bool]
    ) -> tuple[Recording, bool]:
        """Return the file's recording, which may be new, and whether this is its fullest version.

        ``has_left`` tells whether the recording of an id is forgotten, or not where it was.
        """
        digest, place = self._memo.digest(path, stamp), veiled(path)
        known = self._ledger.with_digest(digest)
        if known and known.digest == digest:
            lacks_trail = known.opening is None and is_video(path)  # as in format 1
            return self.adopt(known, path, stamp) if lacks_trail else known, True
        if known:
            relation = self._relation(path, stamp, known)
        else:
            known, relation = self._earlier_version(path, stamp, has_left)
        if known is None:
            return self.adopt(Recording(digest, digest, 0, place), path, stamp), True
        takes_over = known.place == place or (known.forgotten_until is None and has_left(known.id))
        if relation == LONGER or (relation == SAME and takes_over):
            return self.adopt(known._replace(unread=True), path, stamp), True
        self._ledger.add_digest(digest, known.id)
        return known, False

    def adopt(self, recording: Recording, path: Path, stamp: str) -> Recording:
        """Take this file as the recording's fullest version."""
        fingerprint = self._fingerprint(path, stamp)
        recording = recording._replace(
            digest=self._memo.digest(path, stamp),
            size=size_in(stamp),
            place=veiled(path),
            opening=fingerprint.opening,
            trail=fingerprint.trail(),
            open_ended=fingerprint.open_ended,
            header_date=fingerprint.header_date,
            path_date=fingerprint.path_date,
            begun_by=None,
        )
        self._ledger.put(recording)
        return recording

    def _earlier_version(
        self, path: Path, stamp: str, has_left: Callable[[str], bool]
    ) -> tuple[Recording | None, str]:
        fingerprint, place = self._fingerprint(path, stamp), veiled(path)
        if not fingerprint.opening:
            return None, OTHER
        for known in self._ledger.at(place):
            if (relation := self._relation(path, stamp, known)) != OTHER:
                return known, relation
        blank_frames = cache(lambda: frames_until_change(Video(path, stream_fps=1)))
        for known in self._ledger.opening_with(fingerprint.opening):
            relation = fingerprint.compare(known.trail) if known.trail else OTHER
            is_plausible = {
                LONGER: known.open_ended,
                SAME: known.open_ended or fingerprint.open_ended or has_left(known.id),
                SHORTER: fingerprint.open_ended or known.forgotten_until is not None,
                OTHER: False,
            }[relation]
            dates_differ = _differ(known.path_date, fingerprint.path_date) or _differ(
                known.header_date, fingerprint.header_date
            )
            if is_plausible and dates_differ:
                # A recorder may rename what it finishes, but all blank screens have equal packets.
                is_plausible = relation != SAME and blank_frames() < fingerprint.shared_with(
                    known.trail
                )
            if is_plausible:
                return known, relation
        return None, OTHER

    def _relation(self, path: Path, stamp: str, known: Recording) -> str:
        """Return how a file compares with the fullest known version of a recording."""

        def compare() -> str:
            if not (fingerprint := self._fingerprint(path, stamp)).opening:
                return OTHER
            if known.trail:
                is_new = not known.open_ended and _differ(
                    known.header_date, fingerprint.header_date
                )
                return OTHER if is_new else fingerprint.compare(known.trail)
            if size_in(stamp) <= known.size:
                return OTHER
            is_longer = digest_of(path, known.size) == known.digest or _seems_finished(path, known)
            return LONGER if is_longer else OTHER

        return self._memo.recall(path, stamp, known.digest, compare)


def _differ(date: str, other: str) -> bool:
    return bool(date and other and date != other)


def _seems_finished(path: Path, known: Recording) -> bool:
    """Guess whether format 1 forgot this file while it was being recorded.

    Its hash does not survive a rewritten header. But the file must have begun before that index's
    last write, and its old size must be one at which a recorder pauses.
    """
    if known.begun_by is None or not paused_at(path, known.size):
        return False
    return path.stat().st_mtime - (Video(path, stream_fps=1).duration or 0) <= known.begun_by
