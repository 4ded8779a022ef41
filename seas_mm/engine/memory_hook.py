"""Size and update the OIM memory."""

from typing import Any

from mmdet.registry import HOOKS
from mmengine.hooks import Hook
from mmengine.runner import Runner

from seas_mm.errors import InputError
from seas_mm.models.losses.memory import OIMMemory


def memories(runner: Runner) -> list[OIMMemory]:
    return [module for module in runner.model.modules() if isinstance(module, OIMMemory)]


@HOOKS.register_module()
class OIMMemoryHook(Hook):
    """Start every new run with an empty table of the dataset's size; commit after each step."""

    def before_train(self, runner: Runner) -> None:
        dataset = runner.train_dataloader.dataset
        if len(getattr(dataset, "datasets", ())) > 1:
            raise InputError("joined datasets would share table rows; put them in one folder")
        identities = dataset.metainfo["num_identities"]
        self._memories = memories(runner)
        for memory in self._memories:
            if runner.iter == 0:
                memory.reset(identities)
            elif len(memory.table) != identities:
                raise InputError(
                    f"the checkpoint was trained on {len(memory.table)} people and this dataset "
                    f"has {identities}; to fine-tune, set load_from and leave out --resume"
                )
        runner.logger.info(f"The OIM table has {identities} rows.")

    def after_train_iter(self, runner: Runner, *args: Any, **kwargs: Any) -> None:
        for memory in self._memories:
            memory.commit()
