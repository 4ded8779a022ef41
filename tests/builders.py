"""Small models, scenes and runs for the tests."""

import os
import socket
import subprocess
import sys
from copy import deepcopy
from pathlib import Path

import pytest
import torch
from mmdet.structures import DetDataSample
from mmengine.structures import InstanceData

from seas_mm.backends.swapping import use_twins
from seas_mm.checkpoints.checkpoint import build_model
from seas_mm.configs import build_runner, load_config
from seas_mm.models import OIMMemory

ROOT = Path(__file__).parents[1]
TINY = "seas_tiny_synthetic.py"
NARROW_CONVNEXT = dict(
    _delete_=True,
    type="SceneConvNeXt",
    arch=dict(depths=[1, 1, 2, 2], channels=[8, 8, 16, 32]),
    drop_path_rate=0.2,
)
NARROW_SWIN = dict(embed_dims=8, depths=[2, 2, 2, 2], num_heads=[1, 2, 2, 4])
STRIPED = {
    "model.stripes": dict(type="StripeBranch", channels=[12, 24], counts=[3, 2]),
    "model.detection_head.type": "FittingDetectionHead",
    "model.detection_head.hidden_channels": 16,
}


def tiny_model(options=None, config=TINY):
    torch.manual_seed(0)
    model = build_model(load_config(config, options).model)
    model.init_weights()
    reset_memories(model, 10)
    return model


def reset_memories(model, people):
    for module in model.modules():
        if isinstance(module, OIMMemory):
            module.reset(people)


def tiny_baseline(name):
    options = {"model.backbone.width": 4, "model.pretrained": None}
    return tiny_model(options, f"{name}_resnet50_prw.py")


def tiny_convnext(last_width=32):
    """Return a model in which the blocks count: fresh layer scales of 1e-6 would hide them."""
    arch = dict(depths=[1, 1, 2, 2], channels=[8, 8, 16, last_width])
    model = tiny_model({"model.backbone": NARROW_CONVNEXT | dict(arch=arch)})
    for name, weight in model.named_parameters():
        if name.endswith("gamma"):
            torch.nn.init.normal_(weight)
    return model


def with_twins(model):
    """Return a copy that has every twin that this machine uses in training."""
    copy = deepcopy(model)
    use_twins(copy, training=True, warn=pytest.fail)
    return copy


def tiny_runner(data, work_dir, options=None):
    settings = {"work_dir": str(work_dir), "log_level": "WARNING", "train_cfg.max_epochs": 1}
    return build_runner(load_config(TINY, settings | (options or {}), data))


def batch(*scenes):
    """Return noise images with people of the given identities, a list for each image."""
    stream = torch.Generator().manual_seed(1)
    samples = []
    for identities in scenes:
        sample = DetDataSample(metainfo=dict(img_shape=(96, 160), ori_shape=(96, 160)))
        boxes = [[8.0 + 48 * n, 10, 38 + 48 * n, 85] for n in range(len(identities))]
        sample.gt_instances = InstanceData(
            bboxes=torch.tensor(boxes).reshape(-1, 4), labels=torch.tensor(identities).long()
        )
        samples.append(sample)
    images = [torch.randint(256, (3, 96, 160), generator=stream).byte() for _ in scenes]
    return {"inputs": images, "data_samples": samples}


def losses_of(model, data):
    return model(**model.data_preprocessor(data, True), mode="loss")


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def environment(**variables):
    path = os.pathsep.join(filter(None, [str(ROOT), os.environ.get("PYTHONPATH")]))
    shared = {"PYTHONPATH": path, "PYTHON": sys.executable, "PORT": str(free_port())}
    return os.environ | shared | variables


def run(*command, status=0, cwd=None, **variables):
    """Run a program, check its exit status and return what it printed."""
    done = subprocess.run(
        [str(part) for part in command],
        env=environment(**variables),
        cwd=cwd,
        capture_output=True,
        text=True,
        timeout=600,
    )
    assert done.returncode == status, done.stdout[-2000:] + done.stderr[-4000:]
    return done.stdout + done.stderr
