"""All that the inferencer, the index and the commands know of a model. Imports no torch."""

import logging
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from importlib.util import find_spec
from pathlib import Path
from typing import Any, NamedTuple, Protocol, runtime_checkable

import numpy as np

from seas_mm.compat.config_bases import find_config
from seas_mm.compat.installation import needing_torch, require_extra
from seas_mm.errors import DownloadError, MissingPackageError
from seas_mm.limits import check_model_choice, check_model_options
from seas_mm.openvino_models import zoo
from seas_mm.openvino_models.archive import Pair, holds_pair
from seas_mm.paths import check_input

STAND_IN_COST = (
    "It is up to 16 times slower than openvino, and far worse at finding a person on "
    "another camera."
)
_DETR_CONFIG = "seas_mm::two_step/two_step_prw.py"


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


@runtime_checkable
class Streaming(Protocol):
    """An ``Embedder`` with threads of its own, which wants ``frames_ahead`` frames at a time."""

    frames_ahead: int

    def stream(self, skip_unchanged: bool) -> Callable[[np.ndarray, str], Any]:
        """Return a ``prepare`` for one file's frames in turn, which starts on each at once.

        With ``skip_unchanged`` it need not look again at a part of the picture that is as before.
        """


class ModelConfig(NamedTuple):
    """A two-step config. Unlike a checkpoint it is a program, so it is never taken for one."""

    name: str | Path


@dataclass(frozen=True)
class NamedModel:
    """``openvino`` or ``detr``. One that ``is_stand_in`` was taken as the default was not there."""

    name: str
    is_stand_in: bool = False


ModelSource = str | Path | ModelConfig | NamedModel | Embedder


def model_source(
    checkpoint: str | Path | Embedder | None, config: str | Path | None, model: str | None = None
) -> ModelSource | None:
    """Return whichever of the three a user gave."""
    check_model_choice(checkpoint, config, model)
    if model is not None:
        return NamedModel(model)
    return checkpoint if config is None else ModelConfig(config)


def default_model(later: str = "") -> NamedModel:
    """Return openvino, whose files are then at hand, or else warn and return detr.

    ``later`` ends the warning, and tells how to move to openvino.
    """
    try:
        _default_pair()
    except (DownloadError, MissingPackageError) as error:
        if not (find_spec("torch") and find_spec("timm")):
            raise
        logging.getLogger("seas_mm").warning(
            f"The default model, openvino, cannot be had: {error}.\n"
            f"So detr is used. {STAND_IN_COST} {later}".strip()
        )
        return NamedModel("detr", is_stand_in=True)
    return NamedModel("openvino")


def is_loaded(source: ModelSource | None) -> bool:
    return not isinstance(source, str | Path | ModelConfig | NamedModel | None)


def is_openvino(source: ModelSource) -> bool:
    """Tell without loading it whether a name or a file is that of a pair of OpenVINO networks."""
    if isinstance(source, str | Path):
        return holds_pair(Path(source).expanduser())
    return source == NamedModel("openvino")


def load_embedder(
    source: ModelSource,
    device: Any = None,
    precision: str | None = None,
    scale: Sequence[int] | None = None,
) -> Embedder:
    """Return the model of a name, a file or a config. An ``Embedder`` is returned as it is."""
    if not isinstance(source, str | Path | ModelConfig | NamedModel):
        return source
    check_model_options(device, precision, scale)
    name = str(source if isinstance(source, str | Path) else source.name)
    if is_openvino(source):
        from seas_mm.inference.openvino_pair import OpenVINOPair

        if isinstance(source, str | Path):
            pair = Pair.read(Path(source).expanduser())
        else:
            pair = _default_pair()
        return OpenVINOPair(pair, name, device, precision, scale)
    if isinstance(source, NamedModel):
        source = ModelConfig(_DETR_CONFIG)
    if isinstance(source, ModelConfig):
        find_config(source.name)
    else:
        check_input(Path(source).expanduser())
    with needing_torch(f"{name}: this model"):
        from seas_mm.inference.loading import load

    return load(source, device, precision, scale, is_proven=source == ModelConfig(_DETR_CONFIG))


def _default_pair() -> Pair:
    require_extra("two-step", "openvino")  # before any download
    detector, embedder = zoo.fetch(zoo.DETECTOR, zoo.EMBEDDER)
    return Pair(detector, embedder)
