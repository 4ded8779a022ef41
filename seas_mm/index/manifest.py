"""``index.json``: the format, the model and the threshold of an index."""

import json
from dataclasses import asdict, dataclass
from pathlib import Path

from seas_mm.atomic import replacing
from seas_mm.errors import InputError

FORMAT_VERSION = 1
MANIFEST = "index.json"
MODEL = "model.pth"
MAX_GROWTH = 1.1


@dataclass(frozen=True)
class Calibration:
    """What a search for an absent person exceeds with the chance ``rate``, at this size."""

    rate: float
    threshold: float
    crop_threshold: float
    detections: int
    people: int

    def covers(self, detections: int) -> bool:
        """Tell whether an index of this size is still about the one that was calibrated."""
        return detections <= self.detections * MAX_GROWTH


@dataclass(frozen=True)
class Manifest:
    """``generation`` numbers the folder of the tables, which forgetting writes anew."""

    model: str
    embed_dims: int
    scale: list[int] | None
    generation: int = 1
    calibration: Calibration | None = None

    @classmethod
    def read(cls, folder: Path) -> "Manifest":
        path = folder / MANIFEST
        if not path.is_file():
            raise InputError(f"{folder}: no index here; seas index --checkpoint FILE makes one")
        try:
            fields = json.loads(path.read_bytes())
            if (version := fields.pop("format_version")) == FORMAT_VERSION:
                calibration = fields.pop("calibration") or None
                fields["generation"] = int(fields["generation"])
                return cls(**fields, calibration=calibration and Calibration(**calibration))
        except (ValueError, TypeError, KeyError, AttributeError) as error:
            raise InputError(f"{path}: damaged, or not of an index ({error!r})") from error
        raise InputError(
            f"{path}: index format {version!r}, but this release reads {FORMAT_VERSION}; "
            "upgrade seas-mm"
        )

    def write(self, folder: Path) -> None:
        with replacing(folder / MANIFEST) as scratch:
            scratch.write_text(
                json.dumps({"format_version": FORMAT_VERSION, **asdict(self)}, indent=2)
            )

    def tables(self, folder: Path) -> Path:
        return folder / f"tables-{self.generation}"
