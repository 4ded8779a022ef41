"""mmpretrain's ConvNeXt, cut for SEAS and run channels-last."""

from typing import Any

from mmdet.registry import MODELS
from mmpretrain.models.backbones import ConvNeXt
from torch import Tensor, nn

from seas_mm.models.backbones.base import SceneBackbone, Stage
from seas_mm.models.backbones.convnext_block import ConvNeXtBlock
from seas_mm.models.backbones.renaming import rename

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
_CLASSIFIER = ("classifier.", "head.", "norm.", "norm3.")


class PatchConv(nn.Conv2d):
    """The stem's or a downsampling's convolution, whose stride is its size."""


class _ChannelNorm(nn.LayerNorm):
    """Layer norm of (N, C, H, W) that, unlike mmpretrain's, stays channels-last."""

    def forward(self, x: Tensor) -> Tensor:
        return super().forward(x.permute(0, 2, 3, 1)).permute(0, 3, 1, 2)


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
