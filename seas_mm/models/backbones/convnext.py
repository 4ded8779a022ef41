"""mmpretrain's ConvNeXt, cut for SEAS and run channels-last."""

from typing import Any

import torch
from mmdet.registry import MODELS
from mmpretrain.models.backbones import ConvNeXt
from torch import Tensor, nn

from seas_mm.compat import cpu
from seas_mm.models.backbones.base import SceneBackbone, Stage
from seas_mm.models.layers.depthwise import depthwise
from seas_mm.models.layers.linear import PatchConv, pointwise
from seas_mm.weights.renaming import rename

_STEM_AND_STAGES = [
    # torchvision
    (r"^features\.0\.", "stem."),
    *[(rf"^features\.{2 * i}\.", f"stages.{i}.downsample.") for i in (1, 2, 3)],
    *[(rf"^features\.{2 * i + 1}\.", f"stages.{i}.") for i in range(4)],
    # mmpretrain
    (r"^downsample_layers\.0\.", "stem."),
    (r"^downsample_layers\.(\d)\.", r"stages.\1.downsample."),
    (r"^stages\.(\d)\.(\d+)\.", r"stages.\1.blocks.\2."),
]
_BLOCKS = [  # torchvision | timm
    (r"\.(block\.0|conv_dw)\.", ".depthwise_conv."),
    (r"\.block\.2\.", ".norm."),
    (r"\.(block\.3|mlp\.fc1)\.", ".pointwise_conv1."),
    (r"\.(block\.5|mlp\.fc2)\.", ".pointwise_conv2."),
    (r"\.layer_scale$", ".gamma"),
]
_HIDDEN_AT_ONCE = 1 << 22
_CLASSIFIER = ("classifier.", "head.", "norm.", "norm3.")


class _ChannelNorm(nn.LayerNorm):
    """Layer norm of (N, C, H, W) that, unlike mmpretrain's, stays channels-last."""

    def forward(self, x: Tensor) -> Tensor:
        return super().forward(x.permute(0, 2, 3, 1)).permute(0, 3, 1, 2)


class ConvNeXtBlock(nn.Module):
    """The layers of one of mmpretrain's blocks, with a leaner forward pass."""

    def __init__(self, block: Any) -> None:
        super().__init__()
        self.depthwise_conv = block.depthwise_conv
        self.norm = nn.LayerNorm(block.norm.normalized_shape, block.norm.eps)
        self.pointwise_conv1 = block.pointwise_conv1
        self.act = block.act
        self.pointwise_conv2 = block.pointwise_conv2
        self.gamma = block.gamma
        self.drop_path = block.drop_path

    def forward(self, x: Tensor, pool: bool = False) -> Tensor:
        mixed, x = depthwise(self.depthwise_conv, x).permute(0, 2, 3, 1), x.permute(0, 2, 3, 1)
        dtype = cpu.autocast_dtype() or x.dtype
        if self._is_plain_inference(mixed) and cpu.can_fuse(dtype):
            return self._infer(mixed, x, dtype, pool).permute(0, 3, 1, 2)
        first, second = self.pointwise_conv1, self.pointwise_conv2
        hidden = self.act(pointwise(self.norm(mixed), first.weight, first.bias))
        if pool:
            # All that follows is linear, so pooling first saves half of the block's work.
            x, hidden = _spatial_mean(x), _spatial_mean(hidden)
        change = self.drop_path(pointwise(hidden, second.weight, second.bias))
        return torch.addcmul(x, change, self.gamma).permute(0, 3, 1, 2)

    def _is_plain_inference(self, mixed: Tensor) -> bool:
        """Tell whether this is a CPU pass that needs no gradient, as a frozen stage's is too."""
        learning = torch.is_grad_enabled() and (mixed.requires_grad or self.gamma.requires_grad)
        dropping = self.training and getattr(self.drop_path, "drop_prob", 0) > 0
        ordinary = mixed.device.type == "cpu" and len(mixed) and not torch.jit.is_tracing()
        return bool(ordinary and not learning and not dropping)

    def _infer(self, mixed: Tensor, x: Tensor, dtype: torch.dtype, pool: bool) -> Tensor:
        """Run the MLP on a few thousand places at a time, so that its hidden layer stays cached."""
        first, second = (
            (layer.weight.to(dtype), layer.bias.to(dtype))
            for layer in (self.pointwise_conv1, self.pointwise_conv2)
        )
        places = x.shape[1] * x.shape[2] if pool else 1  # for each row of the result
        mixed, rows = (part.reshape(-1, places, x.shape[3]) for part in (mixed, x))
        result = torch.empty_like(rows[:, 0], dtype=self.gamma.dtype)
        parts = -(-rows.numel() * 4 // _HIDDEN_AT_ONCE)
        for source, residual, target in zip(
            *(t.chunk(parts) for t in (mixed, rows, result)), strict=True
        ):
            hidden = cpu.fused_linear(self.norm(source).to(dtype), *first, gelu=True)
            hidden, residual = (t.mean(1) if pool else t[:, 0] for t in (hidden, residual))
            torch.addcmul(
                residual, cpu.fused_linear(hidden, *second, gelu=False), self.gamma, out=target
            )
        return result.view((len(x), 1, 1, -1) if pool else x.shape)


def _spatial_mean(x: Tensor) -> Tensor:
    if not cpu.learns_on_cpu(x):
        return x.mean((1, 2), keepdim=True)
    # The gradient of a sum is a view, where that of a mean fills a whole map.
    return x.sum((1, 2), keepdim=True) / (x.shape[1] * x.shape[2])


class _ConvNeXtStage(Stage):
    def pooled(self, x: Tensor) -> Tensor:
        x = self.downsample(x)
        for block in self.blocks:
            x = self.run(block, x, block is self.blocks[-1])
        return x.flatten(1)


@MODELS.register_module()
class SceneConvNeXt(SceneBackbone):
    """ConvNeXt of any size that mmpretrain knows, or of given ``depths`` and ``channels``."""

    def __init__(
        self, arch: str | dict = "base", drop_path_rate: float = 0.0, frozen_stages: int = 0
    ) -> None:
        network = ConvNeXt(arch, drop_path_rate=drop_path_rate, init_cfg=None)
        stem, *downsamples = [
            nn.Sequential(*map(_channels_last, layers)) for layers in network.downsample_layers
        ]
        stages = [
            _ConvNeXtStage(map(ConvNeXtBlock, blocks), downsample)
            for blocks, downsample in zip(network.stages, [None, *downsamples], strict=True)
        ]
        super().__init__(stem, stages, network.channels[2:], frozen_stages)

    def translate(self, weights: dict[str, Tensor]) -> dict[str, Tensor]:
        renamed = {
            rename(key, _STEM_AND_STAGES + _BLOCKS): value
            for key, value in weights.items()
            if not key.startswith(_CLASSIFIER)
        }
        # Some files hold the MLPs as 1x1 convolutions, and layer scales as (C, 1, 1).
        return {
            key: value.squeeze() if "pointwise" in key or "gamma" in key else value
            for key, value in renamed.items()
        }


def _channels_last(layer: Any) -> nn.Module:
    if isinstance(layer, nn.LayerNorm):
        return _ChannelNorm(list(layer.normalized_shape), layer.eps)
    return PatchConv(layer.in_channels, layer.out_channels, layer.kernel_size, layer.stride)
