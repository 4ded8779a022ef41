"""Make each epoch's randomness independent of what came before it."""

import random

import numpy as np
import torch
from mmdet.registry import HOOKS
from mmengine.dist import broadcast_object_list, get_rank
from mmengine.hooks import Hook
from mmengine.runner import Runner


@HOOKS.register_module()
class EpochSeedHook(Hook):
    """Seed every stream from the run's seed, the epoch and the rank.

    So a resumed run draws what an unbroken one does, data workers included, and a checkpoint
    needs to hold only the seed.
    """

    def before_train(self, runner: Runner) -> None:
        seeds = [int(runner.seed)]
        broadcast_object_list(seeds)
        self._seed = seeds[0]
        loader = runner.train_dataloader
        # The sampler was seeded before the checkpoint's seed was known.
        loader.sampler.seed = self._seed
        # MMEngine gives workers the same seed in every epoch; torch draws theirs from ours.
        loader.worker_init_fn = None
        if loader.persistent_workers:
            runner.logger.warning("With persistent_workers, a resumed run draws other flips.")

    def before_train_epoch(self, runner: Runner) -> None:
        sequence = np.random.SeedSequence([self._seed, runner.epoch, get_rank()])
        seed = int(sequence.generate_state(1)[0])
        random.seed(seed)
        np.random.seed(seed)
        torch.manual_seed(seed)
