"""Vet the model that a checkpoint describes, before anything is built from it.

MMEngine's registries import and call any dotted ``type``, and mmcv evaluates the name of its NMS.
"""

from collections.abc import Iterator, Sequence
from importlib import import_module
from typing import Any

from mmdet.registry import MODELS, TASK_UTILS, TRANSFORMS
from mmengine.registry import Registry
from mmpretrain.registry import MODELS as MMPRETRAIN_MODELS

from seas_mm.errors import InputError

_OP_NAMES = ("nms", "soft_nms", "RoIAlign", "RoIPool")
_LIBRARIES = ("mmdet.", "mmcv.", "mmengine.", "mmpretrain.")
# The libraries also register components that download models or evaluate their arguments.
_INERT_LIBRARY_PARTS = (
    "mmcv.cnn.bricks.",
    "mmcv.ops.",
    "mmcv.transforms.processing",
    "mmcv.transforms.loading",
    "mmdet.datasets.transforms.formatting",
    "mmdet.datasets.transforms.loading",
    "mmdet.datasets.transforms.transforms",
    "mmdet.models.backbones.",
    "mmdet.models.data_preprocessors.",
    "mmdet.models.dense_heads.",
    "mmdet.models.detectors.",
    "mmdet.models.layers.",
    "mmdet.models.losses.",
    "mmdet.models.necks.",
    "mmdet.models.roi_heads.",
    "mmdet.models.task_modules.assigners.",
    "mmdet.models.task_modules.coders.",
    "mmdet.models.task_modules.prior_generators.",
    "mmdet.models.task_modules.samplers.",
    "mmengine.utils.dl_utils.parrots_wrapper",  # SyncBN
    "mmpretrain.models.backbones.",
)
# Among those, these read a teacher's config, a language model or weights while they are built.
_ACTIVE_LIBRARY_PARTS = (
    "mmdet.models.dense_heads.atss_vlfusion_head",
    "mmdet.models.detectors.glip",
    "mmdet.models.detectors.grounding_dino",
    "mmdet.models.detectors.kd_one_stage",
    "mmdet.models.detectors.lad",
    "mmpretrain.models.backbones.timm_backbone",
)


def check_names(model: dict, pipeline: list[dict], source: object) -> None:
    """Refuse every name that is not already registered as an inert component."""
    for config, registries in ((model, [MODELS, TASK_UTILS]), (pipeline, [TRANSFORMS])):
        for name in _types(config, source):
            if name in _OP_NAMES:
                continue
            components = list(registered(name, registries)) if isinstance(name, str) else []
            if not components:
                raise InputError(
                    f"{source}: names the component {name!r}, which is not registered. If you "
                    "trust the module that defines it, pass --import MODULE, or import it first"
                )
            for module in (component.__module__ for component in components):
                if module.startswith(_LIBRARIES) and not _is_inert(module):
                    raise InputError(
                        f"{source}: names {name!r} of {module}, which a checkpoint may not build; "
                        "to allow it, register a subclass in your own module"
                    )


def _is_inert(module: str) -> bool:
    return module.startswith(_INERT_LIBRARY_PARTS) and not module.startswith(_ACTIVE_LIBRARY_PARTS)


def _types(config: Any, source: object) -> Iterator[Any]:
    if isinstance(config, dict):
        if config.pop("_scope_", None) not in (None, "mmdet"):
            raise InputError(f"{source}: its model sets _scope_, which would import a package")
        config.pop("init_cfg", None)  # may name a download, and the weights are at hand
        if isinstance(config.get("type"), str):
            config["type"] = config["type"].removeprefix("mmdet.")  # the default scope
        if "type" in config:
            yield config["type"]
        config = list(config.values())
    if isinstance(config, list):
        for item in config:
            yield from _types(item, source)


def registered(name: str, registries: Sequence[Registry]) -> Iterator[Any]:
    if name.startswith("mmpretrain."):  # as MMDetection's configs name some backbones
        import_module("mmpretrain.models")
        name, registries = name.removeprefix("mmpretrain."), [MMPRETRAIN_MODELS]
    for registry in registries:
        for level in (registry, registry.root):
            if name in level.module_dict:
                yield level.module_dict[name]
                break
