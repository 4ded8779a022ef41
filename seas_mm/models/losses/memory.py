"""The Online Instance Matching memory."""

from collections import Counter
from typing import Any

import torch
from mmdet.registry import MODELS
from mmengine.logging import MessageHub
from torch import Tensor, nn
from torch.nn import functional

from seas_mm.errors import InputError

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
        self._proposed_at: int | None = None

    def reset(self, num_identities: int) -> None:
        """Empty the memory and give the table ``num_identities`` rows."""
        if num_identities != len(self.table):  # else in place: EMA holds on to the tensor
            self.table = self.table.new_zeros(num_identities, self.table.shape[1])
        self.table.zero_()
        self.queue.zero_()
        self.position.zero_()
        self.discard()

    def propose(self, vectors: Tensor, identities: Tensor) -> None:
        """Hold a step's unit vectors of people until it is known to be sound."""
        step = MessageHub.get_current_instance().get_info("iter")
        if (
            self._proposed is not None
            and self._proposed_at is not None
            and step == self._proposed_at + 1
        ):
            raise InputError('nothing updates the OIM memory; set runner_type = "SEASRunner"')
        self._proposed, self._proposed_at = (vectors.detach(), identities), step

    def discard(self) -> None:
        """Drop the proposed vectors."""
        self._proposed = None

    def commit(self) -> None:
        """Write the proposed vectors."""
        if self._proposed is None:
            return
        vectors, identities = self._proposed
        # Order matters only within an identity, so all first vectors go together, then all second.
        turns = (identities[:, None] == identities).tril().sum(1) * (identities >= 0)
        turns, order = turns.sort(stable=True)
        sizes = Counter(turns.tolist())
        strangers, *rounds = order.split([sizes[n] for n in range(max(sizes, default=0) + 1)])
        for turn in rounds:
            rows = identities[turn]
            blended = torch.lerp(vectors[turn], self.table[rows], self.momentum)
            self.table[rows] = functional.normalize(blended)
        self._enqueue(vectors[strangers])
        self.discard()

    def _enqueue(self, vectors: Tensor) -> None:
        if size := len(self.queue):
            slots = (self.position + torch.arange(len(vectors), device=vectors.device)) % size
            self.queue[slots[-size:]] = vectors[-size:]
            self.position.copy_((self.position + len(vectors)) % size)

    def _load_from_state_dict(self, state_dict: dict, prefix: str, *args: Any) -> None:
        # The table's length belongs to the data that it was trained on, not to the config.
        if (table := state_dict.get(prefix + "table")) is not None:
            self.reset(len(table))
        if any(key.startswith(prefix) for key in state_dict):  # published files have no memory
            super()._load_from_state_dict(state_dict, prefix, *args)
