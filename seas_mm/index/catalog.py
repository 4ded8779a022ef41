"""What an index knows of each file that it has seen."""

import hashlib
import os
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from fnmatch import fnmatchcase
from pathlib import Path

from seas_mm.errors import InputError
from seas_mm.footage.files import is_video
from seas_mm.footage.fingerprints import digest_of, stamp_of
from seas_mm.footage.sampling import next_sample


@dataclass(frozen=True)
class Source:
    """One recording, wherever its file now lies.

    Attributes:
        id: its digest when first seen; a file that is still being recorded gets a new ``digest``.
        path: for a forgotten source, only a hash of it.
        fps: the rate at which a video is sampled; None for a still.
        recorded: when it began, in seconds since 1970, if known.
        resume_at: the first time not yet indexed; None when all is.
        last_time: the last time indexed.
        forgotten_until: the time before which it was forgotten.
        problem: why not all of it could be read.
    """

    id: str
    digest: str
    size: int
    path: str
    stamp: str = ""
    width: int = 0
    height: int = 0
    fps: float | None = None
    stream_fps: float | None = None
    duration: float | None = None
    recorded: float | None = None
    resume_at: float | None = 0.0
    last_time: float | None = None
    frames: int = 0
    skipped: int = 0
    detections: int = 0
    overwritten: bool = False
    forgotten: bool = False
    forgotten_until: float = 0.0
    problem: str | None = None

    def state(self) -> str:
        """Return ``present``, ``missing`` or ``overwritten``, as the file is now."""
        try:
            stamp = stamp_of(Path(self.path))[1]
            same = (
                stamp == self.stamp or digest_of(Path(self.path), self.size, stamp) == self.digest
            )
        except OSError:
            return "overwritten" if self.overwritten else "missing"
        return "present" if same else "overwritten"

    def recorded_further(self, digest: str, size: int) -> "Source":
        """Return this video with more at its end, which is yet to be indexed."""
        start = self.resume_at
        if start is None:
            start = next_sample(self.last_time or 0, self.fps or 1)
        return replace(self, digest=digest, size=size, resume_at=start, problem=None)

    def tombstone(self) -> "Source":
        """Return just enough to keep this source out of later runs."""
        return Source(self.id, self.digest, self.size, _veiled(self.path), forgotten=True)


def select(sources: Iterable[Source], patterns: Sequence[str | Path]) -> list[Source]:
    """Return the sources that files, folders, bare names or wildcards name; all, without any."""
    known = [source for source in sources if not source.forgotten]
    chosen: dict[Source, None] = {}
    for pattern in patterns:
        if not (named := _named(known, pattern)):
            raise InputError(f"{pattern}: no source in the index is called so; see seas info")
        chosen |= dict.fromkeys(named)
    return list(chosen) if patterns else known


def _named(known: list[Source], pattern: str | Path) -> list[Source]:
    place = Path(pattern).expanduser()
    places = {place.resolve(), place.absolute()} if str(pattern) else set()
    ending = Path(pattern).parts

    def is_under(path: Path) -> bool:
        return path in places or not places.isdisjoint(path.parents)

    def ends_so(path: Path) -> bool:
        return bool(ending) and any(
            p.parts[-len(ending) :] == ending for p in (path, *path.parents)
        )

    def fits(path: Path) -> bool:
        return any(fnmatchcase(text, str(pattern)) for text in (path.name, path.stem, str(path)))

    # The strictest reading that names anything wins, so a file called [1].jpg is no pattern.
    readings = ([s for s in known if rule(Path(s.path))] for rule in (is_under, ends_so, fits))
    return next(filter(None, readings), [])


class Catalog:
    """Recognise files by content during one indexing run."""

    def __init__(self, sources: Iterable[Source]) -> None:
        self.moved = 0
        self._by_digest: dict[str, Source] = {}
        self._by_path: dict[str, Source] = {}
        for source in sources:
            self.update(source)

    def update(self, source: Source) -> Source:
        self._by_digest[source.id] = self._by_digest[source.digest] = source
        if not source.overwritten:
            self._by_path[source.path] = source
        return source

    def unchanged(self, path: Path) -> Source | None:
        """Return the source of a file that has not been touched since it was last seen."""
        source = self._at(str(path))
        return source if source and source.stamp == stamp_of(path)[1] else None

    def recognise(self, path: Path) -> tuple[Source, list[Source]]:
        """Return the file's source, which may be new, and any changes to known sources."""
        if source := self.unchanged(path):
            return source, []
        size, stamp = stamp_of(path)
        digest = digest_of(path, size, stamp)
        source, changes = self._by_digest.get(digest), []
        for earlier in filter(None, [self._at(str(path)), self._at(_veiled(str(path)))]):
            is_longer = source is None and earlier.size < size and is_video(path)
            if is_longer and digest_of(path, earlier.size, stamp) == earlier.digest:
                source = earlier.recorded_further(digest, size)
                changes.append(source)
            elif earlier.digest != digest and not earlier.forgotten:
                changes.append(replace(earlier, overwritten=True))
        if source is None:
            source = Source(digest, digest, size, str(path), stamp)
        elif source.digest == digest and not source.forgotten:
            moved = source.path != str(path)
            if not moved or source.state() != "present":  # or else this is only a copy
                self.moved += moved
                source = replace(source, path=str(path), stamp=stamp, overwritten=False)
                changes.append(source)
        return source, [self.update(change) for change in changes]

    def _at(self, path: str) -> Source | None:
        source = self._by_path.get(path)
        latest = source and self._by_digest[source.digest]
        return latest if latest and latest.path == path and not latest.overwritten else None


def _veiled(path: str) -> str:
    return hashlib.sha256(os.fsencode(path)).hexdigest()
