"""Compare float32 gradients of narrow networks with float64's, which oneDNN does not compute."""

from copy import deepcopy

import torch
from torch import nn
from torchvision.models.regnet import BlockParams, RegNet

from seas_mm.models import SceneBackbone, Stage
from tests.builders import batch, losses_of, tiny_model


class OwnConv(nn.Conv2d):
    def forward(self, x):
        return super().forward(x - x.mean((2, 3), keepdim=True))


def check(backbone, images):
    gradients = []
    for dtype in (torch.float32, torch.float64):
        copy = deepcopy(backbone).to(dtype)
        copy(images.to(dtype)).sin().sum().backward()
        reached = [weight.grad for weight in copy.parameters() if weight.grad is not None]
        gradients.append(torch.cat([gradient.flatten().double() for gradient in reached]))
    assert (gradients[0] - gradients[1]).norm() < 1e-3 * gradients[1].norm()


def check_widths():
    for width in (*range(1, 18), 63, 64, 65):
        for kind, stride in ((nn.Conv2d, 2), (nn.Conv2d, 3), (nn.Conv2d, (1, 2)), (OwnConv, 2)):
            layer = kind(width, 16, 1, stride)
            stages = [Stage([layer]), Stage([]), Stage([]), Stage([])]
            backbone = SceneBackbone(nn.Identity(), stages, (16, 16), frozen_stages=-1)
            images = torch.randn(2, width, 24, 42)
            torch.testing.assert_close(backbone(images), layer.forward(images))
            check(backbone, images)


def check_a_users_backbone():
    network = RegNet(
        BlockParams([1] * 4, [4, 6, 12, 16], [2] * 4, [1.0] * 4, [2] * 4), stem_width=4
    )
    stages = [Stage(stage) for stage in network.trunk_output]
    backbone = SceneBackbone(network.stem, stages, (12, 16), frozen_stages=-1)
    check(backbone.eval(), torch.randn(2, 3, 96, 160))


def check_whole_models():
    for width in (1, 4, 12):
        model = tiny_model({"model.backbone.width": width})
        model.parse_losses(losses_of(model, batch([0, 1], [-1])))[0].backward()
        assert all(weight.grad.isfinite().all() for weight in model.parameters())


if __name__ == "__main__":
    torch.manual_seed(0)
    check_widths()
    check_a_users_backbone()
    check_whole_models()
    print("sound")
