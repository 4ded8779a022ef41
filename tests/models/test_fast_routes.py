"""Every fast route against the plain one."""

import sys
from copy import deepcopy

import pytest
import torch
from hypothesis import example, given, settings
from hypothesis import strategies as st
from torch.nn import functional
from torchvision.ops import roi_align

from seas_mm import InputError
from seas_mm.backends import acceleration
from seas_mm.compat.cpu import can_fuse
from seas_mm.models import MultiGranularityEmbedding, SceneRoIAlign
from seas_mm.models.backbones import convnext_block
from seas_mm.models.layers import linear
from seas_mm.models.layers.depthwise import depthwise
from seas_mm.models.layers.int8 import Int8Linear, has_int8
from seas_mm.models.necks import embeddings
from tests.builders import NARROW_CONVNEXT, batch, run, tiny_model

needs_int8 = pytest.mark.skipif(not has_int8(), reason="no int8 on this CPU or torch")


def with_gradients(output, inputs):
    weights = torch.linspace(-1, 1, output.numel(), dtype=output.dtype).view(output.shape)
    return output, torch.autograd.grad(output, inputs, weights.sin())


def convnext(last_width):
    arch = dict(depths=[1, 1, 2, 2], channels=[8, 8, 16, last_width])
    model = tiny_model({"model.backbone": NARROW_CONVNEXT | dict(arch=arch)}).eval()
    for name, weight in model.named_parameters():
        if name.endswith("gamma"):
            torch.nn.init.normal_(weight)
    return model


@given(st.integers(0, 10_000))
@settings(max_examples=30)
def test_roi_align_is_torchvisions(seed):
    torch.manual_seed(seed)
    maps = torch.randn(2, 3, 7, 9, dtype=torch.float64, requires_grad=True)
    corners = (torch.rand(6, 2, 2, dtype=torch.float64) * 220 - 40).sort(1).values.flatten(1)
    rois = torch.cat([torch.randint(2, (6, 1)), corners], dim=1)
    ours, theirs = SceneRoIAlign((4, 3))(maps, rois), roi_align(maps, rois, (4, 3), 1 / 16, 2)
    torch.testing.assert_close(ours, theirs)
    weights = torch.randn_like(ours)
    torch.testing.assert_close(*(torch.autograd.grad(x, maps, weights) for x in (ours, theirs)))


@given(st.integers(1, 3), st.integers(1, 9), st.integers(1, 9))
@settings(max_examples=30)
def test_the_depthwise_gradient_is_torchs(count, height, width):
    torch.manual_seed(0)
    layer = torch.nn.Conv2d(5, 5, 7, padding=3, groups=5)
    x, weights = torch.randn(2, count, height, width, 5).permute(0, 1, 4, 2, 3).unbind()
    inputs = [x.requires_grad_(), *layer.parameters()]
    ours, theirs = (
        torch.autograd.grad(y, inputs, weights) for y in (depthwise(layer, x), layer(x))
    )
    torch.testing.assert_close(ours, theirs, atol=1e-4, rtol=0)


@pytest.mark.parametrize("on_amd", [False, True])
def test_every_route_through_a_convnext_stage_agrees(on_amd, monkeypatch):
    monkeypatch.setattr(linear, "prefers_onednn", lambda: on_amd)
    monkeypatch.setattr(convnext_block, "_HIDDEN_AT_ONCE", 5000)
    monkeypatch.setattr(convnext_block, "MIN_BF16_WIDTH", 0)
    stage = tiny_model({"model.backbone": NARROW_CONVNEXT}).detection_head.conv5.eval()
    for block in stage.blocks:
        torch.nn.init.normal_(block.gamma)
    x = torch.randn(7, 16, 10, 6)
    learning, pooled = stage(x), stage.pooled(x)
    torch.testing.assert_close(pooled, learning.mean((2, 3)))
    with torch.no_grad():
        torch.testing.assert_close((stage(x), stage.pooled(x)), (learning, pooled))
        with torch.autocast("cpu", torch.bfloat16):
            torch.testing.assert_close(stage(x), learning, atol=0.1, rtol=0)


@example(0, 4, 4)
@given(st.integers(1, 3), st.integers(2, 9), st.integers(2, 9))
@settings(max_examples=20)
def test_a_patch_convolution_trains_as_torchs(count, height, width):
    torch.manual_seed(0)
    layer = linear.PatchConv(3, 5, 2, 2).double()
    x = torch.randn(count, 3, height, width, dtype=torch.float64, requires_grad=True)
    outputs = layer(x), functional.conv2d(x, layer.weight, layer.bias, 2)
    torch.testing.assert_close(*(with_gradients(y, [x, *layer.parameters()]) for y in outputs))


@example(0, 6, 3)
@given(st.integers(1, 4), st.integers(3, 13), st.integers(1, 9))
@settings(max_examples=20)
def test_strips_train_together_as_they_do_alone(count, height, width):
    torch.manual_seed(0)
    embed = MultiGranularityEmbedding(32, 20, drop_path=0.3).double()
    x = torch.randn(count, 32, height, width, dtype=torch.float64, requires_grad=True)
    results = []
    for together in (True, False):
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(embeddings, "learns_on_cpu", lambda _, answer=together: answer)
            torch.manual_seed(1)
            results.append(with_gradients(embed(x), [x, *embed.parameters()]))
    torch.testing.assert_close(*results)


@pytest.mark.skipif(not can_fuse(torch.bfloat16), reason="no fused bfloat16 on this CPU or torch")
@torch.no_grad()
def test_bfloat16_rounds_only_wide_layers_and_never_the_proposals():
    model, images = convnext(256), torch.randn(1, 3, 96, 160)
    scenes = batch([0])["data_samples"]

    def stages():
        scene_maps = model.extract_feat(images)
        return model.propose(scene_maps, scenes)[0], model.detection_head.conv5(scene_maps)

    proposals, wide = stages()
    with torch.autocast("cpu", torch.bfloat16):
        same_proposals, rounded = stages()
    assert torch.equal(same_proposals, proposals)
    assert 1e-4 < (rounded - wide).norm() / wide.norm() < 0.02


@needs_int8
@given(st.integers(1, 40), st.integers(16, 100), st.integers(0, 1000))
@settings(max_examples=20)
def test_int8_keeps_each_row_close_whatever_the_other_rows_hold(count, width, seed):
    torch.manual_seed(seed)
    weight, bias = torch.randn(24, width), torch.zeros(24)
    weight[0] = 0
    x = torch.randn(count, width) * torch.logspace(-3, 3, count)[:, None]
    layer, exact = Int8Linear(weight, bias), x @ weight.T
    assert ((layer(x) - exact).norm(dim=1) < 0.03 * exact.norm(dim=1)).all()
    torch.testing.assert_close(layer(x[:1]), layer(x)[:1])
    torch.testing.assert_close(Int8Linear(weight, bias + 2)(x[:1] * 0), torch.full((1, 24), 2.0))


@needs_int8
@torch.no_grad()
def test_int8_changes_the_arithmetic_but_not_the_weights():
    exact, x = convnext(320), torch.randn(5, 16, 10, 6)
    fast = deepcopy(exact)
    acceleration.accelerate(fast, "int8")
    torch.testing.assert_close(fast.state_dict(), exact.state_dict(), atol=0, rtol=0)
    for part in (lambda m: m.reid_head.conv5(x), lambda m: m.detection_head.conv5.pooled(x)):
        assert 1e-4 < (part(fast) - part(exact)).norm() / part(exact).norm() < 0.03


def test_int8_is_refused_where_it_would_do_nothing_or_be_wrong(monkeypatch):
    with pytest.raises(InputError, match="this model has none"):
        acceleration.accelerate(tiny_model(), "int8")
    monkeypatch.setattr(acceleration, "has_int8", lambda: False)
    with pytest.raises(InputError, match="VNNI"):
        acceleration.accelerate(convnext(320), "int8")


@needs_int8
def test_a_cpu_whose_int8_sums_overflow_is_noticed():
    probe = "from seas_mm.models.layers.int8 import has_int8; assert not has_int8()"
    run(sys.executable, "-c", probe, ONEDNN_MAX_CPU_ISA="AVX2")
