"""Backbones of other libraries, by name."""

import argparse
import re

import pytest
import torch
from mmdet.models.backbones import SwinTransformer
from mmdet.registry import MODELS

from seas_mm import InputError, PersonSearchInferencer
from seas_mm.checkpoints.checkpoint import describe
from seas_mm.checkpoints.files import write_tensors
from seas_mm.configs import load_config
from seas_mm.models import BatchNorm
from tests.builders import NARROW_SWIN, TINY, batch, tiny_model
from tests.models.test_detector import LOSSES, step

TIMM = {
    "resnet10t": {},
    "convnext_atto": {},
    "mobilenetv3_small_050": {},
    "regnetx_002": {},
    "pvt_v2_b0": {},
    "swin_tiny_patch4_window7_224": dict(embed_dim=24),
}
OPENMMLAB = {
    "mmpretrain.ResNet": dict(depth=18, base_channels=8, stem_channels=8),
    "mmpretrain.SwinTransformer": dict(arch=NARROW_SWIN),
    "mmpretrain.MobileNetV2": dict(widen_factor=0.25),
    "mmpretrain.VAN": dict(arch="tiny"),
    "SwinTransformer": dict(NARROW_SWIN, out_indices=[3]),
}


@pytest.fixture
def timm():
    return pytest.importorskip("timm")


def with_backbone(options=None, **backbone):
    return tiny_model({"model.backbone": dict(backbone, _delete_=True)} | (options or {}))


def disturbed(network):
    """Fresh networks have zero scales, which would hide whole blocks."""
    for weight in network.parameters():
        weight.data += 0.05 * torch.randn_like(weight)
    network.eval()
    return network


def assert_runs_as(model, images, expected):
    with torch.no_grad():
        for head in (model.eval().detection_head, model.reid_head):
            ours = head.conv5(model.backbone(images))
            ours = ours if ours.shape == expected.shape else ours.permute(0, 2, 3, 1)
            torch.testing.assert_close(ours, expected, atol=1e-4 * expected.abs().max(), rtol=0)
    for scenes in ([[0, 1], [-1]], [[], []]):
        model.zero_grad()
        assert set(step(model.train(), batch(*scenes))) == LOSSES


@pytest.mark.parametrize("name", TIMM)
def test_a_timm_model_computes_what_timm_does_and_trains(timm, name, tmp_path):
    any_size = dict(strict_img_size=False) if "swin" in name else {}
    network = disturbed(timm.create_model(name, **TIMM[name], **any_size))
    torch.save(network.state_dict(), tmp_path / "weights.pth")
    source = str(tmp_path / "weights.pth")
    model = with_backbone(type="SceneTimm", name=name, pretrained=source, **TIMM[name])
    images = torch.randn(2, 3, 96, 288)
    assert_runs_as(model, images, network.forward_features(images).detach())


@pytest.mark.parametrize("name", OPENMMLAB)
def test_an_openmmlab_backbone_computes_what_its_library_does_and_trains(name, tmp_path):
    config = dict(OPENMMLAB[name], type=name)
    network = disturbed(MODELS.build(config))
    weights = {f"backbone.{key}": value for key, value in network.state_dict().items()}
    content = dict(state_dict=weights | {"head.fc.bias": torch.ones(3)}, meta=argparse.Namespace())
    torch.save(content, tmp_path / "weights.pth")
    source = dict(type="Pretrained", checkpoint=str(tmp_path / "weights.pth"), prefix="backbone.")
    images = torch.randn(1, 3, 256, 288)
    assert_runs_as(with_backbone(**config, init_cfg=source), images, network(images)[-1].detach())


def test_faster_rcnns_spelling_takes_the_published_weights_and_the_checkpoint_stands_alone(
    timm, tmp_path, monkeypatch
):
    from safetensors.torch import save_file

    network = disturbed(timm.create_model("tf_mobilenetv3_small_075"))
    (tmp_path / "tf_mobilenetv3_small_075.in1k").mkdir()
    save_file(network.state_dict(), tmp_path / "tf_mobilenetv3_small_075.in1k/model.safetensors")
    monkeypatch.setenv("SEAS_MODELS", str(tmp_path))
    backbone = dict(
        _delete_=True,
        type="mmpretrain.TIMMBackbone",
        model_name="tf_mobilenetv3_small_075",
        features_only=True,
        pretrained=True,
    )
    options = {"model.backbone": backbone, "model.pretrained": "inherited.pth"}
    model = tiny_model(options)
    assert torch.equal(next(model.backbone.parameters()), network.conv_stem.weight)
    assert model.data_preprocessor.std.flatten().tolist() == [127.5] * 3
    header = describe(load_config(TINY, options))
    write_tensors(dict(seas_mm=header, state_dict=model.state_dict()), tmp_path / "ours.pth")
    monkeypatch.setattr("seas_mm.checkpoints.pretrained.fetch", None)
    loaded = PersonSearchInferencer(tmp_path / "ours.pth", "cpu", "fp32").embedder.model
    torch.testing.assert_close(loaded.backbone.state_dict(), model.backbone.state_dict())


def test_without_a_source_the_library_gives_the_first_values():
    start = dict(type="Constant", layer="Conv2d", val=0.5)
    model = with_backbone(type="ResNet", depth=18, base_channels=8, stem_channels=8, init_cfg=start)
    for part in (model.backbone, model.detection_head.conv5, model.reid_head.conv5):
        assert all((weight == 0.5).all() for weight in part.parameters() if weight.ndim == 4)


@pytest.mark.parametrize("prefix", [None, "encoder_q", "encoder_q."])
def test_a_larger_checkpoint_gives_its_backbone(timm, prefix, tmp_path):
    network, start = timm.create_model("resnet18"), "encoder_q." if prefix else "backbone."
    weights = {start + key: value for key, value in network.state_dict().items()}
    torch.save({"state_dict": weights | {"rpn_head.bias": torch.ones(1)}}, tmp_path / "all.pth")
    source = dict(type="Pretrained", checkpoint=str(tmp_path / "all.pth"), prefix=prefix)
    model = with_backbone(type="SceneResNet", depth=18, init_cfg=source)
    assert torch.equal(model.backbone.stem[0].weight, network.conv1.weight)


def test_mmdetections_swin_takes_its_authors_file(timm, tmp_path):
    size = dict(embed_dim=8, depths=[2, 2, 2, 2], num_heads=[1, 2, 2, 4])
    network = disturbed(timm.create_model("swin_tiny_patch4_window7_224", **size))
    # There a stage ends in its downsampling, where timm's begins with it.
    weights = {
        re.sub(r"\d(?=\.downsample)", lambda stage: str(int(stage[0]) - 1), key): value
        for key, value in (network.state_dict() | dict(network.named_buffers())).items()
    }
    torch.save({"model": weights}, tmp_path / "swin.pth")
    source = dict(type="Pretrained", checkpoint=str(tmp_path / "swin.pth"))
    model = with_backbone(
        type="SwinTransformer", convert_weights=True, init_cfg=source, **NARROW_SWIN
    )
    images = torch.randn(1, 3, 224, 224)
    with torch.no_grad():
        theirs = network.layers[:3](network.patch_embed(images)).permute(0, 3, 1, 2)
        torch.testing.assert_close(model.eval().backbone(images), theirs, atol=1e-4, rtol=0)
    assert torch.equal(model.reid_head.conv5.blocks[-1].layer.weight, network.norm.weight)


def test_a_users_file_and_statistics_are_not_overruled(timm):
    options = {"model.pretrained": "absent.pth", "model.data_preprocessor.mean": [1, 2, 3]}
    backbone = dict(type="SceneTimm", name="resnet10t", pretrained=False, features_only=True)
    with pytest.raises(InputError, match=r"absent\.pth: no such file"):
        with_backbone(options, **backbone)
    model = with_backbone(options | {"model.pretrained": None}, **backbone)
    assert model.data_preprocessor.mean.flatten().tolist() == [1, 2, 3]


@pytest.mark.parametrize("option", ["model.neck.type=FPN", "model.detection_head.nms_iou=0.5"])
def test_a_setting_that_the_model_lacks_is_refused(option, refused, tmp_path):
    options = "--cfg-options", option, "log_level=ERROR"
    line = refused("train", "nae_convnext-atto_prw.py", "--work-dir", tmp_path, *options)
    assert option.split(".")[1] in line


def test_a_checkpoint_does_not_name_the_backbones_file():
    source = dict(type="Pretrained", checkpoint="/private/weights.pth")
    backbone = dict(_delete_=True, type="mmpretrain.ResNet", depth=18, init_cfg=source)
    assert "private" not in str(describe(load_config(TINY, {"model.backbone": backbone})))


def test_a_cut_backbone_freezes_synchronises_and_recomputes(timm):
    plain, saving = (
        with_backbone({"model.with_cp": on}, type="SceneTimm", name="regnetx_002", frozen_stages=1)
        for on in (False, True)
    )
    frozen = [plain.backbone.stem, plain.backbone.stages[0]]
    assert not any(weight.requires_grad for part in frozen for weight in part.parameters())
    assert all(weight.requires_grad for weight in plain.backbone.stages[1].parameters())
    norms = [layer for layer in plain.modules() if hasattr(layer, "running_mean")]
    assert all(isinstance(layer, BatchNorm) for layer in norms)
    for model in (plain, saving):
        torch.manual_seed(1)
        step(model, batch([0, 1], [2, -1]))
    torch.testing.assert_close(saving.state_dict(), plain.state_dict(), atol=0, rtol=0)
    torch.testing.assert_close(*([p.grad for p in m.parameters()] for m in (plain, saving)))


@pytest.mark.parametrize(
    ("backbone", "message"),
    [
        (dict(type="SceneTimm", name="nonesuch"), "timm has no model called"),
        (dict(type="SceneTimm", name="test_vit"), "test_vit cannot be a backbone"),
        (dict(type="SceneTimm", name="hrnet_w18_small"), "do not form one chain"),
        (dict(type="SceneTimm", name="resnet10t", output_stride=16), "no map of stride 32"),
        (dict(type="SceneTimm", name="resnet10t", arch=3), "_delete_=True"),
        (dict(type="mmpretrain.ResNet", depth=18, arch="atto"), "_delete_=True"),
        (dict(type="mmpretrain.ResNet", depth=18, pretrained=True), "name their source"),
        (dict(type="VAN"), "no backbone is registered as 'VAN'"),
    ],
)
def test_what_cannot_be_a_backbone_is_refused_in_one_line(timm, backbone, message):
    with pytest.raises(InputError, match=message) as refusal:
        with_backbone(**backbone)
    assert "\n" not in str(refusal.value)


@pytest.mark.parametrize("other", ["resnet34", "resnet50", "convnext_atto"])
@pytest.mark.parametrize(
    "backbone", [dict(type="SceneTimm", name="resnet18"), dict(type="mmpretrain.ResNet", depth=18)]
)
def test_another_networks_weights_are_refused(timm, backbone, other, tmp_path):
    torch.save(timm.create_model(other).state_dict(), tmp_path / "other.pth")
    with pytest.raises(InputError, match=r"other\.pth: the weights do not fit"):
        with_backbone({"model.pretrained": str(tmp_path / "other.pth")}, **backbone)


def test_soliders_file_gives_its_teacher(tmp_path):
    def network():
        weights = disturbed(SwinTransformer(**NARROW_SWIN)).state_dict()
        for kind in "wb":
            for stage, width in enumerate((16, 32, 64, 64)):
                controller = torch.nn.Linear(2, width).state_dict()
                weights |= {f"semantic_embed_{kind}.{stage}.{k}": v for k, v in controller.items()}
        return {f"backbone.{k}": v for k, v in weights.items()} | {"head.mlp.0.bias": torch.ones(2)}

    teacher, path = network(), tmp_path / "swin.pth"
    torch.save(dict(student=network(), teacher=teacher, args=argparse.Namespace(lr=1)), path)
    model = with_backbone({"model.pretrained": str(path)}, type="SceneSOLIDER", arch=NARROW_SWIN)
    shift = model.reid_head.conv5.downsample[1].shift
    assert torch.equal(shift.weight, teacher["backbone.semantic_embed_b.2.weight"])
    assert set(step(model, batch([], []))) == LOSSES
