import sys
from copy import deepcopy

import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from seas_mm import InputError
from seas_mm.backends import acceleration
from seas_mm.backends.cpu.convnext_block import blocks_of
from seas_mm.backends.int8 import Int8Linear, has_int8
from seas_mm.compat.cpu import can_fuse
from tests.builders import batch, run, tiny_convnext, tiny_model


def int8_runs():
    try:
        Int8Linear(torch.ones(16, 16), torch.ones(16))(torch.ones(1, 16))
    except (AttributeError, RuntimeError):
        return False
    return can_fuse(torch.float32)


needs_fusing = pytest.mark.skipif(not can_fuse(torch.float32), reason="no oneDNN for this CPU")
needs_int8_ops = pytest.mark.skipif(not int8_runs(), reason="no int8 ops in this torch")


@torch.no_grad()
def spare_the_sums(weight):
    """Without VNNI, neighbouring products overflow when added, so there every other one is 0."""
    if not has_int8():
        weight[:, ::2] = 0


@needs_fusing
@torch.no_grad()
def test_bfloat16_rounds_only_wide_layers_and_never_the_proposals():
    model, images = tiny_convnext(256).eval(), torch.randn(1, 3, 96, 160)
    acceleration.accelerate(model, "bf16")
    scenes = batch([0])["data_samples"]

    def stages():
        scene_maps = model.extract_feat(images)
        return model.propose(scene_maps, scenes)[0], model.detection_head.conv5(scene_maps)

    proposals, wide = stages()
    with torch.autocast("cpu", model.inference_dtype):
        same_proposals, rounded = stages()
    assert len(proposals) and torch.equal(same_proposals, proposals)
    assert 1e-4 < (rounded - wide).norm() / wide.norm() < 0.02


@needs_int8_ops
@given(st.integers(1, 40), st.integers(16, 100), st.integers(0, 1000))
@settings(max_examples=20)
def test_int8_keeps_each_row_close_whatever_the_other_rows_hold(count, width, seed):
    torch.manual_seed(seed)
    weight, bias = torch.randn(24, width), torch.zeros(24)
    weight[0] = 0
    spare_the_sums(weight)
    x = torch.randn(count, width) * torch.logspace(-3, 3, count)[:, None]
    layer, exact = Int8Linear(weight, bias), x @ weight.T
    assert ((layer(x) - exact).norm(dim=1) < 0.03 * exact.norm(dim=1)).all()
    torch.testing.assert_close(layer(x[:1]), layer(x)[:1])
    torch.testing.assert_close(Int8Linear(weight, bias + 2)(x[:1] * 0), torch.full((1, 24), 2.0))


@needs_int8_ops
@torch.no_grad()
def test_int8_changes_the_arithmetic_but_not_the_weights_and_can_be_copied(monkeypatch):
    monkeypatch.setattr(acceleration, "has_int8", lambda: True)
    exact, x = tiny_convnext(320).eval(), torch.randn(5, 16, 10, 6)
    for block in blocks_of(exact):
        spare_the_sums(block.pointwise_conv1.weight)
        spare_the_sums(block.pointwise_conv2.weight)
    fast = deepcopy(exact)
    acceleration.accelerate(fast, "int8")
    torch.testing.assert_close(fast.state_dict(), exact.state_dict(), atol=0, rtol=0)
    for part in (lambda m: m.reid_head.conv5(x), lambda m: m.detection_head.conv5.pooled(x)):
        assert 1e-4 < (part(fast) - part(exact)).norm() / part(exact).norm() < 0.03
        assert torch.equal(part(deepcopy(fast)), part(fast))


def test_int8_is_refused_where_it_would_do_nothing_or_be_wrong(monkeypatch):
    with pytest.raises(InputError, match="this model has none"):
        acceleration.accelerate(tiny_model(), "int8")
    monkeypatch.setattr(acceleration, "has_int8", lambda: False)
    with pytest.raises(InputError, match="VNNI"):
        acceleration.accelerate(tiny_convnext(320), "int8")
    monkeypatch.setattr(acceleration, "has_int8", lambda: True)
    monkeypatch.setenv("SEAS_PLAIN", "1")
    with pytest.raises(InputError, match="SEAS_PLAIN"):
        acceleration.accelerate(tiny_convnext(320), "int8")


def test_the_routes_follow_a_cap_on_onednn():
    probe = "from seas_mm.compat.cpu import *; print(has_bfloat16(), has_avx512(), mkl_lags())"
    assert "False False False" in run(sys.executable, "-c", probe, ONEDNN_MAX_CPU_ISA="AVX2")


@needs_int8_ops
def test_a_cpu_whose_int8_sums_overflow_is_noticed():
    probe = "from seas_mm.backends.int8 import has_int8; print(has_int8())"
    assert "False" in run(sys.executable, "-c", probe, ONEDNN_MAX_CPU_ISA="AVX2")
