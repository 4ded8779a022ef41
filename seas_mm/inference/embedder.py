"""All that the inferencer, the index and the commands know of a model. Imports no torch."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple, Protocol

import numpy as np

from seas_mm.compat.config_bases import find_config
from seas_mm.limits import check_model_choice, check_model_options
from seas_mm.paths import check_input

DEFAULT_CONFIG = "two_step_prw.py"


@dataclass
class People:
    """Those found in one picture, best first.

    Attributes:
        boxes: (N, 4) x1, y1, x2, y2 in the picture's pixels.
        vectors: (N, D), of unit length.
        metainfo: how the model saw the picture, such as its ``img_shape`` once resized.
    """

    boxes: np.ndarray
    scores: np.ndarray
    vectors: np.ndarray
    metainfo: dict[str, Any] = field(default_factory=dict)


class Embedder(Protocol):
    """Finds people in (H, W, 3) BGR uint8 pictures, and gives each a unit vector.

    Attributes:
        name: what a message calls it.
        scale: the (long side, short side) that pictures are fitted to, if any.
        batch_size: how many pictures ``detect`` should get at once.
        on_cpu: whether it keeps the CPU busy, so that decoding ahead would gain nothing.
        needs_scene: whether a person's vector is better from their whole scene than from a crop.
    """

    name: str
    embed_dims: int
    scale: tuple[int, int] | None
    batch_size: int
    on_cpu: bool
    needs_scene: bool

    @property
    def identity(self) -> str:
        """A text that is equal for models whose vectors can be compared."""

    def prepare(self, pixels: np.ndarray, name: str) -> Any:
        """Make a picture ready for ``detect``, perhaps in another thread. Errors use ``name``."""

    def detect(self, prepared: Sequence[Any]) -> list[People]:
        """Find and embed the people of each prepared picture."""

    def embed_boxes(self, prepared: Any, boxes: np.ndarray) -> np.ndarray:
        """Return (N, D) vectors of boxes, each seen within its whole scene."""

    def embed_crop(self, pixels: np.ndarray, box: np.ndarray, person_height: float) -> np.ndarray:
        """Return the vector of the person in a cut-out.

        ``person_height`` is that of the people it will be compared with, once fitted to ``scale``.
        """

    def save(self, path: Path) -> None:
        """Write a file from which ``load_embedder`` makes the same model."""


class ModelConfig(NamedTuple):
    """A two-step config. Unlike a checkpoint it is a program, so it is never taken for one."""

    name: str | Path = DEFAULT_CONFIG


ModelSource = str | Path | ModelConfig | Embedder


def model_source(
    checkpoint: str | Path | Embedder | None, config: str | Path | None
) -> ModelSource | None:
    """Return whichever of the two a user gave."""
    check_model_choice(checkpoint, config)
    return checkpoint if config is None else ModelConfig(config)


def load_embedder(
    source: ModelSource,
    device: Any = None,
    precision: str | None = None,
    scale: Sequence[int] | None = None,
) -> Embedder:
    """Return the model of a checkpoint file or a config. An ``Embedder`` is returned as it is."""
    if not isinstance(source, str | Path | ModelConfig):
        return source
    check_model_options(device, precision, scale)
    if isinstance(source, ModelConfig):
        find_config(source.name)
    else:
        check_input(Path(source).expanduser())
    from seas_mm.inference.loading import load

    return load(source, device, precision, scale)
