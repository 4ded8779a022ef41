"""Find people with an SSD of Intel's Open Model Zoo, tile by tile."""

import threading
from collections.abc import Sequence
from functools import lru_cache, partial
from typing import Any, NamedTuple

import cv2
import numpy as np

from seas_mm.boxes import area, intersection, iou, sides
from seas_mm.errors import InputError
from seas_mm.openvino_models.int8 import can_quantise, quantise
from seas_mm.openvino_models.runtime import (
    ANY_SIZE,
    Compiled,
    Device,
    Network,
    taking_pixels,
    workers,
)
from seas_mm.openvino_models.tiles import USUAL_INPUT, Tile, tiles_of

# The scoring protocol counts boxes from a score of 0.5, and searches do best with those that the
# network scores from 0.15. So its odds are raised until the one is the other.
_EVEN_ODDS = 0.15
_SURE = 0.85  # a raised score
_TALL, _DOUBTFUL_HEIGHT = 0.5, 1.25  # times a window's height, and times the least height
_INSIDE, _AS_WIDE = 0.85, 0.7  # shares of a part's area, and of the whole's width
_MIN_SCORE, _MAX_CANDIDATES, _VOTING_IOU = 0.03, 2000, 0.6
_FAR_HEIGHT, _CLOSER = 44, 1.8  # in the network's pixels; and the zoom of a second look
_MIN_FAR = 1.5  # the sum of their scores
_SHAPES = 12  # compiled networks that are kept


class Thresholds(NamedTuple):
    """As in the ``test_cfg`` of a ``TwoStep``."""

    person_label: int = 0
    score_thr: float = 0.5
    nms_iou: float = 0.5
    min_height: float = 32


class Found(NamedTuple):
    boxes: np.ndarray
    scores: np.ndarray

    def at(self, rows: np.ndarray) -> "Found":
        return Found(self.boxes[rows], self.scores[rows])


class Detector:
    """``look`` at each of a frame's tiles, in any thread, and then ``merge`` what they show."""

    def __init__(self, network: Network, thresholds: Thresholds, device: Device) -> None:
        self.network, self.thresholds, self._device = network, thresholds, device
        self._model = network.model()
        last = self._model.output(0).node.input_value(0).node
        if last.get_type_name() != "DetectionOutput":
            raise InputError(
                f"{network.name}: not a detector that is taken: an OpenVINO one must be an SSD "
                "that ends in DetectionOutput, as person-detection-0202 does"
            )
        # Its own NMS weighs only 200 boxes, which a crowd exceeds.
        settings = dict(top_k=_MAX_CANDIDATES, keep_top_k=[_MAX_CANDIDATES], nms_threshold=1.0)
        for name, value in (settings | {"confidence_threshold": _MIN_SCORE}).items():
            last.set_attribute(name, value)
        # The scores before its threshold, where NaN would pass for a frame with nobody in it.
        self._model.add_outputs(last.input_value(1))
        if not device.is_exact and device.name == "CPU" and can_quantise(network):
            quantise(self._model)
        self._lock, self._compiled = threading.Lock(), lru_cache(_SHAPES)(self._compile)
        self._compiled_for(USUAL_INPUT)  # a device that cannot run it shows now

    def __call__(self, pixels: np.ndarray, zoom: float = 1.0) -> Found:
        tiles = tiles_of(pixels.shape[1], pixels.shape[0], zoom)
        return self.merge(list(workers().map(partial(self.look, pixels), tiles)), zoom)

    def look(self, pixels: np.ndarray, tile: Tile) -> Found:
        """Return the people whose middle lies in or near the tile's core."""
        window = np.array(tile.window)
        found = self._within(pixels, window, tile.input_size)
        if tile.is_finest and (closer := _round_far_people(found, tile)) is not None:
            more = self._within(pixels, closer, tile.input_size)
            found = _joined([found, more.at(_is_far(more, tile, 1.5))])
        middles, slack = (found.boxes[:, :2] + found.boxes[:, 2:]) / 2, sides(found.boxes) / 4
        is_own = (middles >= tile.core[:2] - slack) & (middles <= tile.core[2:] + slack)
        found = found.at(is_own.all(1))
        if tile.is_finest and tile.window == (0, 0, *pixels.shape[1::-1]):
            return found
        # Each tile is another chance for a false box: mostly a tall one, on something blurred.
        is_short = sides(found.boxes)[:, 1] < _TALL * sides(window)[1]
        return found.at((found.scores >= _SURE) | (is_short & tile.is_finest))

    def merge(self, parts: Sequence[Found], zoom: float) -> Found:
        """Return each person once, the surest first."""
        found, wanted = _joined(parts), self.thresholds
        width, height = sides(found.boxes).T
        # The smallest doubtful boxes are mostly furniture.
        min_height = wanted.min_height * np.where(found.scores >= _SURE, 1, _DOUBTFUL_HEIGHT)
        is_kept = (width >= 1) & (height * zoom >= min_height) & (found.scores >= wanted.score_thr)
        return _without_parts(_suppressed(found.at(is_kept), wanted.nms_iou), len(parts) > 1)

    def _within(self, pixels: np.ndarray, window: np.ndarray, size: tuple[int, int]) -> Found:
        """Return the people in a window, but for those whom it cuts."""
        x1, y1, x2, y2 = window
        rows = self._compiled_for(size)(pixels[y1:y2, x1:x2], size).reshape(-1, 7)
        rows = rows[np.cumsum(rows[:, 0] < 0) == 0]  # a row of -1 ends the list
        rows = rows[(rows[:, 1] == self.thresholds.person_label) & (rows[:, 2] >= _MIN_SCORE)]
        odds = rows[:, 2] * (1 - _EVEN_ODDS)
        scores = odds / (odds + (1 - rows[:, 2]) * _EVEN_ODDS)
        found = Found(rows[:, 3:].clip(0, 1), scores)
        found = _suppressed(found.at(sides(found.boxes).min(1) > 1e-4), self.thresholds.nms_iou)
        is_seam = window != (0, 0, *pixels.shape[1::-1])
        found = found.at(~((np.abs(found.boxes - (0, 0, 1, 1)) < 0.01) & is_seam).any(1))
        boxes = found.boxes * np.tile(sides(window), 2) + (x1, y1, x1, y1)
        return Found(boxes.astype(np.float32), found.scores)

    def _compiled_for(self, size: tuple[int, int]) -> Compiled:
        with self._lock:  # an NPU needs fixed sizes, and a GPU prefers them
            return self._compiled(ANY_SIZE if self._device.name == "CPU" else size)

    def _compile(self, size: tuple[int, int]) -> Compiled:
        with self.network.naming_faults():
            model = taking_pixels(self._model.clone(), size).build()
        return Compiled(self.network, model, self._device)


def _is_far(found: Found, tile: Tile, leeway: float = 1.0) -> np.ndarray:
    zoom = tile.input_size[1] / (tile.window[3] - tile.window[1])
    return sides(found.boxes)[:, 1] * zoom < leeway * _FAR_HEIGHT


def _round_far_people(found: Found, tile: Tile) -> np.ndarray | None:
    """Return the part of a tile that holds the most far people. More are likely to be there."""
    far = found.at(_is_far(found, tile))
    if far.scores.sum() < _MIN_FAR:
        return None
    window = np.array(tile.window)
    extent = np.ceil(sides(window) / _CLOSER).astype(int)
    middles = (far.boxes[:, :2] + far.boxes[:, 2:]) / 2
    near_each = (np.abs(middles[:, None] - middles) < 0.4 * extent).all(2) * far.scores
    group = middles[near_each[near_each.sum(1).argmax()] > 0]
    corner = ((group.min(0) + group.max(0) - extent) / 2).astype(int)
    corner = corner.clip(window[:2], window[2:] - extent)
    return np.concatenate([corner, corner + extent])


def _joined(parts: Sequence[Found]) -> Found:
    return Found(*map(np.concatenate, zip(*parts, strict=True)))


def _suppressed(found: Found, max_iou: float) -> Found:
    """Keep the best of overlapping boxes, moved to the weighted mean of those most like it."""
    boxes, scores = found
    rectangles: Any = np.hstack([boxes[:, :2], sides(boxes)]).astype(np.float64)
    kept = np.array(cv2.dnn.NMSBoxes(rectangles, scores.tolist(), 0, max_iou), np.intp)
    overlaps = iou(boxes[kept, None], boxes)
    is_first = (overlaps > max_iou).cumsum(0) == 1  # each box votes for the one that displaced it
    weights = (is_first & (overlaps >= _VOTING_IOU)) * scores
    weights[np.arange(len(kept)), kept] = scores[kept]
    return Found(weights @ boxes / weights.sum(1, keepdims=True), scores[kept])


def _without_parts(found: Found, is_tiled: bool) -> Found:
    """Drop the heads and legs: doubtful boxes inside a sure one.

    A tile may be sure of the half of somebody that it shows, which is as wide as the whole.
    """
    boxes, wholes = found.boxes[:, None], found.boxes[found.scores >= _SURE]
    is_inside = intersection(boxes, wholes) > _INSIDE * area(boxes)
    is_inside &= area(boxes) < area(wholes)
    is_half = is_tiled & (sides(boxes)[..., 0] > _AS_WIDE * sides(wholes)[:, 0])
    return found.at(~(is_inside & (is_half | (found.scores < _SURE)[:, None])).any(1))
