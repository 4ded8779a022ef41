"""Runs: consecutive detections of one track that are so alike that one code stands for them all.

A run's code is the direction of its mean vector, with a byte for each axis. Its rows lie in a cone
about that direction, so the code tells how similar the best of them may be to a query.
"""

from collections.abc import Iterator, Mapping

import cv2
import numpy as np

from seas_mm.evaluation.ranking import unit
from seas_mm.index.ceilings import Ceilings, Probe, Rows

_MAX_ROWS = 16
_MIN_COSINE = 0.85  # wider cones would be fewer to scan, but too many would have to be opened
_DEVIATIONS = 3
_FEW = 4
_SCALE, _ZERO = 127, 128  # these two are part of the format


def run_arrays(vectors: np.ndarray, tracks: np.ndarray) -> dict[str, np.ndarray]:
    """Divide unit vectors into runs. Each track's rows must be in the order of time.

    Returns each row's ``run``, and each run's ``code``, the ``square`` of that code's length, and
    the lowest ``cosine`` between it and a row.
    """
    order = np.argsort(tracks, kind="stable")
    _, firsts, counts = np.unique(tracks[order], return_index=True, return_counts=True)
    starts = np.flatnonzero((np.arange(len(order)) - firsts.repeat(counts)) % _MAX_ROWS == 0)
    sizes = np.diff(starts, append=len(order))
    stretches = (order[starts[sizes == size, None] + np.arange(size)] for size in np.unique(sizes))
    cones = (cone for rows in stretches for cone in _cones(vectors, rows))
    members, codes, cosines = zip(*cones, strict=True)
    sizes = np.concatenate([np.full(*rows.shape) for rows in members])
    run, code = np.empty(len(order), np.int32), np.concatenate(codes)
    run[np.concatenate(members, axis=None)] = np.arange(len(sizes)).repeat(sizes)
    return {"run": run, "code": code, "square": _squares(code), "cosine": np.concatenate(cosines)}


def _cones(vectors: np.ndarray, rows: np.ndarray) -> Iterator[tuple[np.ndarray, ...]]:
    """Halve stretches of equal length, one in each line of ``rows``, until they are narrow."""
    own = vectors[rows]
    codes = _code(unit(own.sum(1)))
    cosines = np.einsum("nrd,nd->nr", own, unit(codes - np.float32(_ZERO))).min(1)
    narrow = (cosines >= _MIN_COSINE) | (rows.shape[1] == 1)
    yield rows[narrow], codes[narrow], np.fmax(cosines[narrow], np.float32(_MIN_COSINE))
    if not narrow.all():
        for half in np.array_split(rows[~narrow], 2, axis=1):
            yield from _cones(vectors, half)


class Runs:
    def __init__(self, arrays: Mapping[str, np.ndarray]) -> None:
        self._run, self._squares, cosines = arrays["run"], arrays["square"], arrays["cosine"]
        self._codes = arrays["code"].reshape(len(cosines), -1)
        # A query that has the similarity s to a row has about s * cosine to the code. The rest is
        # chance: the row's offset from the code, and the query's rounding, point anywhere.
        dims = self._codes.shape[1]
        variances = (1 - cosines.clip(max=1) ** 2) / dims + 1 / (12 * _SCALE**2)
        self._slack = _DEVIATIONS * np.sqrt(variances) / cosines
        self._gain = 0.5 / (_SCALE * np.sqrt(self._squares.clip(1), dtype=np.float32) * cosines)

    def ceilings(self, probe: Probe, rows: Rows) -> Ceilings:
        """Return a ceiling for each run that has any of these rows."""
        runs = rows if isinstance(rows, slice) else np.flatnonzero(self._flags(self._run[rows]))
        code, square, length = probe.form(_as_code)
        # OpenCV has no quick product of bytes, but a distance and two lengths give it.
        distances, _ = cv2.batchDistance(
            self._codes[runs], code, cv2.CV_32S, normType=cv2.NORM_L2SQR, K=1
        )
        values = (self._squares[runs] + square - distances.ravel()).astype(np.float32)

        def rows_under(places: np.ndarray) -> np.ndarray:
            if isinstance(rows, slice):
                return self._among(self._run, places)
            return rows[self._among(self._run[rows], runs[places])]

        return Ceilings((values * self._gain[runs] + self._slack[runs]) * length, rows_under)

    def _among(self, own: np.ndarray, runs: np.ndarray) -> np.ndarray:
        """Return the places in ``own`` of these runs, of which there are mostly one or two."""
        if len(runs) <= _FEW:
            return np.flatnonzero((own == runs.astype(own.dtype)[:, None]).any(0))
        return np.flatnonzero(self._flags(runs).take(own))

    def _flags(self, runs: np.ndarray) -> np.ndarray:
        flags = np.zeros(len(self._codes), bool)
        flags[runs] = True
        return flags


def _as_code(query: np.ndarray) -> tuple[np.ndarray, np.int32, np.float32]:
    code = _code(unit(query[None]))
    return code, _squares(code)[0], np.float32(np.linalg.norm(query))


def _code(directions: np.ndarray) -> np.ndarray:
    return (directions * _SCALE + (_ZERO + 0.5)).astype(np.uint8)


def _squares(codes: np.ndarray) -> np.ndarray:
    signed = codes - np.float32(_ZERO)  # exact, as the sums stay near _SCALE ** 2
    return np.einsum("nd,nd->n", signed, signed).astype(np.int32)
