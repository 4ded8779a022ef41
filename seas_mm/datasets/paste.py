"""An augmentation that makes crowds of footage in which people mostly walk alone."""

from typing import Any

import cv2
import numpy as np
from mmcv.transforms import BaseTransform, LoadImageFromFile
from mmdet.registry import TRANSFORMS

from seas_mm.boxes import area, clip, cut_out, intersection, sides
from seas_mm.datasets.structures import UNKNOWN
from seas_mm.errors import InputError

_LOAD = LoadImageFromFile()
_MAX_ZOOM = 3.0
_MIN_VISIBLE, _MIN_KNOWN = 0.3, 0.6
# An upright person's half-width from head to foot, as a share of their box's.
_OUTLINE = (0, 0.04, 0.12, 0.2, 0.55, 0.7, 0.97, 1), (0.3, 0.55, 0.6, 1, 1, 0.85, 0.85, 0.6)


@TRANSFORMS.register_module()
class PastePeople(BaseTransform):
    """Paste up to ``most`` people from the dataset's other images, with their identities.

    Each goes beside and in front of someone, or anywhere at a height within ``heights``. Whoever
    is then largely hidden counts as unlabelled, or becomes an ignored region.

    Args:
        elsewhere: the chance that the image first turns into a strange, empty place, so that a
            detector which has one camera to learn from sees other backgrounds.
    """

    def __init__(
        self, most: int = 3, heights: tuple[int, int] = (64, 448), elsewhere: float = 0.0
    ) -> None:
        self.most = most
        self.heights = heights
        self.elsewhere = elsewhere

    def transform(self, results: dict[str, Any]) -> dict[str, Any]:
        if (dataset := results.get("dataset")) is None:
            raise InputError("PastePeople belongs in a PersonSearchDataset's own training pipeline")
        image, boxes = results["img"].copy(), results["gt_bboxes"].numpy()
        labels, ignored = results["gt_bboxes_labels"], results["gt_ignore_flags"]
        count = np.random.randint(self.most + 1)
        if np.random.uniform() < self.elsewhere:
            image, count = _strange(image), self.most + 1
            boxes, labels, ignored = boxes[:0], labels[:0], ignored[:0]
        size, visible = image.shape[1::-1], np.ones(len(boxes))
        for _ in range(count):
            if (drawn := _someone(dataset)) is None:
                continue
            pixels, label = drawn
            whole = self._place(pixels.shape[1::-1], boxes[~ignored], size)
            box = clip(whole, size)
            if area(box) < _MIN_KNOWN * area(whole) or sides(box).min() < 2:
                continue
            _blend(image, pixels, whole, box)
            visible = np.append(visible - intersection(boxes, box) / area(boxes).clip(1), 1)
            boxes, labels = np.vstack([boxes, box]), np.append(labels, label)
            ignored = np.append(ignored, False) | (visible < _MIN_VISIBLE)
        return results | {
            "img": image,
            "gt_bboxes": type(results["gt_bboxes"])(boxes.astype(np.float32)),
            "gt_bboxes_labels": np.where(visible < _MIN_KNOWN, UNKNOWN, labels),
            "gt_ignore_flags": ignored,
        }

    def _place(self, own: tuple[int, int], people: np.ndarray, size: tuple[int, int]) -> np.ndarray:
        """Return the box, in whole pixels, for a cut-out whose size is ``own``."""
        uniform = np.random.uniform
        if len(people) and uniform() < 0.5:
            other = people[np.random.randint(len(people))]
            width, height = sides(other)
            middle = other[0] + width * (0.5 + np.random.choice([-1, 1]) * uniform(0.4, 1.1))
            top, height = other[1] + height * uniform(-0.1, 0.15), height * uniform(0.9, 1.4)
        else:
            height = np.exp(uniform(*np.log(self.heights)))
            middle, top = uniform(0, size[0]), uniform(0, max(size[1] - 0.9 * height, 1))
        width, height = np.multiply(own, min(height / own[1], _MAX_ZOOM))
        return np.round([middle - width / 2, top, middle + width / 2, top + height]).astype(int)


def _strange(image: np.ndarray) -> np.ndarray:
    """Return the image upside down and in other colours. Nobody in it counts as a person."""
    uniform = np.random.uniform
    gains = uniform(0.5, 1.5, 3) * np.random.choice([-1, 1])
    turned = image[::-1, :, np.random.permutation(3)].astype(np.float32)
    shifted = (turned - turned.mean((0, 1))) * gains + uniform(60, 190) + uniform(-30, 30, 3)
    return np.ascontiguousarray(shifted.clip(0, 255), np.uint8)


def _someone(dataset: Any) -> tuple[np.ndarray, int] | None:
    """Return the pixels and the label of a random image's person, if one stands clear."""
    info = dataset.get_data_info(np.random.randint(len(dataset)))
    people = info["instances"]
    boxes = np.reshape([person["bbox"] for person in people], (-1, 4))
    alone = intersection(boxes[:, None], boxes).sum(1) < 1.1 * area(boxes)
    options = [n for n in np.flatnonzero(alone) if not people[n]["ignore_flag"]]
    if not options:
        return None
    chosen = np.random.choice(options)
    pixels = cut_out(_LOAD(info)["img"], boxes[chosen])
    return pixels[:, :: np.random.choice([-1, 1])], people[chosen]["bbox_label"]


def _blend(image: np.ndarray, pixels: np.ndarray, whole: np.ndarray, box: np.ndarray) -> None:
    """A soft outline leaves no rectangle by which to find the person."""
    width, height = sides(whole).tolist()
    reach = np.interp(np.linspace(0, 1, height), *_OUTLINE)[:, None]
    weights = ((reach - np.abs(np.linspace(-1, 1, width))) / 0.2).clip(0, 1).astype(np.float32)
    inside = box - np.tile(whole[:2], 2)
    person, weights = (cut_out(x, inside) for x in (cv2.resize(pixels, (width, height)), weights))
    behind = cut_out(image, box)
    behind[:] = cv2.blendLinear(person, behind, weights, 1 - weights)
