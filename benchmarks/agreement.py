"""Check that two sides of a comparison find the same people."""

from typing import NamedTuple

from torch import Tensor

_TOLERANCES = {"boxes": 0.05, "scores": 1e-3, "vectors": 1e-3}  # boxes are in pixels


class Found(NamedTuple):
    """One frame's people, best first."""

    boxes: Tensor
    scores: Tensor
    vectors: Tensor


def disagreement(first: Found, second: Found) -> str | None:
    """Return how the two differ by more than rounding, or None."""
    if len(first.boxes) != len(second.boxes):
        return f"one finds {len(first.boxes)} people and the other {len(second.boxes)}"
    if not len(first.boxes):
        return "neither finds anybody in the first frame, which leaves nothing to compare"
    for name, tolerance in _TOLERANCES.items():
        gap = (getattr(first, name) - getattr(second, name)).abs().max()
        if not gap <= tolerance:
            return f"their {name} differ by {gap:.2g}"
    return None
