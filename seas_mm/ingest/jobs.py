"""What ingestion is given, and what it gives back."""

from dataclasses import dataclass
from pathlib import Path

import pyarrow as pa

from seas_mm.footage.fingerprints import bytes_at, size_in, stamp_of
from seas_mm.footage.source import Source
from seas_mm.ingest.tracks import Seen

_TAIL = 4096


@dataclass(frozen=True)
class Job:
    """Read the file at ``path`` from ``source.resume_at`` on.

    Attributes:
        stamp, tail: the file's stamp and last bytes when it was recognised as this source.
        earlier: where the people who may still be in view were last seen.
        rebuilds: the index's, which goes into the detections' ids.
    """

    source: Source
    path: Path
    stamp: str
    tail: bytes
    skip_unchanged: bool = True
    earlier: tuple[Seen, ...] = ()
    rebuilds: int = 0

    def is_untouched(self) -> bool:
        return stamp_of(self.path) == self.stamp

    def is_intact(self) -> bool:
        """Tell whether the file still holds all that it did. It may have grown."""
        return self.is_untouched() or tail_of(self.path, self.stamp) == self.tail


def tail_of(path: Path, stamp: str) -> bytes:
    return bytes_at(path, size_in(stamp) - _TAIL, size_in(stamp))


@dataclass(frozen=True)
class Batch:
    """The people in some frames, or the end of a file.

    Attributes:
        source: as it stands once these rows are stored.
        rows: None at the end of a file.
        skipped: the unchanged samples that the frames stand for.
        problem: a line that says why the file was not read whole.
    """

    source: Source
    rows: pa.RecordBatch | None = None
    skipped: int = 0
    problem: str | None = None
    frames: int = 1
