"""Each twin against its plain layer."""

from copy import deepcopy

import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from torch import nn

from seas_mm.backends.cpu import TWINS, convnext_block
from seas_mm.backends.cpu.convnext_block import FusedBlock
from seas_mm.backends.cpu.depthwise import DepthwiseTwin
from seas_mm.backends.cpu.linear import LinearTwin
from seas_mm.backends.cpu.narrow_conv import NarrowConv
from seas_mm.backends.cpu.roi_align import WeightedRowsRoIAlign
from seas_mm.backends.swapping import use_twins
from seas_mm.backends.vetting import forward_digest
from seas_mm.compat import cpu
from seas_mm.models import SceneRoIAlign
from seas_mm.models.backbones.convnext import PatchConv
from tests.builders import batch, losses_of, tiny_convnext, with_twins

needs_fusing = pytest.mark.skipif(not cpu.can_fuse(torch.float32), reason="no oneDNN for this CPU")


def assert_agree(twin, plain, x, *others, **tolerance):
    """Compare the twin's own route with the plain layer: output and gradients."""
    fast = deepcopy(plain)
    twin.take_over(fast)
    results = []
    for layer, forward in ((fast, fast.fast), (plain, plain)):
        torch.manual_seed(1)
        y = forward(x, *others)
        weights = torch.linspace(-9, 9, y.numel(), dtype=y.dtype).view(y.shape).sin()
        inputs = [x, *layer.parameters()]
        gradients = torch.autograd.grad(y, inputs, weights) if y.requires_grad else ()
        results.append((y, gradients))
    torch.testing.assert_close(*results, **tolerance)


def maps(*shape):
    x = torch.randn(shape, dtype=torch.float64)
    return x.contiguous(memory_format=torch.channels_last).requires_grad_()


def test_every_twin_was_written_for_the_present_plain_code():
    for twin in TWINS:
        now = {kind: forward_digest(kind) for kind in twin.mirrors}
        assert twin.mirrors == now, f"bring {twin.__name__} in line, then its digests in `mirrors`"


@given(st.integers(0, 10_000), st.integers(0, 6), st.integers(1, 3))
@settings(max_examples=30)
def test_roi_align(seed, count, sampling_ratio):
    torch.manual_seed(seed)
    corners = (torch.rand(count, 2, 2, dtype=torch.float64) * 220 - 40).sort(1).values.flatten(1)
    rois = torch.cat([torch.randint(2, (count, 1)), corners], dim=1)
    plain = SceneRoIAlign((4, 3), sampling_ratio=sampling_ratio)
    assert_agree(WeightedRowsRoIAlign, plain, maps(2, 3, 7, 9), rois)


@given(st.integers(1, 3), st.integers(1, 9), st.integers(1, 9))
@settings(max_examples=30)
def test_depthwise(count, height, width):
    torch.manual_seed(0)
    plain = nn.Conv2d(5, 5, 7, padding=3, groups=5).double()
    assert_agree(DepthwiseTwin, plain, maps(count, 5, height, width))


def test_narrow_convolutions_are_exact_under_autocast():
    plain, x = PatchConv(3, 5, 2, 2), torch.randn(2, 3, 6, 7, requires_grad=True)
    assert_agree(NarrowConv, plain, x)
    exact = plain(x)
    NarrowConv.take_over(plain)
    with torch.autocast("cpu", torch.bfloat16):
        assert torch.equal(plain(x), exact)


@needs_fusing
@given(st.integers(1, 40), st.integers(1, 40), st.integers(1, 9), st.booleans(), st.booleans())
@settings(max_examples=30)
def test_linear(inputs, outputs, rows, bias, strided):
    torch.manual_seed(0)
    x = torch.randn(inputs, 2, rows).permute(1, 2, 0) if strided else torch.randn(rows, inputs)
    assert_agree(LinearTwin, nn.Linear(inputs, outputs, bias), x.requires_grad_())


@needs_fusing
@pytest.mark.parametrize("lags", [False, True])
def test_linear_layers_leave_mkl_only_where_it_lags(lags, monkeypatch):
    monkeypatch.setattr(cpu, "mkl_lags", lambda: lags)
    plain = nn.Sequential(nn.Linear(8, 128), nn.Linear(128, 128), nn.ReLU(inplace=True))
    plain[0].requires_grad_(False)
    model, x = deepcopy(plain), torch.randn(2, 128, 8)
    assert use_twins(model, training=True, warn=pytest.fail) == ["linear"] * lags
    for side in (model, plain):
        side(x).mean().backward()
    torch.testing.assert_close(model[1].weight.grad, plain[1].weight.grad)
    with torch.autocast("cpu", torch.bfloat16):
        assert torch.equal(model(x), plain(x))


@needs_fusing
@pytest.mark.parametrize("avx512", [False, True])
@pytest.mark.parametrize("at_once", [128, 5000, 1 << 22])
@torch.no_grad()
def test_the_fused_block_on_every_route_and_after_its_weights_change(avx512, at_once, monkeypatch):
    monkeypatch.setattr(cpu, "has_avx512", lambda: avx512)
    monkeypatch.setattr(convnext_block, "_HIDDEN_AT_ONCE", at_once)
    block = tiny_convnext().reid_head.conv5.blocks[-1].eval()
    FusedBlock.take_over(block)
    for layout in (torch.channels_last, torch.contiguous_format):
        x = torch.randn(7, 32, 5, 3).contiguous(memory_format=layout)
        given = x.clone()
        for pool in (False, True):
            torch.testing.assert_close(block(x, pool), block.plain.forward(block, x, pool))
            assert torch.equal(block(x, pool), block(x, pool)) and torch.equal(x, given)
            block.pointwise_conv1.weight.data.neg_()


@needs_fusing
@pytest.mark.parametrize("pool", [False, True])
def test_the_fused_block_leaves_gradients_to_the_plain_one(pool, monkeypatch):
    monkeypatch.setattr(convnext_block, "_HIDDEN_AT_ONCE", 5000)
    block, x = tiny_convnext().reid_head.conv5.blocks[-1].eval(), torch.randn(7, 32, 5, 3)
    with torch.no_grad():
        assert_agree(FusedBlock, block, x, pool)
    FusedBlock.take_over(block)
    assert block(x, pool).requires_grad
    assert block.requires_grad_(False).takes(x)
    assert not block.train().takes(x)  # it has a drop path


def test_pooling_before_the_last_layer_is_pooling_after_it():
    stage, x = tiny_convnext().detection_head.conv5.eval(), torch.randn(7, 16, 10, 6)
    torch.testing.assert_close(stage.pooled(x), stage(x).mean((2, 3)))


def test_a_whole_step_is_that_of_the_plain_model():
    plain, results = tiny_convnext(), []
    for model in (with_twins(plain), plain):
        torch.manual_seed(1)
        total, losses = model.parse_losses(losses_of(model, batch([0, 1], [2, -1])))
        total.backward()
        gradients = [weight.grad.flatten() for weight in model.parameters() if weight.requires_grad]
        results.append((dict(losses), torch.cat(gradients)))
    (our_losses, ours), (losses, gradient) = results
    torch.testing.assert_close(our_losses, losses, atol=1e-4, rtol=1e-4)
    assert (ours - gradient).norm() < 1e-3 * gradient.norm()
