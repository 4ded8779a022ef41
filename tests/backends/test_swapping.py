"""When a twin stands in, and when the layer runs as it is written."""

import functools
import pickle
import shutil
import sys
from copy import deepcopy
from pathlib import Path

import pytest
import torch
from torch import nn

import seas_mm
from seas_mm import InputError
from seas_mm.backends.acceleration import accelerate
from seas_mm.backends.cpu.convnext_block import FusedBlock
from seas_mm.backends.cpu.roi_align import WeightedRowsRoIAlign
from seas_mm.backends.swapping import use_twins
from seas_mm.backends.twin import Twin
from seas_mm.compat.cpu import can_fuse
from seas_mm.configs import find_config
from seas_mm.models import SceneRoIAlign
from seas_mm.models.backbones.convnext_block import ConvNeXtBlock
from seas_mm.models.roi_heads import roi_align
from tests.builders import TINY, run, tiny_convnext, tiny_runner, with_twins


@pytest.fixture
def block():
    """A frozen block, whose twin would skip both linear layers and the activation."""
    if not can_fuse(torch.float32):
        pytest.skip("no fused layers on this CPU or torch")
    block = tiny_convnext().reid_head.conv5.blocks[0].eval().requires_grad_(False)
    nn.init.zeros_(block.pointwise_conv2.bias)
    return block


@pytest.fixture
def features():
    return torch.randn(3, 32, 6, 4)


def swap(model):
    """Return the routes in use, and what the log was told."""
    told = []
    return use_twins(model, training=True, warn=told.append), "\n".join(told)


def twins_in(model):
    return [layer for layer in model.modules() if isinstance(layer, Twin)]


def test_a_model_is_built_plain_and_a_swap_disturbs_nothing():
    model = tiny_convnext()
    weights, state = list(model.parameters()), deepcopy(model.state_dict())
    stream = torch.get_rng_state()
    assert not twins_in(model)
    routes, told = swap(model)
    assert {"roi_align", "depthwise"} <= set(routes) and not told
    assert torch.equal(torch.get_rng_state(), stream)
    assert list(model.state_dict()) == list(state)
    torch.testing.assert_close(model.state_dict(), state, atol=0, rtol=0)
    assert all(new is old for new, old in zip(model.parameters(), weights, strict=True))
    assert all(weight.grad is None for weight in weights)
    assert all(layer.training for layer in model.modules())
    assert swap(model) == (routes, "")


def test_a_twin_takes_the_calls_that_suit_it(block, features, monkeypatch):
    swap(block)
    monkeypatch.setattr(FusedBlock, "fast", lambda self, x: "fast")
    assert block(features) == "fast"
    assert block(features.clone().requires_grad_()).shape == features.shape
    assert block.to("meta")(features.to("meta")).shape == features.shape


@pytest.mark.filterwarnings("error:.*runs as written")
@pytest.mark.parametrize("copy", [deepcopy, lambda model: pickle.loads(pickle.dumps(model))])
def test_a_copy_keeps_its_twins_and_runs_on_its_own_weights(copy):
    plain, images = tiny_convnext().eval(), torch.randn(1, 3, 64, 64)
    original = with_twins(plain)
    copied = copy(original)
    assert list(map(type, copied.modules())) == list(map(type, original.modules()))
    for weight in original.parameters():
        weight.data.zero_()
    boxes = [torch.tensor([[4.0, 4, 40, 60]])]
    for learning in (True, False):
        with torch.set_grad_enabled(learning):
            ours, wanted = (m.reid_head(m.extract_feat(images), boxes) for m in (copied, plain))
        torch.testing.assert_close(ours, wanted, atol=1e-4, rtol=1e-4)


def test_a_subclass_is_left_alone():
    class Mine(SceneRoIAlign):
        pass

    mine = Mine((4, 3))
    assert swap(mine) == ([], "") and type(mine) is Mine


def test_a_subclassed_block_is_left_alone_with_its_children():
    class Mine(ConvNeXtBlock):
        pass

    mine = Mine(tiny_convnext().reid_head.conv5.blocks[0])
    assert swap(mine) == ([], "")


class Silent(nn.GELU):
    def forward(self, x):
        return x * 0


def replace_child(block, patch):
    block.act = Silent()


def hook_child(block, patch):
    block.act.register_forward_hook(lambda layer, inputs, output: output * 0)


def patch_instance(block, patch):
    block.act.forward = torch.zeros_like


def patch_childs_class(block, patch):
    patch.setattr(nn.GELU, "forward", Silent.forward)


def patch_class(block, patch):
    patch.setattr(ConvNeXtBlock, "forward", functools.wraps(ConvNeXtBlock.forward)(lambda _, x: x))


# Each of these makes the block pass its input through.
CHANGES = [replace_child, hook_child, patch_instance, patch_childs_class, patch_class]


@pytest.mark.parametrize("change", CHANGES)
def test_a_change_before_the_start_runs(change, block, features, monkeypatch):
    change(block, monkeypatch)
    routes, told = swap(block)
    assert "fused_mlp" not in routes and "ConvNeXtBlock runs as written" in told
    assert torch.equal(block(features), features)


@pytest.mark.parametrize("change", CHANGES)
def test_a_change_after_the_start_runs(change, block, features, monkeypatch):
    assert "fused_mlp" in swap(block)[0]
    assert not torch.equal(block(features), features)
    change(block, monkeypatch)
    with pytest.warns(UserWarning, match="changed after the start"):
        assert torch.equal(block(features), features)


def test_a_hook_on_every_module_sees_the_children(block, features):
    swap(block)
    seen = set()
    hook = nn.modules.module.register_module_forward_hook(lambda m, *_: seen.add(type(m)))
    with hook, pytest.warns(UserWarning, match="hooked"):
        block(features)
    assert nn.GELU in seen


@pytest.mark.parametrize(
    "helper", [lambda x: x * 1.001, lambda x: x.detach() + 0 * x], ids=["output", "gradient"]
)
def test_the_probe_notices_a_changed_helper(helper, monkeypatch):
    layer = SceneRoIAlign((4, 3))
    monkeypatch.setattr(roi_align, "widen", helper)
    assert "disagree on a small probe" in swap(layer)[1]
    assert type(layer) is SceneRoIAlign


def test_a_twin_that_fails_its_probe_is_not_used(monkeypatch):
    monkeypatch.setattr(WeightedRowsRoIAlign, "fast", lambda *_: 1 / 0)
    routes, told = swap(SceneRoIAlign((4, 3)))
    assert not routes and "ZeroDivisionError" in told


@pytest.mark.skipif(not can_fuse(torch.float32), reason="no fused layers on this CPU or torch")
def test_the_probe_notices_changed_settings_behind_a_tiny_layer_scale():
    stage = tiny_convnext().reid_head.conv5
    usual, changed = stage.blocks
    nn.init.constant_(changed.gamma, 1e-6)
    changed.act.approximate = "tanh"
    changed.depthwise_conv.dilation, changed.depthwise_conv.padding = (2, 2), (6, 6)
    assert "disagree on a small probe" in swap(stage)[1]
    assert isinstance(usual, Twin) and type(changed) is ConvNeXtBlock
    assert type(changed.depthwise_conv) is nn.Conv2d


def test_an_edit_of_the_source_runs_even_if_it_changes_no_number(small_data, tmp_path):
    package = Path(seas_mm.__file__).parent
    shutil.copytree(package, tmp_path / "seas_mm", ignore=shutil.ignore_patterns("__pycache__"))
    edits = {
        "roi_heads/roi_align.py": ("maps = widen(scene_maps)", "RoIAlign", "scene_maps"),
        "necks/embeddings.py": ("grid = strip.shape[1:3]", "the strip", "strip"),
    }
    for name, (line, label, tensor) in edits.items():
        source = tmp_path / "seas_mm/models" / name
        edit = f"{line}; print('{label} learns:', {tensor}.requires_grad)"
        source.write_text(source.read_text().replace(line, edit))
    train = "train", find_config(TINY), "--data-root", small_data
    options = "--cfg-options", "train_cfg.max_epochs=1"
    printed = run(sys.executable, "-m", "seas_mm", *train, *options, cwd=tmp_path)
    assert "RoIAlign learns: True" in printed and "the strip learns: True" in printed
    assert "SceneRoIAlign.forward is not the code that the twin was written for" in printed


def test_the_switch_leaves_out_some_twins_or_all(monkeypatch):
    monkeypatch.setenv("SEAS_PLAIN", "depthwise")
    routes, _ = swap(tiny_convnext())
    assert "roi_align" in routes and "depthwise" not in routes
    monkeypatch.setenv("SEAS_PLAIN", "1")
    model = tiny_convnext()
    accelerate(model, "auto")
    assert swap(model) == ([], "")
    monkeypatch.setenv("SEAS_PLAIN", "depth")
    with pytest.raises(InputError, match=r"SEAS_PLAIN is 'depth'.*depthwise"):
        swap(model)


def test_inference_gets_its_twins_in_any_mode():
    with torch.inference_mode(), torch.autocast("cpu", torch.bfloat16):
        model = tiny_convnext().eval()
        accelerate(model, "fp32")
    routes = {twin.route for twin in twins_in(model)}
    assert "roi_align" in routes and "depthwise" not in routes
    assert ("fused_mlp" in routes) == can_fuse(torch.float32)


def test_the_runner_swaps_when_it_starts(small_data, tmp_path):
    runner = tiny_runner(small_data, tmp_path)
    assert not twins_in(runner.model)
    runner.train()
    assert {twin.route for twin in twins_in(runner.model)} == {"roi_align"}
    runner = tiny_runner(small_data, tmp_path, {"load_from": str(tmp_path / "epoch_1.pth")})
    runner.test()
    assert {twin.route for twin in twins_in(runner.model)} == {"roi_align"}
