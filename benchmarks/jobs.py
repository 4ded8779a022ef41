"""The work that each side of a speed comparison does, in a process of its own."""

import os
from collections.abc import Callable
from copy import deepcopy
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import mmcv
import numpy as np
import torch
from mmdet.registry import DATASETS
from mmengine.dataset import pseudo_collate
from mmengine.registry import init_default_scope
from mmengine.runner import set_random_seed
from torch import Tensor

from benchmarks.agreement import Found
from benchmarks.measure import peak_gb
from benchmarks.peer import build_peer
from benchmarks.stages import clock, stage_table, step_table
from seas_mm.backends.swapping import SWITCH, use_twins
from seas_mm.checkpoints.checkpoint import Checkpoint, build_model
from seas_mm.configs import load_config
from seas_mm.engine import SafeAmpOptimWrapper
from seas_mm.images import read_image
from seas_mm.inference.inferencer import PersonSearchInferencer
from seas_mm.inference.one_step import OneStepEmbedder

PEER, PLAIN = "authors", "plain"
_THEIR_STRANGER = 5555
_GPU_WARM_UP = 8  # steps are skipped until the loss scale has found its level


@dataclass
class Setting:
    device: str
    peer: Path | None
    config: str
    checkpoint: Path
    data: Path
    scale: tuple[int, int] = (1500, 900)
    batch_size: int | None = None


class Inference:
    """From decoded frames to boxes and vectors. A side is a precision, PEER or PLAIN."""

    def __init__(self, side: str, setting: Setting) -> None:
        self.device, self.scale, self.peer = setting.device, setting.scale, None
        self.frames = [read_image(path) for path in sorted(setting.data.glob("*.jpg"))]
        precision = "fp32" if side in (PEER, PLAIN) else side
        self.ours = OneStepEmbedder(setting.checkpoint, self.device, precision, setting.scale)
        self.batch_size = self.ours.batch_size
        if side == PEER and setting.peer:
            config = load_config(setting.config).model
            self.peer = build_peer(setting.peer, self.ours.model, config, setting.scale)
            self.peer.to(self.device).eval()
            del self.ours

    def work(self, turn: int) -> Callable[[], float]:
        frames = [self.frames[(turn + n) % len(self.frames)] for n in range(self.batch_size)]
        return lambda: sum(len(found.boxes) for found in self.find(frames))

    @torch.no_grad()
    def find(self, frames: list[np.ndarray]) -> list[Found]:
        if self.peer is None:
            samples = PersonSearchInferencer(self.ours)(frames)
            people = (sample.pred_instances for sample in samples)
            return [Found(own.bboxes, own.scores, own.embeddings) for own in people]
        images = [
            _as_their_image(torch.from_numpy(x).permute(2, 0, 1), self.device) for x in frames
        ]
        return [
            Found(*(own[key].cpu() for key in ("boxes", "scores", "identities")))
            for own in self.peer(images)
        ]

    def stages(self) -> str:
        return stage_table(self.ours, self.frames)


class Training:
    """One optimiser step on a prepared batch. A side is ``ours``, PEER or PLAIN."""

    def __init__(self, side: str, setting: Setting) -> None:
        init_default_scope("mmdet")
        self.device = setting.device
        config = load_config(setting.config, data_root=setting.data)
        self.dataset = DATASETS.build(config.train_dataloader.dataset)
        self.batch_size = setting.batch_size or config.train_dataloader.batch_size
        self.model = build_model(config.model)
        # Trained detectors fill the samplers as in a real run.
        self.model.load_state_dict(Checkpoint.read(setting.checkpoint).weights, strict=False)
        self.model.reid_head.memory.reset(self.dataset.num_identities)
        self.is_peer = side == PEER
        if self.is_peer and setting.peer:
            self.model = build_peer(setting.peer, self.model, config.model, setting.scale)
            self.model.transform.resize = lambda image, target: (image, target)  # as prepared
        self.model.to(self.device).train()
        use_twins(self.model, training=True)
        trained = [parameter for parameter in self.model.parameters() if parameter.requires_grad]
        optimiser = torch.optim.Adam(trained, 1e-5, fused=side == "ours" or None)
        dtype = "float16" if self.device == "cuda" else "float32"
        self.optimiser = SafeAmpOptimWrapper(optimiser, dtype, clip_grad=dict(max_norm=10))

    def work(self, turn: int) -> Callable[[], float]:
        set_random_seed(turn)
        samples = (self.dataset[n] for n in torch.randperm(len(self.dataset)).tolist())
        # Their sampler fails on an image with nobody in it.
        occupied = (sample for sample in samples if len(sample["data_samples"].gt_instances))
        batch = pseudo_collate([deepcopy(next(occupied)) for _ in range(self.batch_size)])
        return lambda: self._their_step(batch) if self.is_peer else self._our_step(batch)

    def stages(self) -> str:
        steps = [self.work(turn) for turn in range(6)]
        return step_table(steps, torch.device(self.device), self.optimiser.dtype)

    def _our_step(self, batch: dict[str, Any]) -> float:
        loss = self.model.train_step(batch, self.optimiser)["loss"]
        self.model.reid_head.memory.commit()
        return float(loss.detach())

    def _their_step(self, batch: dict[str, Any]) -> float:
        targets = [
            {
                "boxes": truth.bboxes.tensor.to(self.device),
                "labels": torch.where(truth.labels < 0, _THEIR_STRANGER, truth.labels + 1).to(
                    self.device
                ),
            }
            for truth in (sample.gt_instances for sample in batch["data_samples"])
        ]
        with self.optimiser.optim_context(self.model):
            losses = self.model([_as_their_image(x, self.device) for x in batch["inputs"]], targets)
        loss = torch.stack(list(losses.values())).sum()
        self.optimiser.update_params(loss)
        return float(loss.detach())


def _as_their_image(bgr: Tensor, device: str) -> Tensor:
    return bgr.to(device).flip(0) / 255


_job: Any = None


def start(kind: type, side: str, setting: Setting) -> None:
    global _job
    if side == PLAIN:
        os.environ[SWITCH] = "1"
    _job = kind(side, setting)
    for turn in range(_GPU_WARM_UP if setting.device == "cuda" else 1):
        _job.work(turn)()
    if setting.device == "cuda":
        torch.cuda.reset_peak_memory_stats()
    Path("/proc/self/clear_refs").write_text("5")  # the peak is of the work, not of loading


def take_turn(turn: int) -> tuple[float, float]:
    """Return the seconds taken, and the people found or the loss."""
    work = _job.work(turn)
    begin = clock()
    outcome = work()
    return clock() - begin, outcome


def find_in_resized_frame() -> Found:
    """Return the people in the first frame, resized beforehand so that all see the same pixels."""
    return _job.find([mmcv.imrescale(_job.frames[0], _job.scale)])[0]


def peak() -> float:
    return torch.cuda.max_memory_allocated() / 1e9 if _job.device == "cuda" else peak_gb()


def stages() -> str:
    return _job.stages()
