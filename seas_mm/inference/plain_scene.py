"""Set a cut-out person into a scene, which is what detectors expect."""

from collections.abc import Callable

import cv2
import numpy as np

from seas_mm.boxes import area, iou, sides

_CUT_OUT_HEIGHT = 224


def in_plain_scene(
    pixels: np.ndarray, box: np.ndarray, person_height: float, scene_size: tuple[int, int]
) -> tuple[np.ndarray, np.ndarray]:
    """Return a scene of the cut-out's border colour with it in the middle, and its box there."""
    width, height = scene_size
    zoom = min(person_height / sides(box)[1], width / pixels.shape[1], height / pixels.shape[0])
    size = np.maximum(np.multiply(pixels.shape[1::-1], zoom).astype(int), 1)
    method = cv2.INTER_AREA if zoom < 0.5 else cv2.INTER_LINEAR
    person = cv2.resize(pixels, size.tolist(), interpolation=method)
    left, top = (((width, height) - size) // 2).tolist()
    right, bottom = (width - left - int(size[0]), height - top - int(size[1]))
    rim = np.concatenate([person[0], person[-1], person[:, 0], person[:, -1]])
    ground = np.median(rim, axis=0).tolist()
    scene = cv2.copyMakeBorder(person, top, bottom, left, right, cv2.BORDER_CONSTANT, value=ground)
    return scene, box * np.tile(size / pixels.shape[1::-1], 2) + (left, top, left, top)


def main_person(
    pixels: np.ndarray,
    box: np.ndarray,
    scene_size: tuple[int, int],
    detect: Callable[[np.ndarray], np.ndarray],
) -> np.ndarray:
    """Tighten a box that is a whole cut-out, if that is loose, as one made by hand often is."""
    if not np.array_equal(box, [0, 0, *pixels.shape[1::-1]]):
        return box
    height = min(_CUT_OUT_HEIGHT, 0.6 * min(scene_size))
    scene, placed = in_plain_scene(pixels, box, height, scene_size)
    boxes = ((detect(scene) - np.tile(placed[:2], 2)) / np.tile(sides(placed), 2)).clip(0, 1)
    if not len(boxes := boxes[(sides(boxes) > (0.1, 0.4)).all(1)]):
        return box
    off_centre = np.abs(boxes[:, 0] + boxes[:, 2] - 1)
    main = boxes[(area(boxes) * (1 - off_centre)).argmax()] * np.tile(sides(box), 2)
    return box if iou(main, box) > 0.6 else main
