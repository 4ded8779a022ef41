import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from torch.nn import functional
from torchvision.ops import roi_align

from seas_mm.models import BNRLoss, BOIMLoss, OIMMemory, SceneRoIAlign
from seas_mm.models.backbones import convnext
from seas_mm.models.layers import linear
from seas_mm.models.layers.depthwise import depthwise
from tests.builders import NARROW_CONVNEXT, tiny_model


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


@given(st.lists(st.lists(st.integers(-1, 3), max_size=9), max_size=4))
def test_the_memory_follows_a_plain_loop(steps):
    torch.manual_seed(0)
    memory = OIMMemory(5, num_identities=4, queue_size=3)
    table, queue, position = torch.zeros(4, 5), torch.zeros(3, 5), 0
    for identities in steps:
        vectors = functional.normalize(torch.randn(len(identities), 5))
        memory.propose(vectors, torch.tensor(identities, dtype=torch.long))
        memory.commit()
        for vector, row in zip(vectors, identities, strict=True):
            if row >= 0:
                table[row] = functional.normalize(table[row] + vector, dim=0)
            else:
                queue[position], position = vector, (position + 1) % 3
    torch.testing.assert_close((memory.table, memory.queue), (table, queue))
    assert memory.position == position


def test_table_negatives_reach_rows_outside_the_batch():
    memory = OIMMemory(2, num_identities=2, queue_size=0)
    memory.table[:] = torch.tensor([1.0, 0.0])
    vectors, rows = torch.tensor([[1.0, 0.0]]), torch.tensor([0])
    within, whole = (
        BOIMLoss(0.35, table_negatives=on)(vectors, rows, memory) for on in (False, True)
    )
    assert float(whole - within) == pytest.approx(0.35, abs=1e-5)


def test_bnr_without_focus_or_norm_is_cross_entropy():
    embeddings, is_person = torch.randn(6, 4), torch.arange(6) < 3
    plain = functional.binary_cross_entropy_with_logits(embeddings.norm(dim=1), is_person.float())
    torch.testing.assert_close(BNRLoss("none", gamma=0)(embeddings, is_person), plain)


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
    monkeypatch.setattr(convnext, "_HIDDEN_AT_ONCE", 5000)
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
