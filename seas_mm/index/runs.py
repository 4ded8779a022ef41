"""Runs: consecutive detections of one track that are so alike that one code stands for them all.

A run's code is the direction of its mean vector, with a byte for each axis. Its rows lie in a cone
about that direction, so the code tells how similar the best of them may be to a query.
"""

from collections.abc import Iterator, Mapping

import numpy as np

from seas_mm.index.ceilings import Ceilings, Probe, Rows

_MAX_ROWS = 16
_MIN_COSINE = 0.85  # wider cones would be fewer to scan, but too many would have to be opened
_DEVIATIONS = 3
_FEW = 4
_LARGEST = 127
_ROUNDING = 1 / (12 * _LARGEST**2)  # the most variance that it adds to an axis


def run_arrays(vectors: np.ndarray, tracks: np.ndarray) -> dict[str, np.ndarray]:
    """Divide unit vectors into runs. Each track's rows must be in the order of time.

    Returns each row's ``run``, and each run's ``code``, the ``scale`` that gives that code the
    length 1, and the lowest ``cosine`` between it and a row.
    """
    order = np.argsort(tracks, kind="stable")
    _, firsts, counts = np.unique(tracks[order], return_index=True, return_counts=True)
    starts = np.flatnonzero((np.arange(len(order)) - firsts.repeat(counts)) % _MAX_ROWS == 0)
    sizes = np.diff(starts, append=len(order))
    stretches = (order[starts[sizes == size, None] + np.arange(size)] for size in np.unique(sizes))
    cones = (cone for rows in stretches for cone in _cones(vectors, rows))
    members, *columns = zip(*cones, strict=True)
    sizes = np.concatenate([np.full(*rows.shape) for rows in members])
    run = np.empty(len(order), np.int32)
    run[np.concatenate(members, axis=None)] = np.arange(len(sizes)).repeat(sizes)
    code, scale, cosine = map(np.concatenate, columns)
    return {"run": run, "code": code, "scale": scale, "cosine": cosine}


def _cones(vectors: np.ndarray, rows: np.ndarray) -> Iterator[tuple[np.ndarray, ...]]:
    """Halve stretches of equal length, one in each line of ``rows``, until they are narrow."""
    own = vectors[rows]
    codes, scales = _coded(own.sum(1))
    cosines = np.einsum("nrd,nd->nr", own, codes.astype(np.float32)).min(1) * scales
    narrow = (cosines >= _MIN_COSINE) | (rows.shape[1] == 1)
    cosines = np.fmax(cosines, np.float32(_MIN_COSINE))  # a zero vector has no direction
    yield rows[narrow], codes[narrow], scales[narrow], cosines[narrow]
    if not narrow.all():
        for half in np.array_split(rows[~narrow], 2, axis=1):
            yield from _cones(vectors, half)


class Runs:
    def __init__(self, arrays: Mapping[str, np.ndarray]) -> None:
        self._run, cosines = arrays["run"], arrays["cosine"]
        self._codes = arrays["code"].reshape(len(cosines), -1)
        # A query that has the similarity s to a row has about s * cosine to the code. The rest is
        # chance: the row's offset from the code, and the query's rounding, point anywhere.
        dims = self._codes.shape[1]
        variances = (1 - cosines.clip(max=1) ** 2) / dims + _ROUNDING
        self._slack = _DEVIATIONS * np.sqrt(variances) / cosines
        self._gain = arrays["scale"] / cosines

    def ceilings(self, probe: Probe, rows: Rows) -> Ceilings:
        """Return a ceiling for each run that has any of these rows."""
        import numkong  # NumPy and OpenCV multiply bytes at half the speed or less

        runs = rows if isinstance(rows, slice) else np.flatnonzero(self._flags(self._run[rows]))
        codes, (code, scale, length) = self._codes[runs], probe.form(_as_code)
        numkong.dot(codes, code, out=(products := np.empty(len(codes), np.float32)))
        values = (products * self._gain[runs] * scale + self._slack[runs]) * length

        def rows_under(places: np.ndarray) -> np.ndarray:
            if isinstance(rows, slice):
                return self._among(self._run, places)
            return rows[self._among(self._run[rows], runs[places])]  # type: ignore[index]

        return Ceilings(values, rows_under)

    def _among(self, own: np.ndarray, runs: np.ndarray) -> np.ndarray:
        """Return the places in ``own`` of these runs, of which there are mostly one or two."""
        if len(runs) <= _FEW:
            return np.flatnonzero((own == runs.astype(own.dtype)[:, None]).any(0))
        return np.flatnonzero(self._flags(runs).take(own))

    def _flags(self, runs: np.ndarray) -> np.ndarray:
        flags = np.zeros(len(self._codes), bool)
        flags[runs] = True
        return flags


def _as_code(query: np.ndarray) -> tuple[np.ndarray, np.float32, np.float32]:
    codes, scales = _coded(query[None].astype(np.float32))
    return codes[0], scales[0], np.float32(np.linalg.norm(query))


def _coded(vectors: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the vectors' directions as bytes, and the scales that give those the length 1."""
    codes = np.rint(vectors * (_LARGEST / np.abs(vectors).max(1, keepdims=True).clip(1e-30)))
    return codes.astype(np.int8), np.einsum("nd,nd->n", codes, codes).clip(1) ** -0.5
