"""Refuse a config that would run a checkpoint's weights as another network.

Anchors, RoI sizes, pixel statistics or attention heads can differ while every shape agrees.
"""

import inspect
import json
from collections.abc import Iterator, Sequence
from typing import Any

from mmdet.registry import MODELS, TASK_UTILS

from seas_mm.checkpoints.safety import registered
from seas_mm.errors import InputError

# What only training reads, or what chooses among the results and leaves each as it is.
_FREE = (
    *("train_cfg", "sampler", "memory", "loss_", "pretrained", "init_cfg", "weight_init"),
    *("drop", "attn_drop", "frozen_", "norm_eval", "requires_grad", "momentum", "with_cp"),
    *("test_cfg", "score_thr", "nms_iou", "max_per_img", "share"),
    *("batch_augments", "pad_", "non_blocking", "_scope_"),
)
_SHOWN = 3
Setting = tuple[str, ...]


def check_architecture(
    stored: dict, wanted: dict, fresh: Sequence[str], changed: Sequence[str], source: object
) -> None:
    """Compare two models' configs, as JSON holds them.

    Args:
        fresh: prefixes of the weights that are not loaded, whose settings are then free.
        changed: dotted settings that are meant to differ.
    """
    stored, wanted = _spelt_out(stored), _spelt_out(wanted)
    parts = [_part_of(prefix, wanted) for prefix in fresh]
    free = parts + [tuple(name.removeprefix("model.").strip(".").split(".")) for name in changed]
    found = [
        (".".join(setting), old, new)
        for setting, old, new in _differences(stored, wanted, ())
        if not any(setting[: len(part)] == part for part in free)
        # Widths that a part hands down to a fresh one.
        and not any(setting[:-1] == part[: len(setting) - 1] for part in parts)
    ]
    if found:
        listed = "; ".join(
            f"model.{name} is {json.dumps(old)} there and {json.dumps(new)} in the config"
            for name, old, new in found[:_SHOWN]
        )
        raise InputError(
            f"{source}: holds another architecture: {listed}{'; ...' * (len(found) > _SHOWN)}. "
            "Use the config that it was trained with or, if you mean to run its weights so, set "
            f"changed_settings=[{','.join(name for name, _, _ in found)}]"
        )


def _spelt_out(config: Any) -> Any:
    """Give each component one name and all its defaults, and leave out the free settings."""
    if isinstance(config, list | tuple):
        return list(map(_spelt_out, config))
    if not isinstance(config, dict):
        return config
    if isinstance(name := config.get("type"), str):
        name = name.removeprefix("mmdet.").replace("SyncBN", "BN")
        component = next(registered(name, [MODELS, TASK_UTILS]), None)
        config = _defaults(component) | config | {"type": name}
    return {k: _spelt_out(value) for k, value in config.items() if not k.startswith(_FREE)}


def _defaults(component: Any) -> dict[str, Any]:
    defaults: dict[str, Any] = {}
    for base in getattr(component, "__mro__", ()):
        if "__init__" in vars(base):
            parameters = inspect.signature(base.__init__).parameters.values()
            defaults = {p.name: p.default for p in parameters if _is_plain(p.default)} | defaults
            if not any(p.kind is p.VAR_KEYWORD for p in parameters):
                break
    return defaults


def _is_plain(value: Any) -> bool:
    return isinstance(value, dict | list | tuple | str | int | float | None)


def _differences(old: Any, new: Any, setting: Setting) -> Iterator[tuple[Setting, Any, Any]]:
    if not (isinstance(old, dict) and isinstance(new, dict)):
        if old != new:
            yield setting, old, new
    elif old.get("type") != new.get("type") and setting:
        yield setting, old.get("type"), new.get("type")
    else:
        for key in old | new:
            # A width that only one states is otherwise derived, and the shapes have checked it.
            if (key in old and key in new) or not key.endswith(("channels", "dims")):
                yield from _differences(old.get(key), new.get(key), (*setting, key))


def _part_of(prefix: str, config: Any) -> Setting:
    """Return the innermost component of the config that holds the weights under a prefix."""
    part: Setting = ()
    for name in prefix.split("."):
        if not isinstance(config := config.get(name), dict):
            break
        part = (*part, name)
    return part or (prefix,)
