import torch
from torch import nn
from torch.nn import functional

from seas_mm.backends.twin import Twin, is_learning
from seas_mm.models.backbones.convnext import PatchConv


class PatchesAsLinear(Twin, PatchConv):
    route = "patches"
    plain = PatchConv
    only_for_training = True

    @classmethod
    def candidates(cls, model):
        return [
            m
            for m in model.modules()
            if isinstance(m, nn.Conv2d) and m.kernel_size == m.stride == (2, 2)
        ]

    def takes(self, x):
        return is_learning(x)

    def examples(self):
        return [(torch.randn(2, self.in_channels, 5, 4, requires_grad=True),)]

    def fast(self, x):
        side = self.stride[0]
        count, channels = x.shape[:2]
        down, across = x.shape[2] // side, x.shape[3] // side
        whole = x.permute(0, 2, 3, 1)[:, : down * side, : across * side]
        patches = whole.reshape(count, down, side, across, side * channels).transpose(2, 3)
        weight = self.weight.permute(0, 2, 3, 1).flatten(1)
        return functional.conv2d(
            patches.flatten(3).permute(0, 3, 1, 2), weight[:, :, None, None], self.bias
        )
