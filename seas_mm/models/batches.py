"""Work on the boxes of all images at once.

The CPU must wait for a GPU whenever it needs a length that depends on the data. So rows are padded
or masked here, and the lengths of a whole batch are fetched together.
"""

import math
from collections.abc import Sequence
from itertools import accumulate
from typing import Any

import torch
from mmdet.structures.bbox import get_box_tensor
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence
from torchvision.ops import nms

Shapes = Sequence[Sequence[int]]
_BOXES_A_CALL = 16384  # the time and memory of NMS grow with their square


def padded(parts: Sequence[Tensor]) -> tuple[Tensor, Tensor]:
    """Stack each image's rows to (B, N, ...), with zeros to fill. Also return which are real."""
    real = [part.new_ones(len(part), dtype=torch.bool) for part in parts]
    return pad_sequence(list(parts), batch_first=True), pad_sequence(real, batch_first=True)


def take(rows: Tensor, indices: Tensor) -> Tensor:
    """Pick (B, K) of each image's (B, N, C) rows."""
    return rows.gather(1, indices[..., None].expand(-1, -1, rows.shape[2]))


def partition(mask: Tensor) -> tuple[Tensor, Tensor]:
    """Return the rows where ``mask`` holds, and the others, both in order."""
    order, count = (~mask).byte().argsort(stable=True), int(mask.sum())
    return order[:count], order[count:]


def decode(coder: Any, boxes: Tensor, deltas: Tensor, counts: list[int], shapes: Shapes) -> Tensor:
    """Move (N, 4) boxes, of which each image has its count, and clip them to their images."""
    moved = get_box_tensor(coder.decode(boxes, deltas, max_shape=None))
    if not getattr(coder, "clip_border", True):
        return moved
    corners = moved.new_tensor([[shape[1], shape[0]] * 2 for shape in shapes])
    return torch.minimum(moved.clamp(min=0), _for_each_row(corners, counts))


def larger_than(boxes: Tensor, side: float) -> Tensor:
    return (boxes[:, 2] - boxes[:, 0] > side) & (boxes[:, 3] - boxes[:, 1] > side)


def suppress(
    boxes: Tensor,
    scores: Tensor,
    valid: Tensor,
    counts: list[int],
    iou: float,
    limit: int,
    max_calls: int = 1,
) -> list[Tensor]:
    """Return each image's best ``limit`` rows among the ``valid`` ones that pass NMS, best first.

    Args:
        boxes, scores, valid: (N, 4), (N,) and (N,), image after image.
        max_calls: into how many calls of NMS a large batch may be divided. Each is a wait.
    """
    if len(counts) == 1:  # needs no length, so it can be traced
        rows = valid.nonzero()[:, 0]
        return [rows[nms(boxes[rows], scores[rows], iou)[:limit]]]
    numbers = torch.arange(len(counts), device=boxes.device)
    if not len(boxes):
        return [numbers[:0]] * len(counts)
    images = _for_each_row(numbers, counts)
    fitting = min(len(counts), _BOXES_A_CALL // max(counts))
    together = max(fitting, math.ceil(len(counts) / max_calls))
    # The rows that are not valid come last and coincide, so that they cost next to nothing.
    spare = boxes.new_tensor([0, 0, 1, 1])
    boxes = torch.where(valid[:, None], boxes, spare)
    boxes = torch.where(valid[:, None], _set_apart(boxes, images % together, together), spare)
    scores = scores.masked_fill(~valid, -math.inf)
    starts = [0, *accumulate(counts)][:-1:together]
    kept = torch.cat(
        [
            start + nms(boxes[start:end], scores[start:end], iou)
            for start, end in zip(starts, [*starts[1:], None], strict=True)
        ]
    )
    owners, order = images.masked_fill(~valid, len(counts))[kept].sort(stable=True)
    sizes = (owners == numbers[:, None]).sum(1).tolist()
    return [rows[:limit] for rows in kept[order][: sum(sizes)].split(sizes)]


def _set_apart(boxes: Tensor, places: Tensor, count: int) -> Tensor:
    """Lay images side by side in a square, as large coordinates would be rounded."""
    side = math.ceil(math.sqrt(count))
    cells = torch.stack([places % side, places // side] * 2, dim=1)
    return boxes + cells * (boxes.max() - boxes.min() + 1)


def _for_each_row(values: Tensor, counts: list[int]) -> Tensor:
    if len(counts) == 1:
        return values
    return torch.cat([x.expand(n, *x.shape) for x, n in zip(values, counts, strict=True)])
