"""MMEngine's Runner, without the defaults that give wrong results or run code."""

from collections import Counter
from pathlib import Path
from typing import Any

import torch
from mmengine.dist import is_distributed
from mmengine.hooks import EMAHook
from mmengine.registry import RUNNERS
from mmengine.runner import BaseLoop, Runner
from mmengine.visualization import Visualizer
from torch import nn
from torch.utils.data import DataLoader

from seas_mm.backends.swapping import use_twins
from seas_mm.checkpoints.checkpoint import load_weights, read_checkpoint
from seas_mm.compat.distributed import start_gloo, wrap_for_cpu
from seas_mm.compat.torch_features import has_fused_optimizers
from seas_mm.datasets.mixes import nestable
from seas_mm.engine.atomic_storage import ATOMIC_STORAGE
from seas_mm.engine.batch import fit_samplers, share_batch
from seas_mm.engine.checkpoint_hook import finish_checkpoint
from seas_mm.engine.checks import check_joining, check_scoring, check_training, warn_of_epochs
from seas_mm.engine.loading import check_config, weights_to_resume, weights_to_start_from
from seas_mm.engine.resuming import EpochPlaceHook, latest_checkpoint
from seas_mm.engine.stock_parts import own_optim_wrapper, own_part, with_own_hooks
from seas_mm.engine.unwrapping import bare_model
from seas_mm.errors import InputError
from seas_mm.models import TwoStep

_starts: Counter[str] = Counter()


# In MMEngine's own registry, which is where MMDetection's train.py looks.
@RUNNERS.register_module()
class SEASRunner(Runner):
    """Loads strictly and safely, saves atomically, keeps the global batch and runs gloo on CPUs.

    It reads three settings of its own from the config: ``planned_ranks``, the number of processes
    that the batch size is written for; ``fresh_modules``, the prefixes of weights that fine-tuning
    does not take from ``load_from``; and ``changed_settings``, those of the model that are meant
    to differ from the checkpoint's.
    """

    _timestamp: str
    _resume: bool
    _has_loaded: bool
    _load_from: str | None
    _resuming = False
    _fresh_modules: tuple[str, ...] = ()
    _read_ahead: dict[str, Any] | None = None

    bare_model = property(bare_model)

    def setup_env(self, env_cfg: dict) -> None:
        if self.distributed and not is_distributed() and not torch.cuda.is_available():
            options = env_cfg.get("dist_cfg", {})
            start_gloo(self.launcher, options.get("port"), options.get("timeout", 1800))
        super().setup_env(env_cfg)
        # The second names a run's logger and message hub, and a name that is taken shares them.
        earlier = _starts[self._timestamp]
        _starts[self._timestamp] += 1
        if earlier:
            self._timestamp += f"_{earlier}"

    def build_model(self, model: nn.Module | dict) -> nn.Module:
        try:
            return super().build_model(own_part(model))
        except TypeError as error:
            if ".__init__()" not in str(error):
                raise
            raise InputError(f"the config's model has a wrong setting: {error}") from error

    def wrap_model(self, model_wrapper_cfg: dict | None, model: nn.Module) -> nn.Module:
        if self.distributed and not torch.cuda.is_available():
            return wrap_for_cpu(model, self.cfg.get("find_unused_parameters", False))
        return super().wrap_model(model_wrapper_cfg, model)

    def build_visualizer(self, visualizer: Any = None) -> Visualizer:
        # A name that is taken gives an earlier run's visualiser, which writes to its folder.
        if isinstance(visualizer, dict):
            visualizer = own_part(visualizer)
            if Visualizer.check_instance_created(name := visualizer.get("name", "")):
                visualizer = {**visualizer, "name": f"{name} {self.log_dir}"}
        return super().build_visualizer(visualizer)

    def build_optim_wrapper(self, optim_wrapper: Any) -> Any:
        if isinstance(optim_wrapper, dict) and isinstance(optim_wrapper.get("optimizer"), dict):
            optim_wrapper = own_optim_wrapper(optim_wrapper)
            optimizer = optim_wrapper["optimizer"]
            device = next(self.model.parameters()).device
            if optimizer["type"] in ("Adam", "AdamW") and has_fused_optimizers(device):
                optimizer.setdefault("fused", True)
        return super().build_optim_wrapper(optim_wrapper)

    @staticmethod
    def build_dataloader(dataloader: Any, *args: Any, **kwargs: Any) -> DataLoader:
        if isinstance(dataloader, dict):
            check_joining(dataloader)
            dataloader = fit_samplers(nestable(dataloader))
        return Runner.build_dataloader(dataloader, *args, **kwargs)

    def register_hooks(self, default_hooks: Any = None, custom_hooks: Any = None) -> None:
        super().register_hooks(with_own_hooks(default_hooks, custom_hooks), custom_hooks)
        self._epoch_place = EpochPlaceHook()
        self.register_hook(self._epoch_place)

    def register_hook(self, hook: Any, priority: Any = None) -> None:
        super().register_hook(own_part(hook), priority)

    def call_hook(self, fn_name: str, **kwargs: Any) -> None:
        super().call_hook(fn_name, **kwargs)
        if fn_name == "before_save_checkpoint":  # whichever hook saves, and whatever others added
            finish_checkpoint(self, kwargs["checkpoint"])

    def train(self) -> nn.Module:
        if self._resume and self._load_from is None:
            self._load_from = latest_checkpoint(Path(self.work_dir))
            self._resume = self._load_from is not None
            self.logger.info(f"Resuming from {self._load_from or 'the start: no checkpoint yet'}.")
        if self._load_from and not self._has_loaded:
            self.bare_model.pretrained = None  # no download for weights about to be replaced
            self._read_ahead = read_checkpoint(self._load_from)
            if self._resume:
                self._take_seed(self._read_ahead.get("meta", {}).get("seed"))
        self._fresh_modules = () if self._resume else tuple(self.cfg.get("fresh_modules", ()))
        try:
            self._plan_batch()
            check_training(self)
            warn_of_epochs(self)
            self._use_twins(training=True)
            return super().train()
        finally:
            self._fresh_modules, self._read_ahead = (), None

    def _take_seed(self, seed: int | None) -> None:
        """Samplers and data workers take their seed when they are built."""
        if seed is not None and seed != self.seed:
            self.logger.warning(f"The run goes on with the checkpoint's seed, {seed}.")
            self._randomness_cfg.update(seed=seed)
            self.set_randomness(**self._randomness_cfg)

    def _use_twins(self, training: bool) -> None:
        routes = use_twins(self.bare_model, training, self.logger.warning)
        self.logger.info(f"Faster twins of layers in use: {', '.join(routes) or 'none'}.")

    def _plan_batch(self) -> None:
        loader, planned = self._train_dataloader, self.cfg.get("planned_ranks")
        scaling_asked = (self.auto_scale_lr or {}).get("enable")
        if isinstance(loader, dict) and planned and not scaling_asked:
            share_batch(loader, planned, self.world_size)
        size = self.train_dataloader.batch_size or self.train_dataloader.batch_sampler.batch_size
        steps = self.cfg.get("optim_wrapper", {}).get("accumulative_counts", 1)
        self.logger.info(
            f"Effective batch: {size * self.world_size * steps} images = {self.world_size} "
            f"process(es) x {size} image(s) x {steps} accumulated step(s)."
        )

    def val(self) -> dict:
        if self._val_loop is not None:
            check_scoring(self, self.val_loop, "val_dataloader")
        self._use_twins(training=False)
        return super().val()

    def test(self) -> dict:
        trained = isinstance(self._train_loop, BaseLoop) and self.iter  # iter would build the loop
        if not (self._load_from or self._has_loaded or trained):
            if not isinstance(self.bare_model, TwoStep):
                raise InputError(
                    "there is no checkpoint to test: name one after the config, or set load_from"
                )
            self.bare_model.init_weights()
            self._has_loaded = True
        if self._test_loop is not None:
            check_scoring(self, self.test_loop, "test_dataloader")
        self._use_twins(training=False)
        return super().test()

    def resume(self, filename: str, *args: Any, **kwargs: Any) -> None:
        self._resuming = self._resume = True  # hooks read the second
        try:
            super().resume(filename, *args, **kwargs)
        finally:
            self._resuming = False

    def load_checkpoint(self, filename: str, *args: Any, **kwargs: Any) -> dict[str, Any]:
        checkpoint = self._read_ahead or read_checkpoint(filename)
        self._read_ahead = None
        meta, model = checkpoint.setdefault("meta", {}), self.bare_model
        meta.pop("config", None)  # resume would execute it
        # Hooks such as EMAHook load a copy of their own, so they get the checked weights.
        if self._resuming:
            checkpoint["state_dict"] = weights_to_resume(checkpoint, model, filename)
        else:
            fresh = self._fresh_modules
            checkpoint["state_dict"] = weights_to_start_from(checkpoint, model, fresh, filename)
        check_config(self.cfg, checkpoint, self._fresh_modules, filename)
        for hook in self.hooks:
            if isinstance(hook, EMAHook) and not hasattr(hook, "ema_model"):
                hook.before_run(self)  # the caller loads before the run
        self.call_hook("after_load_checkpoint", checkpoint=checkpoint)
        if self._resuming:
            self._epoch_place.go_on_from(self, meta, filename)
            # The table and the epoch's length are checked, and MMEngine would warn of any key.
            meta["dataset_meta"] = getattr(self.train_dataloader.dataset, "metainfo", None)
        load_weights(model, checkpoint["state_dict"])
        self._has_loaded = True
        self.logger.info(f"Loaded {filename}")
        return checkpoint

    def save_checkpoint(
        self, out_dir: str, filename: str, file_client_args: Any = None, *args: Any, **kwargs: Any
    ) -> None:
        """Save to a local folder, whatever storage the caller names."""
        kwargs["backend_args"] = {"backend": ATOMIC_STORAGE}
        super().save_checkpoint(out_dir, filename, None, *args, **kwargs)
