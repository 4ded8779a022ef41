"""Short codes of vectors of any length, which tell quickly how similar they may be to a query.

A code is the signs of a vector's offset from its shard's centre, along random orthogonal axes. The
share of signs in which two codes differ is about the angle between the offsets, over pi.
"""

import hashlib
from functools import cache

import cv2
import numpy as np
import pyarrow as pa

from seas_mm.index.ceilings import Ceilings, Probe, Rows
from seas_mm.ingest.rows import as_lists, as_matrix

COLUMNS = ["code", "offset_length", "offset_along_centre"]
PLAIN_BITS = 512
_DEVIATIONS = 2
_ROWS_AT_ONCE = 2048


def with_codes(rows: pa.Table, vectors: np.ndarray, bits: int) -> pa.Table:
    """Add the columns, with codes of at least so many bits, and the centre as metadata."""
    centre = vectors.mean(0, dtype=np.float64).astype("<f4")
    blocks = []
    for start in range(0, len(vectors), _ROWS_AT_ONCE):
        offsets = vectors[start : start + _ROWS_AT_ONCE] - centre
        blocks.append(
            (_code(_projected(offsets, bits)), np.linalg.norm(offsets, axis=1), offsets @ centre)
        )
    codes, *numbers = map(np.concatenate, zip(*blocks, strict=True))
    for name, column in zip(COLUMNS, [as_lists(codes), *map(pa.array, numbers)], strict=True):
        rows = rows.append_column(name, column)
    return rows.replace_schema_metadata(
        (rows.schema.metadata or {}) | {b"centre": centre.tobytes().hex()}
    )


class Codes:
    def __init__(self, rows: pa.RecordBatch, bits: int) -> None:
        self._codes = as_matrix(rows["code"])
        self._lengths, self._along = (rows[name].to_numpy() for name in COLUMNS[1:])
        self._centre = np.frombuffer(bytes.fromhex(rows.schema.metadata[b"centre"].decode()), "<f4")
        self._bits, self._projected_centre = bits, _projected(self._centre, bits)

    def ceilings(self, probe: Probe, rows: Rows) -> Ceilings:
        """Return a ceiling for the dot product of each of these rows with the query."""
        own = _code(probe.form(_projected, self._bits) - self._projected_centre)
        differing, _ = cv2.batchDistance(
            self._codes[rows], own, cv2.CV_32S, normType=cv2.NORM_HAMMING, K=1
        )
        cosines = _highest_cosines(8 * own.shape[1]) * np.linalg.norm(probe.vector - self._centre)
        values = cosines.take(differing.ravel()) * self._lengths[rows]
        return Ceilings.of_each(rows, values + self._along[rows] + probe.vector @ self._centre)


def _projected(vectors: np.ndarray, bits: int) -> np.ndarray:
    from scipy.fft import dct  # slow to import, and most searches do without

    vectors = np.atleast_2d(vectors)
    # Random signs and a cosine transform make a rotation that needs no stored matrix.
    turned = dct(vectors[:, None] * _signs(vectors.shape[1], bits), norm="ortho")
    return turned.reshape(len(vectors), -1)


def _code(projected: np.ndarray) -> np.ndarray:
    return np.packbits(projected > 0, axis=1)


@cache
def _signs(dims: int, bits: int) -> np.ndarray:
    """These are part of the format, so they come from a hash and not from a random generator."""
    turns = -(-bits // dims)
    noise = np.frombuffer(hashlib.shake_128(b"seas").digest(turns * dims), np.uint8)
    return np.where(noise & 1, np.float32(1), np.float32(-1)).reshape(turns, dims)


@cache
def _highest_cosines(bits: int) -> np.ndarray:
    """For each number of differing signs, the cosine if chance has added some to that number."""
    shares = np.linspace(0, 1, bits + 1, dtype=np.float32) - _DEVIATIONS * 0.5 / bits**0.5
    return np.cos(np.pi * shares.clip(0))
