"""A detector and a re-id network in OpenVINO, as an ``Embedder``. Imports no torch."""

import logging
from collections.abc import Callable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor, wait
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from seas_mm.boxes import cut_out
from seas_mm.changes import are_alike, sketch_of
from seas_mm.errors import InputError
from seas_mm.inference.embedder import People
from seas_mm.inference.plain_scene import main_person
from seas_mm.limits import check_two_step_precision, checked_scale
from seas_mm.openvino_models.archive import Pair
from seas_mm.openvino_models.detector import Detector, Found
from seas_mm.openvino_models.reid import Reid
from seas_mm.openvino_models.runtime import Device, cores, workers
from seas_mm.openvino_models.tiles import USUAL_INPUT, Tile, tiles_of, zoom_for

_MAX_ASPECT = 1024
_MAX_REUSES = 30  # of a tile's people; bounds for how long one who was missed stays missed
_MAX_AHEAD, _LARGE_PIXELS = 24, 10_000_000  # so that waiting frames take under 1 GB


class _Picture(NamedTuple):
    pixels: np.ndarray
    zoom: float
    people: Future[People] | None = None


class OpenVINOPair:
    """The arguments after ``name`` are those of ``PersonSearchInferencer``.

    Without a ``scale`` it sees each frame at its own size, in as many tiles as that takes.
    """

    needs_scene, on_cpu = False, False  # its threads leave room for one that decodes

    def __init__(
        self,
        pair: Pair,
        name: str,
        device: Any = None,
        precision: str | None = None,
        scale: Sequence[int] | None = None,
    ) -> None:
        check_two_step_precision(precision)
        self.pair, self.name, self.scale = pair, name, checked_scale(scale) if scale else None
        if (device := str(device or "cpu")).startswith("cuda"):
            logging.getLogger("seas_mm").warning(
                "OpenVINO does not run on NVIDIA GPUs, so this model uses the CPU."
            )
            device = "cpu"
        place = Device.named(device, is_exact=precision == "fp32")
        coming = workers().submit(Reid, pair.embedder, pair.crops, place)  # compiled meanwhile
        self._detector = Detector(pair.detector, pair.thresholds, place)
        self._reid = coming.result()
        self.embed_dims = self._reid.embed_dims
        self.batch_size = self.frames_ahead = min(2 * cores() + 12, _MAX_AHEAD)
        self._waiters = ThreadPoolExecutor(self.frames_ahead, "seas-frame")
        self._large: list[Future[People]] = []

    @cached_property
    def identity(self) -> str:
        return self.pair.identity(self.scale)

    def prepare(self, pixels: np.ndarray, name: str) -> _Picture:
        height, width = shape = pixels.shape[:2]
        if min(shape) * _MAX_ASPECT < max(shape):
            raise InputError(f"{name}: {width}x{height} is too narrow to search")
        return _Picture(pixels, zoom_for(shape, self.scale))

    def stream(self, skip_unchanged: bool) -> Callable[[np.ndarray, str], _Picture]:
        """Return a ``prepare`` for one camera's frames in turn, which starts on each at once."""
        looks = _Looks(self._detector, skip_unchanged)

        def start(pixels: np.ndarray, name: str) -> _Picture:
            picture = self.prepare(pixels, name)
            return picture._replace(people=self._started(picture, looks))

        return start

    def detect(self, prepared: Sequence[_Picture]) -> list[People]:
        fresh = _Looks(self._detector, skip_unchanged=False)
        coming = [picture.people or self._started(picture, fresh) for picture in prepared]
        return [people.result() for people in coming]

    def embed_boxes(self, prepared: _Picture, boxes: np.ndarray) -> np.ndarray:
        return self._reid(prepared.pixels, boxes)

    def embed_crop(self, pixels: np.ndarray, box: np.ndarray, person_height: float) -> np.ndarray:
        box = main_person(pixels, box, USUAL_INPUT, lambda scene: self._detector(scene).boxes)
        return self._reid(pixels, box[None])[0]

    def save(self, path: Path) -> None:
        self.pair.write(path)

    def _started(self, picture: _Picture, looks: "_Looks") -> Future[People]:
        people = self._waiters.submit(self._people, picture, looks.at(picture))
        if picture.pixels[..., 0].size > _LARGE_PIXELS:
            earlier, self._large = self._large, [people]
            wait(earlier)
        return people

    def _people(self, picture: _Picture, parts: list[Future[Found]]) -> People:
        boxes, scores = self._detector.merge([part.result() for part in parts], picture.zoom)
        shape = picture.pixels.shape[:2]
        seen = {"ori_shape": shape, "img_shape": shape, "scale_factor": (1.0, 1.0)}
        return People(boxes, scores, self._reid(picture.pixels, boxes), seen)


class _Look(NamedTuple):
    found: Future[Found]
    sketch: np.ndarray | None
    reuses: int = 0


class _Looks:
    """The last look at each tile of a camera's picture, which holds until that tile changes."""

    def __init__(self, detector: Detector, skip_unchanged: bool) -> None:
        self._detector, self._skip_unchanged = detector, skip_unchanged
        self._last: dict[Tile, _Look] = {}

    def at(self, picture: _Picture) -> list[Future[Found]]:
        pixels, looks = picture.pixels, {}
        tiles = tiles_of(pixels.shape[1], pixels.shape[0], picture.zoom)
        sketch = sketch_of(pixels) if self._skip_unchanged and len(tiles) > 1 else None
        for tile in tiles:
            part = None if sketch is None else _core_in(sketch, tile, pixels)
            last = self._last.get(tile)
            if last and last.reuses < _MAX_REUSES and are_alike(part, last.sketch):
                looks[tile] = last._replace(reuses=last.reuses + 1)
            else:
                looks[tile] = _Look(workers().submit(self._detector.look, pixels, tile), part)
        self._last = looks
        return [look.found for look in looks.values()]


def _core_in(sketch: np.ndarray, tile: Tile, pixels: np.ndarray) -> np.ndarray:
    return cut_out(sketch, np.multiply(tile.core, sketch.shape[1] / pixels.shape[1])).copy()
