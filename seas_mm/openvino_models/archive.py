"""Both networks and their settings in one ZIP file, which is how an index keeps them."""

import hashlib
import json
import zipfile
from numbers import Real
from pathlib import Path
from typing import NamedTuple

from seas_mm.atomic import replacing
from seas_mm.errors import InputError
from seas_mm.limits import check_crop_format
from seas_mm.openvino_models.detector import Thresholds
from seas_mm.openvino_models.reid import CropFormat
from seas_mm.openvino_models.runtime import MAX_BYTES, Network

FORMAT_VERSION = 1
_SETTINGS = "seas_openvino.json"
_FILES = "detector.xml", "detector.bin", "embedder.xml", "embedder.bin"


class Pair(NamedTuple):
    detector: Network
    embedder: Network
    thresholds: Thresholds = Thresholds()
    crops: CropFormat = CropFormat()

    @classmethod
    def read(cls, path: Path) -> "Pair":
        try:
            with zipfile.ZipFile(path) as archive:
                if sum(member.file_size for member in archive.infolist()) > MAX_BYTES:
                    raise ValueError(f"over the limit of {MAX_BYTES >> 30} GB")
                settings = json.loads(archive.read(_SETTINGS))
                if (version := settings["format_version"]) != FORMAT_VERSION:
                    raise ValueError(f"format {version!r}, not {FORMAT_VERSION}; upgrade seas-mm")
                files = list(map(archive.read, _FILES))
            thresholds = Thresholds(**settings["thresholds"])
            crops = CropFormat(**settings["crops"])
            check_crop_format(crops.size, crops.mean, crops.std)
            if not all(isinstance(value, Real) for value in thresholds):
                raise ValueError("its thresholds are not numbers")
        except Exception as error:  # each part of a damaged ZIP file fails in its own way
            raise InputError(f"{path}: this OpenVINO model cannot be read ({error})") from error
        detector = Network(f"{path}, its detector", *files[:2])
        return cls(detector, Network(f"{path}, its embedder", *files[2:]), thresholds, crops)

    def write(self, path: Path) -> None:
        settings = {"thresholds": self.thresholds._asdict(), "crops": self.crops._asdict()}
        text = json.dumps({"format_version": FORMAT_VERSION, **settings}).encode()
        with replacing(path) as scratch, zipfile.ZipFile(scratch, "w") as archive:
            for name, content in zip((_SETTINGS, *_FILES), (text, *self._files), strict=True):
                archive.writestr(zipfile.ZipInfo(name), content)

    def identity(self, scale: tuple[int, int] | None) -> str:
        """Hash all that a vector depends on. Thresholds only choose which people are kept."""
        size, mean, std, bgr = self.crops
        numbers = [*size, *mean, *std, bgr, self.thresholds.person_label, *(scale or ())]
        digest = hashlib.sha256(json.dumps(list(map(float, numbers))).encode())
        for content in self._files:
            digest.update(content)
        return f"{digest.hexdigest()}-openvino"

    @property
    def _files(self) -> tuple[bytes, ...]:
        return *self.detector[1:], *self.embedder[1:]


def holds_pair(path: Path) -> bool:
    """Tell such a file from a checkpoint by its first entry's name, even if it is cut short."""
    try:
        with path.open("rb") as file:
            start = file.read(30 + len(_SETTINGS))
    except OSError:  # whoever reads it as a checkpoint says why
        return False
    return start.startswith(b"PK") and start.endswith(_SETTINGS.encode())
