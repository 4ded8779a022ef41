"""Save checkpoints that hold plain data and describe their model."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
from mmdet.registry import HOOKS
from mmengine.fileio import LocalBackend
from mmengine.hooks import CheckpointHook
from mmengine.runner import Runner

from seas_mm.checkpoints.checkpoint import describe

_RESUMED_INFO = ("best_", "keep_ckpt_ids")


class _LateRemoval(LocalBackend):
    """MMEngine removes the old checkpoint before it writes the new one. This waits."""

    def __init__(self, folder: str) -> None:
        self.folder = Path(folder).resolve()
        self.doomed: list[Path] = []

    def remove(self, filepath: str | Path) -> None:
        # A resumed checkpoint names its run's best file, which may lie anywhere.
        if Path(filepath).parent.resolve() == self.folder:
            self.doomed.append(Path(filepath))

    def rmtree(self, dir_path: str | Path) -> None:
        """Our checkpoints are never folders."""

    def flush(self) -> None:
        while self.doomed:
            self.doomed.pop().unlink(missing_ok=True)


@HOOKS.register_module()
class SafeCheckpointHook(CheckpointHook):
    """MMEngine's hook, with files that load under ``weights_only`` and need no config."""

    def before_train(self, runner: Runner) -> None:
        describe(runner.cfg)  # a config that cannot be stored fails now, not after an epoch
        super().before_train(runner)
        self.file_backend = self._files = _LateRemoval(str(self.out_dir))

    def before_save_checkpoint(self, runner: Runner, checkpoint: dict[str, Any]) -> None:
        known = checkpoint["message_hub"]["runtime_info"]
        info = {key: value for key, value in known.items() if key.startswith(_RESUMED_INFO)}
        # The logs' history is made of Python objects, and the log files hold it anyway.
        checkpoint["message_hub"] = {
            "log_scalars": {},
            "runtime_info": info,
            "resumed_keys": dict.fromkeys(info, True),
        }
        checkpoint.update(_plain(checkpoint), seas_mm=describe(runner.cfg))

    def _save_checkpoint(self, runner: Runner) -> None:
        super()._save_checkpoint(runner)
        self._files.flush()

    def _save_best_checkpoint(self, runner: Runner, metrics: dict) -> None:
        super()._save_best_checkpoint(runner, metrics)
        self._files.flush()

    def after_val_epoch(self, runner: Runner, metrics: dict) -> None:
        if self.save_best:
            super().after_val_epoch(runner, metrics)


def _plain(value: Any) -> Any:
    if isinstance(value, Mapping):
        return {_plain(key): _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        items = [_plain(item) for item in value]
        return items if isinstance(value, list) else tuple(items)
    return value.tolist() if isinstance(value, np.generic | np.ndarray) else value
