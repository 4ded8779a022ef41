"""The Online Instance Matching memory."""

from typing import Any

import torch
from mmdet.registry import MODELS
from torch import Tensor, nn
from torch.nn import functional

UNLABELLED = -1
BACKGROUND = -2


@MODELS.register_module()
class OIMMemory(nn.Module):
    """A table with a vector for each identity, and a queue of recent unlabelled people.

    A step only proposes its vectors. ``OIMMemoryHook`` commits them after the backward pass, and
    sizes the table to the dataset.
    """

    table: Tensor
    queue: Tensor
    position: Tensor

    def __init__(
        self, embed_dims: int, num_identities: int = 0, queue_size: int = 500, momentum: float = 0.5
    ) -> None:
        super().__init__()
        self.momentum = momentum
        self.register_buffer("table", torch.zeros(num_identities, embed_dims))
        self.register_buffer("queue", torch.zeros(queue_size, embed_dims))
        self.register_buffer("position", torch.tensor(0))
        self._proposed: tuple[Tensor, Tensor] | None = None

    def reset(self, num_identities: int) -> None:
        """Empty the memory and give the table ``num_identities`` rows."""
        self.table = self.table.new_zeros(num_identities, self.table.shape[1])
        self.queue.zero_()
        self.position.zero_()

    def propose(self, vectors: Tensor, identities: Tensor) -> None:
        """Hold a step's unit vectors of people until it is known to be sound."""
        self._proposed = vectors.detach(), identities

    def discard(self) -> None:
        """Drop the proposed vectors."""
        self._proposed = None

    def commit(self) -> None:
        """Write the proposed vectors."""
        if self._proposed is not None:
            vectors, identities = self._proposed
            labelled = identities >= 0
            self._blend(vectors[labelled], identities[labelled])
            self._enqueue(vectors[~labelled])
            self.discard()

    def _blend(self, vectors: Tensor, rows: Tensor) -> None:
        # Order matters only within an identity, so all first vectors go together, then all second.
        turns = (rows[:, None] == rows).tril(-1).sum(1)
        order, sizes = turns.argsort(), turns.bincount().tolist()
        for turn in order.split(sizes):
            blended = torch.lerp(vectors[turn], self.table[rows[turn]], self.momentum)
            self.table[rows[turn]] = functional.normalize(blended)

    def _enqueue(self, vectors: Tensor) -> None:
        if size := len(self.queue):
            slots = (self.position + torch.arange(len(vectors), device=vectors.device)) % size
            self.queue[slots[-size:]] = vectors[-size:]
            self.position.copy_((self.position + len(vectors)) % size)

    def _load_from_state_dict(self, state_dict: dict, prefix: str, *args: Any) -> None:
        # The table's length belongs to the data that it was trained on, not to the config.
        if (table := state_dict.get(prefix + "table")) is not None:
            self.reset(len(table))
        super()._load_from_state_dict(state_dict, prefix, *args)
