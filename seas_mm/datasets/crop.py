"""An augmentation that spends a small training budget where the people are."""

from typing import Any

import numpy as np
from mmcv.transforms import BaseTransform
from mmdet.registry import TRANSFORMS

from seas_mm.boxes import area, clip


@TRANSFORMS.register_module()
class CropAroundPerson(BaseTransform):
    """Cut a random window of (width, height) that holds a random person, if there is one.

    People with less than ``min_visible`` of their box left in it become ignored regions.
    """

    def __init__(self, size: tuple[int, int], min_visible: float = 0.6) -> None:
        self.size = size
        self.min_visible = min_visible

    def transform(self, results: dict[str, Any]) -> dict[str, Any]:
        image, boxes = results["img"], results["gt_bboxes"].numpy()
        full = np.array(image.shape[1::-1])
        size = np.minimum(self.size, full)
        low, high = np.zeros(2), full - size
        if len(people := boxes[~results["gt_ignore_flags"]]):
            person = people[np.random.randint(len(people))]
            low, high = np.sort([person[2:] - size, person[:2]], axis=0).clip(low, high)
        left, top = np.random.uniform(low, high).round().astype(int).tolist()
        width, height = size.tolist()
        cut = clip(boxes - [left, top, left, top], (width, height))
        visible = area(cut) / np.maximum(area(boxes), 1e-6)
        keep = visible > 0
        return results | {
            "img": image[top : top + height, left : left + width],
            "img_shape": (height, width),
            "gt_bboxes": type(results["gt_bboxes"])(cut[keep].astype(np.float32)),
            "gt_bboxes_labels": results["gt_bboxes_labels"][keep],
            "gt_ignore_flags": (results["gt_ignore_flags"] | (visible < self.min_visible))[keep],
        }
