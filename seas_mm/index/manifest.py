"""An index's format, model and threshold."""

import json
from collections.abc import Callable
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from seas_mm.inference.embedder import Embedder

FORMAT_VERSION = 3
MAX_NEW_SHARE = 0.1


@dataclass(frozen=True)
class Calibration:
    """What a search for an absent person exceeds with the chance ``rate``.

    It was measured on the ``detections`` that were stored up to ``commit``, with the metric of the
    commit ``fitted_at``, or with the plain cosine if that is 0.
    """

    rate: float
    threshold: float
    crop_threshold: float
    detections: int
    people: int
    commit: int = 0
    fitted_at: int = 0


@dataclass(frozen=True)
class Manifest:
    """``model`` is an identity; from format 1, only its first part, until the model is loaded.

    ``scale_is_open`` says that no scale was stated, and no footage has chosen one yet.
    ``model_name`` is that of the checkpoint or config that the index was made with, if known.
    ``rebuilds`` counts how often the index was rebuilt.
    ``is_stand_in`` says that the model was taken because the default could not be had.
    """

    model: str
    embed_dims: int
    scale: list[int] | None
    calibration: Calibration | None = None
    model_is_partial: bool = False
    scale_is_open: bool = False
    model_name: str | None = None
    rebuilds: int = 0
    is_stand_in: bool = False

    @classmethod
    def of(cls, model: Embedder) -> "Manifest":
        return cls(model.identity, model.embed_dims, list(model.scale) if model.scale else None)

    @classmethod
    def from_fields(cls, fields: dict[str, Any]) -> "Manifest":
        """Raises KeyError, TypeError or ValueError for fields that are no manifest."""
        model, scale, calibration = str(fields["model"]), fields["scale"], fields["calibration"]
        if scale is not None:
            long_side, short_side = map(int, scale)
            scale = [long_side, short_side]
        if calibration is not None:
            calibration = Calibration(**{k: v + 0 for k, v in dict(calibration).items()})
        flags = fields["model_is_partial"], fields.get("scale_is_open", False)
        dims, name = int(fields["embed_dims"]), fields.get("model_name")
        rebuilds, is_stand_in = int(fields.get("rebuilds", 0)), bool(fields.get("is_stand_in"))
        return cls(model, dims, scale, calibration, *flags, name, rebuilds, is_stand_in)

    def to_json(self) -> str:
        return json.dumps({"format_version": FORMAT_VERSION, **asdict(self)}, indent=2)

    def admits(self, identity: str) -> bool:
        return self.model == (identity.partition("-")[0] if self.model_is_partial else identity)


Vet = Callable[[Path, Manifest | None], Manifest]
"""Takes format 1's tables and what their manifest says, if anything; returns a sound manifest."""
