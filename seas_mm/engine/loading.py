"""Choose and check the weights that a run takes from a checkpoint."""

import json
from pathlib import Path
from typing import Any

from mmengine.config import Config
from torch import Tensor

from seas_mm.checkpoints.architecture import check_architecture
from seas_mm.checkpoints.checkpoint import MEMORIES, Checkpoint, model_of, versioned
from seas_mm.checkpoints.fit import check_fit
from seas_mm.errors import InputError


def check_config(
    config: Config, checkpoint: dict[str, Any], fresh: tuple[str, ...], source: str
) -> None:
    """Refuse a config whose model is not the checkpoint's, though the weights fit it."""
    if isinstance(config.get("model"), dict):  # a runner may be handed a built model
        stored = Checkpoint.of(Path(source), checkpoint["seas_mm"], {}).model
        changed = config.get("changed_settings") or ()
        changed = [changed] if isinstance(changed, str) else changed
        check_architecture(stored, json.loads(model_of(config)), fresh, changed, source)


def weights_to_resume(checkpoint: dict[str, Any], model: Any, source: object) -> dict[str, Tensor]:
    """Return all weights, the OIM memory among them."""
    if "optimizer" not in checkpoint:
        raise InputError(
            f"{source}: holds no optimiser state to resume; to fine-tune, set load_from and leave "
            "out --resume"
        )
    given, wanted = checkpoint["state_dict"], model.state_dict()
    for table in given.keys() & {memory + "table" for memory in MEMORIES} & wanted.keys():
        wanted[table] = given[table]  # its hook checks the length against the dataset
    check_fit(given, wanted, source)
    if "ema_state_dict" in checkpoint:  # the trained weights, where state_dict has their average
        trained = checkpoint["ema_state_dict"].items()
        check_fit({k[7:]: v for k, v in trained if k.startswith("module.")}, wanted, source)
    return versioned(given, model)


def weights_to_start_from(
    checkpoint: dict[str, Any], model: Any, fresh: tuple[str, ...], source: object
) -> dict[str, Tensor]:
    """Return the file's weights, with the model's own memory and ``fresh`` modules."""
    own = model.state_dict()
    given, wanted = (
        {key: value for key, value in weights.items() if not key.startswith((*MEMORIES, *fresh))}
        for weights in (checkpoint["state_dict"], own)
    )
    check_fit(given, wanted, source)
    # The copy outlives the memory's reset, which loading begins with.
    return versioned({key: given[key] if key in given else own[key].clone() for key in own}, model)
