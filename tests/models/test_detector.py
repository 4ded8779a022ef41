import numpy as np
import pytest
import torch
from mmengine.dataset import pseudo_collate

from seas_mm.checkpoints.checkpoint import build_model
from seas_mm.configs import SHIPPED, load_config
from seas_mm.images import read_image
from tests.builders import (
    NARROW_CONVNEXT,
    NARROW_SWIN,
    ROOT,
    STRIPED,
    batch,
    losses_of,
    reset_memories,
    tiny_baseline,
    tiny_model,
    with_twins,
)

LOSSES = {"loss_rpn_cls", "loss_rpn_bbox", "loss_cls", "loss_bbox", "loss_bnr", "loss_boim"}
JOINT = {"loss_rpn_cls", "loss_rpn_bbox", "loss_joint_cls", "loss_joint_bbox", "loss_boim"}
BASELINES = {"oim": JOINT, "nae": JOINT, "seqnet": JOINT | {"loss_cls", "loss_bbox"}}
BACKBONES = {"resnet": {}, "convnext": {"model.backbone": NARROW_CONVNEXT}, "stripes": STRIPED}
CONFIGS = sorted(p.relative_to(SHIPPED).as_posix() for p in SHIPPED.glob("[!_]*/*.py"))
CONFIGS = [config for config in CONFIGS if not config.startswith(("two_step/", "openvino/"))]


def step(model, data):
    losses = losses_of(model, data)
    total, _ = model.parse_losses(losses)
    total.backward()
    assert total.isfinite()
    for name, parameter in model.named_parameters():
        if parameter.requires_grad:  # several processes need a gradient for every weight
            assert parameter.grad is not None and parameter.grad.isfinite().all(), name
    return losses


@pytest.mark.parametrize("backbone", BACKBONES)
@pytest.mark.parametrize(
    "scenes",
    [[[], []], [[], [1, 2]], [[-1], [-1, -1]], [[3], [3]], [[3]]],
    ids=["nobody", "half empty", "nobody labelled", "one identity", "one person"],
)
@pytest.mark.parametrize("twins", [False, True])
def test_odd_batches_give_finite_losses_under_the_same_keys(backbone, scenes, twins):
    model = tiny_model(BACKBONES[backbone])
    model = with_twins(model) if twins else model
    assert set(step(model, batch(*scenes))) == LOSSES
    model.reid_head.memory.commit()
    assert all(buffer.isfinite().all() for buffer in model.buffers())


@pytest.mark.parametrize("config", CONFIGS)
def test_every_config_builds_and_steps(config):
    settings = load_config(config).model
    narrow = {
        "SceneResNet": dict(width=4),
        "SceneConvNeXt": dict(arch=NARROW_CONVNEXT["arch"]),
        "SceneSOLIDER": dict(arch=NARROW_SWIN),
        "SceneTimm": dict(embed_dim=24),
    }
    settings.backbone.update(narrow[settings.backbone.type])
    settings.pretrained = None
    if stripes := settings.get("stripes"):
        stripes.channels = NARROW_CONVNEXT["arch"]["channels"][: len(stripes.counts)]
    for head in filter(None, [settings.detection_head, settings.reid_head]):
        head.sampler.num = 8
    model = build_model(settings)
    model.init_weights()
    reset_memories(model, 3)
    expected = BASELINES.get(config.partition("/")[2].partition("_")[0], LOSSES)
    assert set(step(model, batch([0, 1], [-1]))) | {"loss_bnr"} == expected | {"loss_bnr"}


@pytest.mark.parametrize("name", BASELINES)
def test_a_baseline_takes_odd_batches_and_half_precision(name):
    model = tiny_baseline(name)
    for scenes in ([[], []], [[], [1, 2]], [[-1]]):
        model.zero_grad()
        assert set(step(model, batch(*scenes))) == BASELINES[name]
    with torch.autocast("cpu", torch.bfloat16):
        losses = losses_of(model, batch([0, 1]))
    assert {value.dtype for value in losses.values()} == {torch.float32}


@pytest.mark.parametrize("name", BASELINES)
@pytest.mark.parametrize("threshold", [0.0, 1.0])
@torch.no_grad()
def test_a_baseline_embeds_queries_beside_its_detections(name, threshold):
    model = tiny_baseline(name).eval()
    for head in filter(None, [model.detection_head, model.reid_head]):
        head.score_thr = threshold
    both, alone = batch([], []), batch([], [])
    for data, detect in ((both, True), (alone, False)):
        data["data_samples"][1].set_metainfo(dict(query_boxes=[[8, 10, 38, 85]]))
        for sample in data["data_samples"]:
            sample.set_metainfo(dict(detect=detect))
    (_, sample), (_, asked) = model.test_step(both), model.test_step(alone)
    found = sample.pred_instances
    assert bool(len(found)) == (threshold == 0) and not len(asked.pred_instances)
    torch.testing.assert_close(found.embeddings.norm(dim=1), torch.ones(len(found)))
    torch.testing.assert_close(sample.pred_queries.embeddings, asked.pred_queries.embeddings)


def test_the_model_index_lists_every_ablation():
    listed = (ROOT / "model-index.yml").read_text().split()
    paths = {word.removeprefix("configs/") for word in listed if word.startswith("configs/")}
    assert {c for c in CONFIGS if c.startswith(("seas/", "ablations/", "baselines/"))} == paths


def test_an_image_without_detections_gives_empty_results():
    model = tiny_model({"model.detection_head.score_thr": 1.0}).eval()
    with torch.no_grad():
        found = model.test_step(batch([]))[0].pred_instances
    assert (found.bboxes.shape, found.embeddings.shape) == ((0, 4), (0, 96))
    assert len(found.scores) == len(found.labels) == 0


def test_results_are_the_same_alone_and_in_a_batch(model, demo):
    frames = [read_image(path) for path in demo.frames[:4]]
    images = [frames[0], frames[1][:, :150], frames[2], np.vstack([frames[3]] * 3)]
    prepared = [model.embedder.prepare(image, "") for image in images]
    with torch.no_grad():
        together = model.embedder.model.test_step(pseudo_collate(prepared))
    assert sum(len(sample.pred_instances) for sample in together) >= 5
    for image, sample in zip(images, together, strict=True):
        alone = model(image)[0].pred_instances
        for name in ("bboxes", "scores", "embeddings"):
            torch.testing.assert_close(sample.pred_instances[name], alone[name], atol=2e-4, rtol=0)


@pytest.mark.parametrize("backbone", BACKBONES)
@pytest.mark.parametrize("twins", [False, True])
def test_checkpointing_changes_no_gradient_or_statistic(backbone, twins):
    plain, saving = (
        tiny_model(BACKBONES[backbone] | {"model.with_cp": on}) for on in (False, True)
    )
    if twins:
        plain, saving = with_twins(plain), with_twins(saving)
    stored = []
    for model in (plain, saving):
        torch.manual_seed(1)
        sizes = []
        with torch.autograd.graph.saved_tensors_hooks(
            lambda x, sizes=sizes: sizes.append(x.numel()) or x, lambda x: x
        ):
            step(model, batch([0, 1], [2, -1]))
        stored.append(sum(sizes))
    assert stored[1] < stored[0]
    torch.testing.assert_close(saving.state_dict(), plain.state_dict(), atol=0, rtol=0)
    torch.testing.assert_close(*([p.grad for p in m.parameters()] for m in (plain, saving)))


@pytest.mark.parametrize("backbone", BACKBONES)
@pytest.mark.parametrize("twins", [False, True])
def test_losses_and_memory_stay_float32_under_autocast(backbone, twins):
    model = tiny_model(BACKBONES[backbone])
    model = with_twins(model) if twins else model
    with torch.autocast("cpu", torch.bfloat16):
        losses = losses_of(model, batch([0, 1], [-1]))
    model.parse_losses(losses)[0].backward()
    model.reid_head.memory.commit()
    assert {losses[name].dtype for name in LOSSES} == {torch.float32}
    lengths = model.reid_head.memory.table[:2].norm(dim=1)
    torch.testing.assert_close(lengths, torch.ones(2), atol=1e-6, rtol=0)
