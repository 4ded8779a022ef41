"""The tables' files. Each is written once, and holds rows of one kind and, as a rule, one day."""

import ctypes
import math
import mmap
import os
import secrets
from collections import defaultdict
from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import NamedTuple

import pyarrow as pa

from seas_mm.errors import StorageError
from seas_mm.index.memo import Memo

DETECTIONS, SOURCES, METRIC, FITTED = "detections", "sources", "metric", "fitted"
DAY = 86_400
FULL_BYTES = 32 << 20
_FAN_IN = 4
_SMALLEST_BYTES = 16 << 10
_SMALL_BYTES, _MAX_SMALL_PARTS = 1 << 20, 256


class Part(NamedTuple):
    """``day`` counts from 1970, in UTC."""

    name: str
    kind: str
    day: int
    size: int
    digest: str


def write_part(folder: Path, kind: str, day: int, commit: int, table: pa.Table, memo: Memo) -> Part:
    path = folder / f"{commit:09}-{secrets.token_hex(4)}.{kind}.arrow"
    with path.open("xb") as file:
        with pa.ipc.new_file(file, table.schema) as writer:
            writer.write_table(table.combine_chunks())
        file.flush()
        os.fsync(file.fileno())
    return Part(path.name, kind, day, path.stat().st_size, memo.digest(path))


def read_part(folder: Path, part: Part, memo: Memo) -> tuple[pa.RecordBatch, pa.Buffer]:
    """Map a part into memory, and return its rows and the mapping.

    Its checksum is checked once for each change of its stamp.
    """
    path = folder / Path(part.name).name
    if memo.digest(path) != part.digest:
        raise damaged(path, "its checksum is wrong")
    try:
        with pa.memory_map(os.fsencode(path)) as file:
            mapping = file.read_buffer()
        rows = pa.ipc.open_file(mapping).get_batch(0)
        rows.validate(full=True)
    except pa.ArrowException as error:
        raise damaged(path, error) from error
    return rows, mapping


def release(mapping: pa.Buffer) -> None:
    """Leave a part's pages to the system's cache, from which they come back when they are read.

    A row that is read brings up to 2 MB around it, so a process would soon hold the whole index.
    Python's own ``mmap`` can do this, but keeps a file open for each of thousands of parts.
    """
    if os.name == "posix":
        place = ctypes.c_void_p(mapping.address), ctypes.c_size_t(mapping.size)
        _system().madvise(*place, mmap.MADV_DONTNEED)


@cache
def _system() -> ctypes.CDLL:
    return ctypes.CDLL(None)


def damaged(path: Path, cause: object) -> StorageError:
    return StorageError(
        f"{path}: this part of the index is damaged ({cause}); restore the index from a backup, "
        "or index the footage into a new folder"
    )


def commit_of(name: str) -> int:
    return int(name.partition("-")[0])


def due_to_merge(parts: Sequence[Part]) -> list[Part]:
    """Return parts that should become one, if any.

    Parts of like size are merged, so a row is written only a few times. Days stay apart, so that
    forgetting one leaves the others alone, unless there are very many thin ones.
    """
    alike, small = defaultdict(list), defaultdict(list)
    for part in sorted((p for p in parts if p.kind in (DETECTIONS, SOURCES)), key=lambda p: p.day):
        if part.size < FULL_BYTES:
            tier = math.floor(math.log(max(part.size / _SMALLEST_BYTES, 1), _FAN_IN))
            alike[part.kind, part.day, tier].append(part)
        if part.size < _SMALL_BYTES:
            small[part.kind].append(part)
    for group in alike.values():
        if len(group) >= _FAN_IN:
            return group[:_FAN_IN]
    for group in small.values():
        if len(group) > _MAX_SMALL_PARTS:
            runs = (group[start : start + _FAN_IN] for start in range(len(group) - _FAN_IN + 1))
            return min(runs, key=lambda run: sum(part.size for part in run))
    return []
