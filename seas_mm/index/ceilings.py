"""What a quick look at a shard tells a search."""

from collections.abc import Callable
from typing import Any, NamedTuple, TypeVar

import numpy as np

Rows = np.ndarray | slice
"""Some rows of a shard, in rising order, or ``EVERY_ROW``."""
EVERY_ROW = slice(None)
_Form = TypeVar("_Form")


class Probe:
    """A query's vector, with each form of it that some shard's codes have asked for."""

    def __init__(self, vector: np.ndarray) -> None:
        self.vector = vector
        self._forms: dict[tuple, Any] = {}

    def form(self, make: Callable[..., _Form], *settings: int) -> _Form:
        if (make, settings) not in self._forms:
            self._forms[make, settings] = make(self.vector, *settings)
        return self._forms[make, settings]


class Ceilings(NamedTuple):
    """For groups of rows, a score that each row of the group is unlikely to exceed.

    Attributes:
        rows_under: takes places in ``values``, in rising order, and returns those groups' rows.
    """

    values: np.ndarray
    rows_under: Callable[[np.ndarray], np.ndarray]

    @classmethod
    def of_each(cls, rows: Rows, values: np.ndarray) -> "Ceilings":
        return cls(values, np.asarray if isinstance(rows, slice) else rows.take)
