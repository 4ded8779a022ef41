"""CUHK-SYSU's lists of queries and galleries, parsed once and then cached as arrays."""

import hashlib
import os
import zipfile
from contextlib import suppress
from pathlib import Path

import numpy as np

from seas_mm.atomic import replacing
from seas_mm.boxes import corners
from seas_mm.datasets.matlab import laid_out_as_published, read_variable, text
from seas_mm.datasets.text_table import read_bytes

_CACHE_VERSION = 1


def read_protocol_file(path: Path, variable: str) -> dict[str, np.ndarray]:
    """Return the file as arrays, in which images are positions in ``names``."""
    digest = hashlib.sha256(read_bytes(path)).hexdigest()[:32]
    folder = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "seas_mm")
    cache = folder / f"{variable}-{digest}-v{_CACHE_VERSION}.npz"
    with suppress(OSError, ValueError, EOFError, zipfile.BadZipFile), np.load(cache) as arrays:
        return dict(arrays)
    with laid_out_as_published(path):
        parsed = _parse(read_variable(path, variable).ravel())
    with suppress(OSError), replacing(cache) as scratch, scratch.open("wb") as file:
        np.savez(file, **parsed)  # type: ignore[arg-type]
    return parsed


def _parse(entries: np.ndarray) -> dict[str, np.ndarray]:
    numbers: dict[str, int] = {}

    def number(cell: np.ndarray) -> int:
        return numbers.setdefault(text(cell), len(numbers))

    queries = [entry["Query"].ravel()[0] for entry in entries]
    query_images = [number(query["imname"]) for query in queries]
    listed, places, boxes = [], [], []
    for row, entry in enumerate(entries):
        gallery = entry["Gallery"].ravel()
        listed.append(np.array([number(name) for name in gallery["imname"]], np.int32))
        for column, box in enumerate(gallery["idlocate"]):
            if box.size:
                places.append((row, column))
                boxes.append(corners(box))  # one by one: each has its own narrow integer type
    # A shorter list repeats its last entry, which changes nothing.
    size = max(map(len, listed))
    return {
        "names": np.array(list(numbers)),
        "query_images": np.array(query_images),
        "query_boxes": np.concatenate([corners(query["idlocate"]) for query in queries]),
        "query_people": np.array([text(query["idname"]) for query in queries]),
        "listed": np.stack([np.pad(row, (0, size - len(row)), "edge") for row in listed]),
        "target_places": np.array(places, int).reshape(-1, 2),
        "target_boxes": np.array(boxes).reshape(-1, 4),
    }
