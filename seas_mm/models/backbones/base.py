"""What SEAS needs of a backbone."""

from collections.abc import Iterable, Sequence
from contextlib import nullcontext

import torch
from torch import Tensor, nn
from torch.utils.checkpoint import checkpoint

from seas_mm.compat.strided_conv import guard_strided_convolutions
from seas_mm.models.layers.norm import frozen_statistics


class Stage(nn.Module):
    """An optional downsampling, then blocks.

    With ``with_cp`` set, each block is recomputed in the backward pass instead of being stored.
    """

    def __init__(self, blocks: Iterable[nn.Module], downsample: nn.Module | None = None) -> None:
        super().__init__()
        self.downsample = downsample or nn.Identity()
        self.blocks = nn.ModuleList(blocks)
        self.with_cp = False

    def forward(self, x: Tensor) -> Tensor:
        x = self.downsample(x)
        for block in self.blocks:
            x = self.run(block, x)
        return x

    def pooled(self, x: Tensor) -> Tensor:
        """Return the output's spatial mean, (N, C)."""
        return self(x).mean((2, 3))

    def run(self, block: nn.Module, *inputs: object) -> Tensor:
        """Call one block."""
        if not (self.with_cp and self.training and torch.is_grad_enabled()):
            return block(*inputs)
        return checkpoint(
            block,
            *inputs,
            use_reentrant=False,
            context_fn=lambda: (nullcontext(), frozen_statistics(block)),
        )


class SceneBackbone(nn.Module):
    """A stem and four stages. Three make the stride-16 scene map; the fourth is "Conv5".

    Args:
        channels: the widths of the third and the fourth stage.
        frozen_stages: how many stages are frozen after the stem, or -1 to train the stem too.
            Batch norms keep following the data either way.

    Attributes:
        pixel_statistics: the RGB mean and deviation that its weights need, if it knows them.
        published_weights: the source that ``pretrained=True`` stands for.
    """

    pixel_statistics: tuple[list[float], list[float]] | None = None
    published_weights: str | None = None

    def __init__(
        self, stem: nn.Module, stages: Sequence[Stage], channels: Sequence[int], frozen_stages: int
    ) -> None:
        super().__init__()
        self.stem = stem
        self.stages = nn.ModuleList(stages)
        self.out_channels, self.conv5_channels = channels
        for part in [stem, *stages][: frozen_stages + 1]:
            part.requires_grad_(False)
        guard_strided_convolutions(self)

    def take_conv5(self) -> nn.Module:
        """Hand over the fourth stage, which runs on boxes and not on the scene."""
        return self.stages.pop(3)

    def forward(self, images: Tensor) -> Tensor:
        x = self.stem(images.contiguous(memory_format=torch.channels_last))
        for stage in self.stages[:3]:
            x = stage(x)
        return x

    def stage_maps(self, images: Tensor) -> list[Tensor]:
        """Return the maps of the strides 4, 8 and 16. ``forward`` keeps only the last."""
        maps = [self.stem(images.contiguous(memory_format=torch.channels_last))]
        for stage in self.stages[:3]:
            maps.append(stage(maps[-1]))
        return maps[1:]

    def fresh_weights(self) -> dict[str, Tensor] | None:
        """Return first values for training from scratch, unless the layers have them already."""
        return None

    def translate(self, weights: dict[str, Tensor]) -> dict[str, Tensor]:
        """Rename a classifier's weights to ``stem.*`` and ``stages.0.*`` to ``stages.3.*``."""
        return weights
