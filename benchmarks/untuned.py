"""Our model on the libraries' plain routes: the baseline where the peer is not at hand."""

from functools import partial
from typing import Any

from torch import Tensor, nn
from torchvision.ops import roi_align

from seas_mm.models import SceneRoIAlign
from seas_mm.models.backbones.convnext_block import ConvNeXtBlock
from seas_mm.models.layers.linear import PatchConv
from seas_mm.models.necks import embeddings


def untune(model: Any) -> None:
    """Use this in a process of its own: it turns batched strips off for every model."""
    vars(embeddings)["learns_on_cpu"] = lambda _: False
    conv5 = model.detection_head.conv5
    conv5.pooled = lambda x: conv5(x).mean((2, 3))
    for module in model.modules():
        if isinstance(module, ConvNeXtBlock):
            vars(module)["forward"] = partial(_plain_block, module)
        if isinstance(module, PatchConv):
            vars(module)["forward"] = partial(nn.Conv2d.forward, module)
        if isinstance(module, SceneRoIAlign):
            size, scale = (module.height, module.width), 1 / module.stride
            options = {
                "output_size": size,
                "spatial_scale": scale,
                "sampling_ratio": module.sampling_ratio,
            }
            vars(module)["forward"] = partial(roi_align, **options)


def _plain_block(block: Any, x: Tensor) -> Tensor:
    hidden = block.norm(block.depthwise_conv(x).permute(0, 2, 3, 1))
    change = block.pointwise_conv2(block.act(block.pointwise_conv1(hidden))) * block.gamma
    return x + block.drop_path(change.permute(0, 3, 1, 2))
