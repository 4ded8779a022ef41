"""Rank one query's gallery, by the protocol of the OIM paper."""

from dataclasses import dataclass

import numpy as np

from seas_mm.boxes import area, iou, sides
from seas_mm.datasets.structures import Gallery, Query
from seas_mm.evaluation.predictions import Predictions

MIN_SCORE = 0.5
CONTEXT_IOU = 0.4


def unit(vectors: np.ndarray) -> np.ndarray:
    """Scale rows to unit length, in float32."""
    vectors = np.asarray(vectors, np.float32)
    lengths = np.sqrt(np.einsum("ij,ij->i", vectors, vectors))
    return vectors / np.maximum(lengths, np.float32(1e-30))[:, None]


def average_precision(hits: np.ndarray, everything: np.ndarray) -> float:
    """Return step-wise AP from the hits' scores and all scores."""
    return float(np.mean(_precision_at(np.sort(hits), everything))) if len(hits) else 0.0


def _precision_at(hits: np.ndarray, everything: np.ndarray) -> np.ndarray:
    """Return the precision at each hit's score; tied scores are one threshold."""
    rivals = np.sort(everything[everything >= hits.min()])
    hits_above = len(hits) - np.searchsorted(np.sort(hits), hits)
    return hits_above / (len(rivals) - np.searchsorted(rivals, hits))


class Candidates:
    """The detections that count, grouped by scene, the most confident of each first."""

    def __init__(self, predictions: Predictions, scene_count: int) -> None:
        order = np.lexsort((-predictions.scores.astype(np.float64), predictions.image_index))
        order = order[predictions.scores[order] >= MIN_SCORE]
        self.scenes = predictions.image_index[order].astype(np.intp)
        self.boxes = predictions.boxes[order].astype(np.float64)
        self.scores = predictions.scores[order]
        self.vectors = unit(predictions.embeddings[order])
        self.starts = np.searchsorted(self.scenes, np.arange(scene_count + 1))
        self.counts = np.diff(self.starts)

    def of_scene(self, scene: int) -> slice:
        return slice(self.starts[scene], self.starts[scene + 1])

    def rank(self, similarity: np.ndarray, gallery: Gallery, fixed_iou: bool = False) -> "Ranking":
        """Find each target's one positive: the most similar detection that overlaps it enough."""
        counts = self.counts[gallery.target_scenes]
        target = np.repeat(np.arange(len(counts)), counts)
        first = self.starts[gallery.target_scenes] - (np.cumsum(counts) - counts)
        rows = np.arange(len(target)) + first[target]
        boxes = gallery.target_boxes
        # Small people get a lower bar, as a few pixels cost them much overlap.
        bar = np.minimum(0.5, area(boxes) / (sides(boxes) + 10).prod(1))
        close = iou(self.boxes[rows], boxes[target]) >= (0.5 if fixed_iou else bar[target])
        rows, target = rows[close], target[close]
        order = np.lexsort((-similarity[rows], target))
        best = order[np.unique(target[order], return_index=True)[1]]
        in_gallery = gallery.scenes[self.scenes]
        return Ranking(similarity, in_gallery, rows[best], target[best], gallery.target_count)

    def rescore(
        self,
        similarity: np.ndarray,
        gallery: Gallery,
        query: Query,
        context: tuple[int, int],
        factors: np.ndarray | None = None,
    ) -> np.ndarray:
        """Return similarities after Context Bipartite Graph Matching (Li and Miao, AAAI 2021).

        ``factors`` are those by which each candidate's ``similarity`` has been weighted.
        """
        top, context_size = context
        own = self.of_scene(query.scene)
        apart = iou(self.boxes[own], query.box) <= CONTEXT_IOU
        companions = self.vectors[own][apart][: context_size - 1]
        from scipy.optimize import linear_sum_assignment  # slow to import

        rows = np.flatnonzero(gallery.scenes[self.scenes])
        if len(rows) > top:
            rows = rows[np.argpartition(similarity[rows], -top)[-top:]]
        rescored = similarity.copy()
        for scene in np.unique(self.scenes[rows]):
            there = self.of_scene(scene)
            others = companions @ self.vectors[there].T * (1 if factors is None else factors[there])
            weights = np.vstack([similarity[there], others])
            people, partners = linear_sum_assignment(weights, maximize=True)
            if people[0] == 0:
                rescored[there.start + partners[0]] = weights[people, partners].max()
        return rescored


@dataclass
class Ranking:
    """One query against all candidates: which are in its gallery, and which are right.

    ``found`` gives each positive's place among the gallery's targets.
    """

    similarity: np.ndarray
    in_gallery: np.ndarray
    positives: np.ndarray
    found: np.ndarray
    target_count: int

    def figures(self) -> tuple[float, float]:
        """Return AP scaled by recall, and the first hit's rank. A tie counts against the hit."""
        if not len(self.positives):
            return 0.0, np.inf
        hits = self.similarity[self.positives]
        rivals = self.similarity[self.in_gallery & (self.similarity >= hits.min())]
        rank = 1 + np.count_nonzero(rivals >= hits.max()) - np.count_nonzero(hits == hits.max())
        return average_precision(hits, rivals) * len(hits) / self.target_count, float(rank)

    def target_precisions(self) -> np.ndarray:
        """Return the precision at each target, or 0 if it was not found. Their mean is the AP."""
        precisions = np.zeros(self.target_count)
        if len(self.positives):
            hits = self.similarity[self.positives]
            precisions[self.found] = _precision_at(hits, self.similarity[self.in_gallery])
        return precisions

    def best(self, count: int) -> list[tuple[int, bool]]:
        """Return the most similar candidates, and whether each is right."""
        rows = np.flatnonzero(self.in_gallery)
        right = np.isin(rows, self.positives)
        order = np.lexsort((right, -self.similarity[rows]))[:count]
        return list(zip(rows[order].tolist(), right[order].tolist(), strict=True))
