"""An index's format, model and threshold."""

import json
from dataclasses import asdict, dataclass
from typing import Any

from seas_mm.inference.embedder import Embedder

FORMAT_VERSION = 2
MAX_NEW_SHARE = 0.1


@dataclass(frozen=True)
class Calibration:
    """What a search for an absent person exceeds with the chance ``rate``.

    It was measured on the ``detections`` that were stored up to ``commit``.
    """

    rate: float
    threshold: float
    crop_threshold: float
    detections: int
    people: int
    commit: int = 0


@dataclass(frozen=True)
class Manifest:
    """``model`` is an identity; from format 1, only its first part, until the model is loaded."""

    model: str
    embed_dims: int
    scale: list[int] | None
    calibration: Calibration | None = None
    model_is_partial: bool = False

    @classmethod
    def of(cls, model: Embedder) -> "Manifest":
        return cls(model.identity, model.embed_dims, list(model.scale) if model.scale else None)

    @classmethod
    def from_fields(cls, fields: dict[str, Any]) -> "Manifest":
        calibration = fields["calibration"] and Calibration(**fields["calibration"])
        partial = fields["model_is_partial"]
        return cls(fields["model"], fields["embed_dims"], fields["scale"], calibration, partial)

    def to_json(self) -> str:
        return json.dumps({"format_version": FORMAT_VERSION, **asdict(self)}, indent=2)

    def admits(self, identity: str) -> bool:
        return identity.startswith(self.model) if self.model_is_partial else identity == self.model
