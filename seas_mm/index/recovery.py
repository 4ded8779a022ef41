"""Work out the lost manifest of an index of format 1, which kept no copy of it."""

from contextlib import suppress
from pathlib import Path

import numpy as np

from seas_mm.errors import InputError, StorageError
from seas_mm.footage.fingerprints import digest_of, size_in, stamp_of
from seas_mm.footage.frames import frame_of
from seas_mm.index.format1 import Tables
from seas_mm.index.manifest import Manifest
from seas_mm.inference.embedder import Embedder

_SAMPLES = 8
_MIN_AGREEMENT = 0.998  # above what another scale gives, and below what rounding does


def recovered_manifest(folder: Path, model: Embedder, is_certain: bool) -> Manifest:
    """Return the manifest for ``model``, if it gives the stored vectors again from the footage.

    Only the manifest knew the scale. Without footage, it takes the user's word: ``is_certain``.
    """
    tables = Tables(folder)
    agreements = _agreements(tables, model) if tables.embed_dims == model.embed_dims else [0.0]
    if agreements and np.median(agreements) < _MIN_AGREEMENT:
        doubt = f"{model.name} does not give the stored vectors at the scale {model.scale}"
    elif not agreements and not is_certain and any(s.detections for s in tables.kept().values()):
        doubt = "none of its footage is in place to check the scale on"
    else:
        return Manifest.of(model)
    raise StorageError(
        f"{folder.parent}: its index.json is lost or damaged, and {doubt}. Restore that file, or "
        "run seas index with the --scale and --precision that it was made with; nothing was changed"
    )


def _agreements(tables: Tables, model: Embedder) -> list[float]:
    sources = tables.kept()
    agreements: list[float] = []
    for rows in tables.batches(["source", "time", "box", "vector"]):
        for row, id in enumerate(rows["source"].to_pylist()):
            if len(agreements) == _SAMPLES:
                return agreements
            with suppress(InputError, OSError, KeyError):
                source = sources.pop(id)
                path = Path(source.path)
                if digest_of(path, size_in(stamp_of(path))) == source.digest:
                    (stored,) = rows.slice(row, 1).to_pylist()
                    scene = model.prepare(frame_of(source, stored["time"]), source.path)
                    (vector,) = model.embed_boxes(scene, np.array([stored["box"]]))
                    agreements.append(float(vector @ stored["vector"]))
    return agreements
