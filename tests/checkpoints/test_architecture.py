"""A config must describe its checkpoint's network, even where every shape agrees."""

import pytest
import torch

from seas_mm import InputError
from seas_mm.checkpoints.checkpoint import describe
from seas_mm.configs import build_runner, load_config
from tests.builders import STRIPED, TINY, tiny_model, tiny_runner

OTHER_NETWORKS = {
    "model.rpn_head.anchor_generator.scales": [4, 8, 16],
    "model.rpn_head.anchor_generator.type": "AnchorGenerator",
    "model.rpn_head.anchor_generator.center_offset": 0.5,
    "model.detection_head.bbox_coder.target_stds": [1, 1, 1, 1],
    "model.detection_head.pool": "max",
    "model.reid_head.roi_align.size": (18, 6),
    "model.reid_head.roi_align.sampling_ratio": 1,
    "model.reid_head.head.num_heads": 4,
    "model.data_preprocessor.bgr_to_rgb": False,
    "model.data_preprocessor.mean": [0, 0, 0],
}


@pytest.fixture(scope="module")
def stored(tmp_path_factory):
    path = tmp_path_factory.mktemp("architecture") / "tiny.pth"
    content = {"seas_mm": describe(load_config(TINY)), "state_dict": tiny_model().state_dict()}
    torch.save(content, path)
    return path


@pytest.mark.parametrize(("key", "value"), OTHER_NETWORKS.items())
def test_another_network_is_refused_unless_meant(key, value, stored, small_data, tmp_path):
    with pytest.raises(InputError, match="another architecture") as refusal:
        tiny_runner(small_data, tmp_path, {key: value}).load_checkpoint(stored)
    advice = str(refusal.value).partition("changed_settings=[")[2].rstrip("]")
    assert str(stored) in str(refusal.value) and key.startswith(f"model.{advice}")
    options = {key: value, "changed_settings": [advice]}
    assert tiny_runner(small_data, tmp_path, options).load_checkpoint(stored)


def test_training_settings_thresholds_and_spelling_are_free(stored, small_data, tmp_path):
    options = {
        "model.backbone.frozen_stages": 2,
        "model.with_cp": True,
        "model.detection_head.nms_iou": 0.3,
        "model.detection_head.pool": "mean",
        "model.detection_head.sampler.num": 4,
        "model.reid_head.loss_boim.margin": 0.1,
        "model.reid_head.neck.embedding.strips": [1, 2, 3],
        "model.reid_head.neck.embedding.drop_path": 0.3,
        "model.rpn_head.type": "mmdet.RPNHead",
        "model.rpn_head.in_channels": 48,
        "model.test_cfg.rpn.max_per_img": 1000,
    }
    assert tiny_runner(small_data, tmp_path, options).load_checkpoint(stored)


@pytest.mark.parametrize("command", ["test", "test --tta", "fine-tune"])
def test_every_command_refuses(command, stored, small_data, tmp_path, refused):
    run = TINY, "--data-root", small_data, "--work-dir", tmp_path
    other = "--cfg-options", "model.reid_head.head.num_heads=4"
    if command == "fine-tune":
        line = refused("train", *run, *other, f"load_from={stored}")
    else:
        line = refused(*command.split(), *run, stored, *other)
    assert "num_heads is 8 there and 4 in the config" in line


def test_only_fresh_parts_may_change(stored, small_data, tmp_path):
    options = {
        "load_from": str(stored),
        "fresh_modules": ["rpn_head.rpn_cls", "rpn_head.rpn_reg", "reid_head.head.", "stripes."],
        "model.rpn_head.anchor_generator.scales": [4, 8],
        "model.reid_head.head.num_heads": 4,
        "model.stripes": STRIPED["model.stripes"],
    }
    assert tiny_runner(small_data, tmp_path / "a", options).train().stripes
    with pytest.raises(InputError, match=r"roi_align\.size"):
        tiny_runner(
            small_data, tmp_path, options | {"model.reid_head.roi_align.size": (6, 3)}
        ).train()


@pytest.mark.parametrize("data", ["prw", "mot", "coco"])
def test_the_released_checkpoint_fits_its_configs(data, real_data, tmp_path):
    config = load_config(f"seas_convnext-atto_{data}.py", {"work_dir": str(tmp_path)})
    assert build_runner(config).load_checkpoint(real_data / "released/atto_prw_c6.pth")
