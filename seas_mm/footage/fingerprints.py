"""Tell files apart by their bytes, and recordings by their packets.

A recorder rewrites a file's header when it finishes, but never the packets that it has written.
"""

import hashlib
import os
import struct
import zlib
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from seas_mm.errors import InputError
from seas_mm.footage.length import may_grow
from seas_mm.footage.packets import open_packets
from seas_mm.footage.path_times import time_in_path

LONGER, SAME, SHORTER, OTHER = "longer", "same", "shorter", "other"
_MARKS = 32
_BUFFER = 4096  # every writer's buffer is a multiple of this
# Matroska's cluster and cues; AVI's picture, sound and index.
_UNIT_STARTS = (b"\x1f\x43\xb6\x75", b"\x1c\x53\xbb\x6b", b"00dc", b"01wb", b"idx1")


def stamp_of(path: str | Path) -> str:
    """Return a text that changes whenever the content may have."""
    status = os.stat(path)  # noqa: PTH116  (a Path for each of many sources is slow)
    return f"{status.st_size}:{status.st_mtime_ns}:{status.st_ctime_ns}"


def size_in(stamp: str) -> int:
    return int(stamp.partition(":")[0] or 0)


def veiled(text: str | Path) -> str:
    """Return a hash by which a path can be recognised, but not read."""
    return hashlib.sha256(os.fsencode(text)).hexdigest()


def digest_of(path: Path, size: int) -> str:
    """Hash the first ``size`` bytes."""
    digest = hashlib.sha256()
    with path.open("rb") as file:
        while size > 0:
            if not (block := file.read(min(size, 1 << 20))):
                raise InputError(f"{path}: was cut short while it was read")
            digest.update(block)
            size -= len(block)
    return digest.hexdigest()[:32]


def bytes_at(path: Path, start: int, end: int) -> bytes:
    with path.open("rb", buffering=0) as file:
        return file.read(end - file.seek(max(start, 0)))


def paused_at(path: Path, size: int) -> bool:
    """Tell whether a recorder may have left the file at this size for a while."""
    return size % _BUFFER == 0 or bytes_at(path, size, size + 4) in _UNIT_STARTS


@dataclass
class Fingerprint:
    """Of a video's packets but the last, which may be half written. Empty for other files.

    Attributes:
        sums: a running checksum, after each packet.
        opening: a hash of the first packet.
        header_date, path_date: short hashes of the starts that they state, if any.
        open_ended: whether the file may still be being recorded.
    """

    sums: list[int] = field(default_factory=list)
    opening: str = ""
    open_ended: bool = False
    header_date: str = ""
    path_date: str = ""

    @classmethod
    def of(cls, path: Path) -> "Fingerprint":
        found, running = cls(), 0
        with suppress(InputError), open_packets(path) as packets:  # decoding names the fault
            found.open_ended = may_grow(path, packets.container, packets.stream)
            found.header_date = _hint(packets.container.metadata.get("creation_time"))
            found.path_date = _hint(time_in_path(path))
            for packet in packets:
                found.opening = found.opening or hashlib.sha256(packet).hexdigest()[:32]
                found.sums.append(running := zlib.crc32(packet, running))
        del found.sums[-1:]
        return found

    def trail(self) -> bytes:
        """Return their number and a few evenly spread sums: enough to ``compare`` with later."""
        marks = [len(self.sums), *(self.sums[place] for place in _marked(len(self.sums)))]
        return struct.pack(f"<{len(marks)}I", *marks) if self.sums else b""

    def shared_with(self, trail: bytes) -> int:
        """Return how many packets it has in common with a trail that it agrees with."""
        return min(len(self.sums), *struct.unpack_from("<I", trail))

    def compare(self, trail: bytes) -> str:
        """Return whether these are more, as many or fewer of the trail's packets, or others."""
        count, *marks = struct.unpack(f"<{len(trail) // 4}I", trail)
        places = [place for place in _marked(count) if place < len(self.sums)]
        if not places or [self.sums[place] for place in places] != marks[: len(places)]:
            return OTHER
        return SAME if len(self.sums) == count else LONGER if len(self.sums) > count else SHORTER


def _hint(date: object) -> str:
    """Return enough of a hash to tell two dates apart, and too little to find the date again."""
    return veiled(str(date))[:4] if date else ""


def _marked(count: int) -> Sequence[int]:
    return sorted({(count * part - 1) // _MARKS for part in range(1, _MARKS + 1)}) if count else []
