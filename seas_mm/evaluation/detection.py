"""Detection AP and recall."""

from collections.abc import Mapping

import numpy as np

from seas_mm.boxes import area, intersection, iou
from seas_mm.datasets.structures import Scene
from seas_mm.evaluation.ranking import Candidates, average_precision


def score_detection(candidates: Candidates, scenes: Mapping[int, Scene]) -> dict[str, float] | None:
    """Match at IoU 0.5 where each box is the other's best. None if there is nobody to find."""
    right = np.zeros(len(candidates.scores), bool)
    counted = np.zeros_like(right)
    people = 0
    for index, scene in scenes.items():
        rows = candidates.of_scene(index)
        found, truth = candidates.boxes[rows], scene.boxes[~scene.ignored]
        people += len(truth)
        counted[rows] = True
        if len(found) and len(truth):
            overlaps = iou(found[:, None], truth)
            mutual = overlaps.argmax(0)[overlaps.argmax(1)] == np.arange(len(found))
            right[rows] = mutual & (overlaps.max(1) >= 0.5)
        if scene.ignored.any():
            covered = intersection(found[:, None], scene.boxes[scene.ignored]).max(1)
            counted[rows] = right[rows] | (covered < 0.5 * area(found))
    if not people:
        return None
    recall = float(right.sum() / people)
    precision = average_precision(candidates.scores[right], candidates.scores[counted])
    return {"AP": precision * recall, "recall": recall}
