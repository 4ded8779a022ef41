"""What a GPU would run, on a CPU: the plain layers, float16 with a loss scaler, and batches."""

import pytest
import torch
from mmengine.hooks import Hook

from benchmarks.half import WideSums
from benchmarks.waits import count_training_steps, counting_waits
from seas_mm.compat import torch_features
from seas_mm.compat.torch_features import HAS_CPU_FLOAT16, has_fused_optimizers
from seas_mm.configs import build_runner, load_config
from tests.builders import (
    NARROW_CONVNEXT,
    STRIPED,
    TINY,
    batch,
    losses_of,
    tiny_baseline,
    tiny_model,
)
from tests.engine.runs import SHORT

needs_float16 = pytest.mark.skipif(not HAS_CPU_FLOAT16, reason="this torch has none on a CPU")
NO_VALIDATION = dict.fromkeys(["val_cfg", "val_dataloader", "val_evaluator"])
HALF = {"model.backbone": NARROW_CONVNEXT, "optim_wrapper.emulate": HAS_CPU_FLOAT16}
NARROW = {"model.backbone.width": 4, "model.pretrained": None, "train_dataloader.num_workers": 0}


@pytest.fixture(autouse=True)
def _plain_layers(monkeypatch):
    monkeypatch.setenv("SEAS_PLAIN", "1")


def test_each_kind_of_wait_is_counted():
    x = torch.arange(4.0)
    with counting_waits() as waits:
        (x + x[torch.tensor([0])]).masked_fill(x > 1, 0).sort()
        assert not waits
        _ = x[0].item(), bool(x[0]), x.tolist(), x.nonzero(), x[x > 1], x.unique()
        x[x > 1] = x[:2].clone()
    assert waits.total() == 7


@pytest.mark.skipif(not has_fused_optimizers(torch.device("cpu")), reason="Adam counts its steps")
@pytest.mark.parametrize("images", [1, 8])
@pytest.mark.parametrize("name", ["seas", "stripes", "seqnet"])
def test_a_training_step_waits_at_most_30_times(name, images, small_data, tmp_path):
    config, options = {
        "seas": (TINY, HALF),
        "stripes": (TINY, STRIPED | {"optim_wrapper.emulate": HAS_CPU_FLOAT16}),
        "seqnet": ("seqnet_resnet50_prw.py", NARROW),
    }[name]
    sizes = {"train_dataloader.batch_size": images, "train_dataloader.dataset.indices": images}
    config = load_config(config, SHORT | NO_VALIDATION | options | sizes, small_data)
    config.work_dir = str(tmp_path)
    config.train_dataloader.dataset.pipeline[2].scale = (256, 128)
    config.model.detection_head.sampler.num = config.model.reid_head.sampler.num = 8
    with WideSums():
        (waits,) = count_training_steps(build_runner(config))
    assert 10 < waits.total() <= 30, waits


@pytest.mark.parametrize("name", ["seas", "oim", "nae", "seqnet"])
def test_waits_do_not_grow_with_images_people_or_ignored_regions(name, monkeypatch):
    monkeypatch.setattr("seas_mm.models.batches._BOXES_A_CALL", 1)  # as with thousands of boxes
    model = tiny_model() if name == "seas" else tiny_baseline(name)
    model.test_cfg.rpn.max_per_img = 5
    for head in filter(None, [model.detection_head, model.reid_head]):
        head.score_thr, head.sampler.num = 0.0, 4
    counts = []
    for scenes in ([[0], [1], [2], [-1]], [[0, 1, -1], [], [2, 0], [3]] * 4):
        data = batch(*scenes)
        for sample in data["data_samples"][1::2]:
            sample.ignored_instances = batch([0])["data_samples"][0].gt_instances
        with counting_waits() as training:
            model.parse_losses(losses_of(model.train(), data))[0].backward()
            model.reid_head.memory.commit()
        with torch.no_grad(), counting_waits() as inference:
            found = model.eval().test_step(data)
        assert all(len(sample.pred_instances) for sample in found)
        counts.append((training.total(), inference.total()))
    assert counts[0] == counts[1] and counts[0][0] <= 20 and counts[0][1] <= 10


class Watch(Hook):
    """Notes the loss scale and a weight after each step."""

    def __init__(self):
        self.scales, self.weights = [], []

    def before_train(self, runner):
        self.after_train_iter(runner)

    def after_train_iter(self, runner, *args, **kwargs):
        self.scales.append(runner.optim_wrapper.loss_scaler.get_scale())
        self.weights.append(runner.model.rpn_head.rpn_conv.weight.detach().clone())


@needs_float16
def test_an_overflow_lowers_the_scale_and_reaches_no_weight_and_the_scale_is_resumed(short_run):
    scaling = dict(init_scale=2.0**40, backoff_factor=2.0**-36)
    options = HALF | NO_VALIDATION | {"optim_wrapper.loss_scale": scaling}
    runner, watch, kinds = short_run(options), Watch(), set()
    runner.register_hook(watch)
    layer = runner.model.backbone.stages[2].blocks[0].pointwise_conv1
    layer.register_forward_hook(lambda _, __, output: kinds.add(output.dtype))
    with WideSums():
        runner.train()
    assert kinds == {torch.float16} and watch.scales == [2.0**40, 16, 16]
    before, skipped, stepped = watch.weights
    assert torch.equal(before, skipped) and not torch.equal(skipped, stepped)
    assert all(value.isfinite().all() for value in runner.model.state_dict().values())

    resumed, watch = short_run(options | {"resume": True, "train_cfg.max_epochs": 2}), Watch()
    resumed.register_hook(watch)
    with WideSums():
        resumed.train()
    assert watch.scales == [16, 16, 16]


@needs_float16
def test_a_scaled_float16_step_has_the_gradient_of_float32(short_run):
    norms = []
    for dtype in ("float32", "float16"):
        one_step = {"optim_wrapper.dtype": dtype, "train_dataloader.dataset.indices": 2}
        scale = {"optim_wrapper.loss_scale": 64}
        runner = short_run(HALF | NO_VALIDATION | one_step | scale)
        with WideSums():
            runner.train()
        norms.append(runner.message_hub.get_scalar("train/grad_norm").current())
    assert norms[0] != norms[1] == pytest.approx(norms[0], rel=0.2)


@pytest.mark.parametrize(
    "dtype", [pytest.param(torch.float16, marks=needs_float16), torch.bfloat16]
)
def test_the_rpn_computes_in_float32_in_training_and_inference(dtype):
    model, kinds = tiny_model(), []
    for layer in (model.rpn_head.rpn_conv, model.rpn_head.rpn_cls, model.rpn_head.rpn_reg):
        layer.register_forward_hook(lambda _, __, output: kinds.append(output.dtype))
    with WideSums(), torch.autocast("cpu", dtype):
        losses = losses_of(model, batch([0, 1], [2]))
        model.eval().test_step(batch([0]))
    assert kinds == [torch.float32] * 6
    assert {loss.dtype for loss in losses.values()} == {torch.float32}


@pytest.mark.parametrize("version, fused", [("2.1.2", False), ("2.4.1", False), ("2.5.0", True)])
def test_adam_is_fused_on_a_gpu_only_where_it_takes_any_strides(version, fused, monkeypatch):
    monkeypatch.setattr(torch_features, "_VERSION", torch_features.digit_version(version))
    assert has_fused_optimizers(torch.device("cuda")) == fused
