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
from seas_mm.backends.cpu.strips import StripsTogether
from seas_mm.backends.swapping import use_twins
from seas_mm.backends.twin import Twin
from seas_mm.compat.cpu import can_fuse
from seas_mm.configs import find_config
from seas_mm.models import MultiGranularityEmbedding
from seas_mm.models.backbones.convnext_block import ConvNeXtBlock
from seas_mm.models.necks import embeddings
from seas_mm.models.necks.embeddings import StripEncoder
from tests.builders import TINY, run, tiny_convnext, tiny_runner, with_twins


@pytest.fixture
def embed():
    torch.manual_seed(0)
    return MultiGranularityEmbedding(32, 20, drop_path=0.0)


@pytest.fixture
def features():
    return torch.randn(3, 32, 6, 4, requires_grad=True)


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
    assert {"roi_align", "strips"} <= set(routes) and not told
    assert torch.equal(torch.get_rng_state(), stream)
    assert list(model.state_dict()) == list(state)
    torch.testing.assert_close(model.state_dict(), state, atol=0, rtol=0)
    assert all(new is old for new, old in zip(model.parameters(), weights, strict=True))
    assert all(weight.grad is None for weight in weights)
    assert all(layer.training for layer in model.modules())
    assert swap(model) == (routes, "")


def test_a_twin_takes_the_calls_that_suit_it(embed, features, monkeypatch):
    swap(embed)
    monkeypatch.setattr(StripsTogether, "fast", lambda self, x: "fast")
    assert embed(features) == "fast"
    assert embed(features.detach()).shape == (3, 20)
    assert embed.to("meta")(features.to("meta")).shape == (3, 20)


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
    class Mine(MultiGranularityEmbedding):
        pass

    mine = Mine(32, 20)
    assert swap(mine) == ([], "") and type(mine) is Mine


def test_a_subclassed_block_is_left_alone_with_its_children():
    class Mine(ConvNeXtBlock):
        pass

    mine = Mine(tiny_convnext().reid_head.conv5.blocks[0])
    assert swap(mine) == ([], "")


class Silent(StripEncoder):
    def forward(self, strip):
        return super().forward(strip) * 0


def replace_child(embed, patch):
    embed.branches[0][0] = Silent(32, 7, 0.0)


def hook_child(embed, patch):
    embed.branches[0][0].register_forward_hook(lambda layer, inputs, output: output * 0)


def patch_instance(embed, patch):
    embed.branches[0][0].forward = lambda strip: torch.zeros(3, 7)


def patch_class(embed, patch):
    forward = StripEncoder.forward
    patch.setattr(StripEncoder, "forward", functools.wraps(forward)(lambda *a: forward(*a) * 0))


CHANGES = [replace_child, hook_child, patch_instance, patch_class]


@pytest.mark.parametrize("change", CHANGES)
def test_a_change_before_the_start_runs(change, embed, features, monkeypatch):
    change(embed, monkeypatch)
    routes, told = swap(embed)
    assert not routes and "MultiGranularityEmbedding runs as written" in told
    assert not embed(features)[:, :7].any()


@pytest.mark.parametrize("change", CHANGES)
def test_a_change_after_the_start_runs(change, embed, features, monkeypatch):
    assert swap(embed)[0] == ["strips"]
    change(embed, monkeypatch)
    with pytest.warns(UserWarning, match="changed after the start"):
        assert not embed(features)[:, :7].any()


def test_a_hook_on_every_module_sees_the_children(embed, features):
    swap(embed)
    seen = set()
    hook = nn.modules.module.register_module_forward_hook(lambda m, *_: seen.add(type(m)))
    with hook, pytest.warns(UserWarning, match="hooked"):
        embed(features)
    assert StripEncoder in seen


def test_the_probe_notices_a_changed_helper_and_a_changed_gradient(embed, monkeypatch):
    for helper in (torch.amin, lambda x, dim: x.amax(dim).detach() + 0 * x.sum(dim)):
        monkeypatch.setattr(embeddings, "_maximum", helper)
        assert "disagree on a small probe" in swap(embed)[1]
        assert not twins_in(embed)


@pytest.mark.skipif(not can_fuse(torch.float32), reason="no fused layers on this CPU or torch")
def test_the_probe_notices_one_changed_setting_behind_a_tiny_layer_scale():
    stage = tiny_convnext().reid_head.conv5
    usual, changed = stage.blocks
    nn.init.constant_(changed.gamma, 1e-6)
    changed.norm.eps, changed.act.approximate = 0.5, "tanh"
    changed.depthwise_conv.dilation, changed.depthwise_conv.padding = (2, 2), (6, 6)
    assert "disagree on a small probe" in swap(stage)[1]
    assert isinstance(usual, Twin) and type(changed) is ConvNeXtBlock
    assert type(changed.depthwise_conv) is nn.Conv2d


def test_an_edit_of_the_source_runs_even_if_it_changes_no_number(small_data, tmp_path):
    package = Path(seas_mm.__file__).parent
    shutil.copytree(package, tmp_path / "seas_mm", ignore=shutil.ignore_patterns("__pycache__"))
    source = tmp_path / "seas_mm/models/necks/embeddings.py"
    line = "        grid = strip.shape[1:3]\n"
    edit = "        print('my edit learns:', strip.requires_grad)\n"
    source.write_text(source.read_text().replace(line, edit + line))
    train = "train", find_config(TINY), "--data-root", small_data
    options = "--cfg-options", "train_cfg.max_epochs=1"
    printed = run(sys.executable, "-m", "seas_mm", *train, *options, cwd=tmp_path)
    assert "my edit learns: True" in printed
    assert "StripEncoder.forward is not the code that the twin was written for" in printed


def test_the_switch_leaves_out_some_twins_or_all(monkeypatch):
    monkeypatch.setenv("SEAS_PLAIN", "strips")
    routes, _ = swap(tiny_convnext())
    assert "roi_align" in routes and "strips" not in routes
    monkeypatch.setenv("SEAS_PLAIN", "1")
    model = tiny_convnext()
    accelerate(model, "auto")
    assert swap(model) == ([], "")
    monkeypatch.setenv("SEAS_PLAIN", "stripes")
    with pytest.raises(InputError, match=r"SEAS_PLAIN is 'stripes'.*strips"):
        swap(model)


def test_inference_gets_its_twins_in_any_mode():
    with torch.inference_mode(), torch.autocast("cpu", torch.bfloat16):
        model = tiny_convnext().eval()
        accelerate(model, "fp32")
    routes = {twin.route for twin in twins_in(model)}
    assert "roi_align" in routes and "strips" not in routes
    assert ("fused_mlp" in routes) == can_fuse(torch.float32)


def test_the_runner_swaps_when_it_starts(small_data, tmp_path):
    runner = tiny_runner(small_data, tmp_path)
    assert not twins_in(runner.model)
    runner.train()
    assert {twin.route for twin in twins_in(runner.model)} == {"roi_align", "strips"}
    runner = tiny_runner(small_data, tmp_path, {"load_from": str(tmp_path / "epoch_1.pth")})
    runner.test()
    assert {twin.route for twin in twins_in(runner.model)} == {"roi_align"}
