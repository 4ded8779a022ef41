"""What the page needs of an index."""

from collections.abc import Sequence
from typing import Protocol

import numpy as np

from seas_mm.inference.embedder import Embedder
from seas_mm.search.results import SearchResult, Sighting


class Searchable(Protocol):
    """``PersonIndex`` is one. It writes reports, so it stands above this room."""

    @property
    def model(self) -> Embedder: ...

    def search(self, query: np.ndarray, box: Sequence[float], *, top_k: int) -> SearchResult: ...

    def frame(self, sighting: Sighting) -> np.ndarray: ...
