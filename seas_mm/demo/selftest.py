"""Train and infer on this machine's device, and compare with the plain layers on its CPU."""

import tempfile
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import torch

from seas_mm.backends.swapping import use_twins
from seas_mm.boxes import iou
from seas_mm.checkpoints.checkpoint import Checkpoint
from seas_mm.compat.cpu import has_bfloat16
from seas_mm.configs import build_runner, load_config
from seas_mm.demo.dataset import write_dataset
from seas_mm.inference.inferencer import PersonSearchInferencer
from seas_mm.inference.network import find_device

CONFIG = "seas_selftest_synthetic.py"
_PRECISIONS = {"float32": "fp32", "bfloat16": "bf16", "float16": "fp16"}
_FRAMES, _EPOCHS, _FEW_FRAMES = 120, 6, 48
_SURE = 0.7  # a score well clear of the threshold, which rounding may cross


class Outcome(NamedTuple):
    name: str
    verdict: str
    """``ok``, ``FAILED`` or ``skipped``."""
    detail: str


def run_selftest() -> Iterator[Outcome]:
    """Yield each check's outcome. A check that fails does not stop the others."""
    with tempfile.TemporaryDirectory() as folder:
        trial = _Trial(Path(folder))
        yield (learning := _attempt("learning", trial.learn, folder))
        if learning.verdict != "ok":
            return
        yield _attempt("gradient", trial.compare_gradients, folder)
        for job, check in (("training", trial.train), ("inference", trial.infer)):
            for dtype in _PRECISIONS:
                if _is_supported(dtype, trial.device):
                    yield _attempt(f"{job} in {dtype}", partial(check, dtype), folder)
                else:
                    yield Outcome(f"{job} in {dtype}", "skipped", "this device does not have it")


def _attempt(name: str, check: Callable[[], tuple[bool, str]], folder: str) -> Outcome:
    try:
        passed, detail = check()
    except Exception as error:  # a broken set-up can raise anything
        passed, detail = False, " ".join(repr(error).replace(folder, "...").split())[:500]
    return Outcome(name, "ok" if passed else "FAILED", detail)


def _is_supported(dtype: str, device: torch.device) -> bool:
    if device.type == "cuda":
        return dtype != "bfloat16" or torch.cuda.get_device_capability(device) >= (8, 0)
    return dtype == "float32" or (dtype == "bfloat16" and has_bfloat16())


class _Trial:
    """A tiny model of drawn people. Each check returns whether it passed, and what it found."""

    def __init__(self, folder: Path) -> None:
        self.folder, self.device = folder, find_device(None)
        self.model = folder / "learning" / f"epoch_{_EPOCHS}.pth"
        self._first_loss: float | None = None

    def learn(self) -> tuple[bool, str]:
        write_dataset(self.folder / "data", _FRAMES, test_frames=16)
        options = {"train_cfg.max_epochs": _EPOCHS, "optim_wrapper.dtype": "float32"}
        losses = _history(self._run("learning", options), "loss")
        first, last = losses[:10].mean(), losses[-10:].mean()
        return last < first / 2, f"{len(losses)} steps take the loss from {first:.2f} to {last:.2f}"

    def compare_gradients(self) -> tuple[bool, str]:
        ours, plain = self._gradient(self.device, twins=True), self._gradient("cpu", twins=False)
        error = float((ours - plain).norm() / plain.norm())
        # A GPU's convolutions round their inputs even in float32, which can move a maximum.
        limit = 0.1 if self.device.type == "cuda" else 0.01
        return error < limit, f"differs from the CPU's by {error:.1e} of its length"

    def train(self, dtype: str) -> tuple[bool, str]:
        options = {
            "load_from": str(self.model),
            "optim_wrapper.dtype": dtype,
            "optim_wrapper.loss_scale": {"init_scale": 128.0},
            "train_dataloader.dataset.indices": _FEW_FRAMES,
        }
        runner = self._run(dtype, options)
        losses, taken = _history(runner, "loss"), len(_history(runner, "grad_norm"))
        self._first_loss = self._first_loss or losses.mean()
        passed = taken > len(losses) / 2 and abs(losses.mean() / self._first_loss - 1) < 0.25
        step = 1000 * np.median(_history(runner, "time"))
        return (
            passed,
            f"{taken} of {len(losses)} steps, loss {losses.mean():.2f}, {step:.0f} ms each",
        )

    def infer(self, dtype: str) -> tuple[bool, str]:
        frames = sorted((self.folder / "data" / "frames").glob("c?s2_*"))
        reference: Any = PersonSearchInferencer(self.model, "cpu", "fp32")
        reference.embedder.model = reference.embedder.checkpoint.build()  # without twins
        model = PersonSearchInferencer(self.model, self.device, _PRECISIONS[dtype])
        model(frames)  # kernels are chosen at their first use
        started = time.perf_counter()
        samples = model(frames)
        frame = 1000 * (time.perf_counter() - started) / len(frames)
        refound, cosines = [], []
        for path, ours, theirs in zip(frames, samples, reference(frames), strict=True):
            found, wanted = ours.pred_instances, theirs.pred_instances
            refound += _have_partners(found, wanted) + _have_partners(wanted, found)
            if len(wanted):
                vectors = model.embed(path, wanted.bboxes.numpy())
                cosines += list((vectors * wanted.embeddings.numpy()).sum(1))
        if not refound:
            return False, "the model finds nobody"
        share, cosine = np.mean(refound), np.min(cosines)
        return bool(share >= 0.9 and cosine >= 0.98), (
            f"agrees with the CPU on {share:.0%} of {len(cosines)} boxes, "
            f"least cosine {cosine:.4f}, {frame:.0f} ms a frame"
        )

    def _run(self, name: str, options: dict[str, Any]) -> Any:
        quiet = {"work_dir": str(self.folder / name), "log_level": "ERROR"}
        runner = build_runner(load_config(CONFIG, quiet | options, self.folder / "data"))
        runner.train()
        return runner

    def _gradient(self, device: torch.device | str, twins: bool) -> torch.Tensor:
        """Take it on given boxes, since devices draw different samples."""
        model = Checkpoint.read(self.model).build().to(device)
        if twins:
            use_twins(model, training=True)
        stream = torch.Generator().manual_seed(0)
        images = torch.randn(2, 3, 128, 256, generator=stream).to(device)
        boxes = torch.tensor([[10.0, 20, 40, 100], [100, 30, 135, 120]], device=device)
        scene_maps = model.extract_feat(images)
        (logits,), _ = model.rpn_outputs(scene_maps)
        _, vectors = model.reid_head(scene_maps, [boxes, boxes + 5])
        (logits.sigmoid().mean() + (vectors @ vectors.T).mean()).backward()
        return torch.cat([p.grad.flatten().cpu() for p in model.parameters() if p.grad is not None])


def _history(runner: Any, name: str) -> np.ndarray:
    log = runner.message_hub.log_scalars.get(f"train/{name}")
    return np.zeros(0) if log is None else log.data[0]


def _have_partners(people: Any, others: Any) -> list[bool]:
    sure = people.bboxes[people.scores > _SURE].numpy()
    return [bool((iou(box, others.bboxes.numpy()) > 0.5).any()) for box in sure]
