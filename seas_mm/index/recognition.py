"""Tell which recording a file holds, though it was moved, copied, finished or cut short."""

from collections.abc import Callable
from functools import lru_cache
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
from seas_mm.footage.source import Source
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

        ``has_left`` tells whether the recording of an id is no longer where it was.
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
        if relation == LONGER or (relation == SAME and (known.place == place or known.open_ended)):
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
        for known in self._ledger.opening_with(fingerprint.opening):
            relation = fingerprint.compare(known.trail) if known.trail else OTHER
            # Cameras that show nothing may write equal packets, so elsewhere more must agree.
            if relation == SHORTER or (relation == SAME and fingerprint.open_ended):
                agrees = fingerprint.open_ended or known.forgotten_until is not None
            elif relation == LONGER:
                agrees = known.open_ended or has_left(known.id)
            else:
                agrees = relation == SAME and known.open_ended
            if agrees:
                return known, relation
        return None, OTHER

    def _relation(self, path: Path, stamp: str, known: Recording) -> str:
        """Return how a file compares with the fullest known version of a recording."""

        def compare() -> str:
            if not (fingerprint := self._fingerprint(path, stamp)).opening:
                return OTHER
            if known.trail:
                is_new = not known.open_ended and fingerprint.opening != known.opening
                return OTHER if is_new else fingerprint.compare(known.trail)
            if size_in(stamp) <= known.size:
                return OTHER
            # Format 1 kept no trail, and its digest does not survive a rewritten header.
            finished = known.opening is None and known.open_ended and paused_at(path, known.size)
            return LONGER if finished or digest_of(path, known.size) == known.digest else OTHER

        return self._memo.recall(path, stamp, known.digest, compare)
