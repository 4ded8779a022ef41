"""Modules whose network is a file of another runtime."""

from typing import Any

import numpy as np
import torch
from torch import nn


class HoldsFiles(nn.Module):
    """Keeps files' bytes as buffers, so that a checkpoint holds them and its identity covers them.

    ``derived`` names the cached properties that are made from the files.
    """

    derived: tuple[str, ...] = ()
    _held: tuple[str, ...] = ()

    def hold(self, *names: str) -> None:
        """Add buffers, which take the length of whatever is loaded into them."""
        self._held = names
        for name in names:
            self.register_buffer(name, torch.zeros(0, dtype=torch.uint8))

    def held(self, name: str) -> bytes:
        return self.get_buffer(name).cpu().numpy().tobytes()

    def take(self, **files: bytes) -> None:
        arrays = {name: np.frombuffer(content, np.uint8) for name, content in files.items()}
        self.load_state_dict({name: torch.tensor(array) for name, array in arrays.items()}, False)

    def _load_from_state_dict(self, weights: dict[str, Any], prefix: str, *args: Any) -> None:
        for name in self._held:
            if (content := weights.get(prefix + name)) is not None:
                setattr(self, name, self.get_buffer(name).new_empty(content.shape))
        for name in self.derived:
            vars(self).pop(name, None)
        super()._load_from_state_dict(weights, prefix, *args)
