"""Find and load configs, and build their runners."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import mmdet
from mmdet.registry import MODELS, RUNNERS
from mmengine.config import Config

import seas_mm.plugin  # noqa: F401
from seas_mm.compat.config_bases import SHIPPED as SHIPPED
from seas_mm.compat.config_bases import find_config as find_config
from seas_mm.datasets.mixes import leaf_configs
from seas_mm.datasets.packing import with_mirrored_view
from seas_mm.errors import InputError
from seas_mm.limits import DETECTORS_TAKEN

_MMDET = "mmdet::"
_SUFFIXES = (".py", ".json", ".yaml", ".yml")
LOADERS = ("train_dataloader", "val_dataloader", "test_dataloader")


def load_config(
    name: str | Path, options: dict[str, Any] | None = None, data_root: str | Path | None = None
) -> Config:
    """Load a config, apply dotted ``options``, and point its datasets to ``data_root``."""
    path = find_config(name)
    if path.suffix not in _SUFFIXES:
        raise InputError(f"{path}: not a config; one is a .py file")
    try:
        config = Config.fromfile(path)
    except SyntaxError as error:
        raise InputError(f"{path}, line {error.lineno}: {error.msg}") from error
    except (NameError, AssertionError, TypeError, KeyError, AttributeError) as error:
        raise InputError(f"{path}: the config does not run: {error}") from error
    try:
        config.merge_from_dict(options or {})
    except (TypeError, KeyError) as error:
        raise InputError(f"{path}: an option does not fit the config: {error}") from error
    if isinstance(detector := config.get("model", {}).get("detector"), str):
        config.model.detector = _detector_of(detector)
    elif isinstance(kind := (detector or {}).get("type"), str) and MODELS.get(kind) is None:
        raise InputError(
            f"{path}: the detector {kind!r} is not registered; --import MODULE adds your own. "
            f"{DETECTORS_TAKEN}"
        )
    if data_root:
        move_datasets(config, [str(data_root)])
    return config


def move_datasets(config: Config, folders: Sequence[str], loaders: Sequence[str] = LOADERS) -> None:
    """Point datasets to other folders.

    ``OLD=NEW`` moves those whose ``data_root`` is OLD. A folder alone takes the place of the other
    roots that ``loaders`` read, unless that would turn a mix of datasets into copies of one.
    """
    datasets = {key: leaf_configs((config.get(key) or {}).get("dataset")) for key in LOADERS}
    placed = [(leaf, _root(leaf)) for group in datasets.values() for leaf in group]
    named, alone = _sort_folders(folders, {root for _, root in placed})
    moves = dict(named)
    for key in loaders if alone else ():
        others = sorted({_root(leaf) for leaf in datasets[key]} - named.keys())
        if len(alone) > 1 or len(others) > 1:
            raise InputError(
                f"{alone[0]}: which dataset is this? {key} reads {', '.join(others)}; name each "
                f"folder as in --data-root {(others or ['OLD'])[0]}={alone[0]}"
            )
        moves |= dict.fromkeys(others, alone[0])
    for leaf, root in placed:
        if root in moves:
            leaf["data_root"] = moves[root]


def _root(dataset: dict[str, Any]) -> str:
    return str(Path(dataset.get("data_root") or ""))


def _sort_folders(folders: Sequence[str], roots: set[str]) -> tuple[dict[str, str], list[str]]:
    """Return the moves written as ``OLD=NEW``, and the folders that stand alone."""
    named, alone = {}, []
    for folder in folders:
        old, equals, new = folder.partition("=")
        if equals and str(Path(old)) in roots:
            named[str(Path(old))] = new
        elif equals and not Path(folder).expanduser().exists():
            known = ", ".join(sorted(roots))
            raise InputError(
                f"{folder}: no such folder, and {old} is none of the config's: {known}"
            )
        else:
            alone.append(folder)
    return named, alone


def augment_test(config: Config) -> None:
    """Test with the config's ``tta_model`` and ``tta_pipeline``, as MMDetection's --tta does."""
    config.model = {**config.get("tta_model", {"type": "SearchTTAModel"}), "module": config.model}
    for dataset in leaf_configs(config.test_dataloader["dataset"]):
        dataset["pipeline"] = config.get("tta_pipeline") or with_mirrored_view(dataset["pipeline"])


def _detector_of(name: str) -> dict[str, Any]:
    """Return the model of an MMDetection config: a file, or ``mmdet::FOLDER/NAME.py``."""
    path = Path(name).expanduser()
    if name.startswith(_MMDET):
        path = Path(mmdet.__file__).parent / ".mim" / "configs" / name.removeprefix(_MMDET)
    if path.suffix not in _SUFFIXES or not path.is_file():
        raise InputError(f"{path}: no such config, for model.detector. {DETECTORS_TAKEN}")
    if not isinstance(model := _without_sources(load_config(path).to_dict().get("model")), dict):
        raise InputError(f"{path}: has no model, for model.detector. {DETECTORS_TAKEN}")
    # Some detectors count on their own pipeline to pad pictures.
    preprocessor = model.setdefault("data_preprocessor", {"type": "DetDataPreprocessor"})
    preprocessor.setdefault("pad_size_divisor", 32)
    preprocessor.pop("batch_augments", None)
    return model


def _without_sources(config: Any) -> Any:
    """Leave out where training took its first weights and its components from."""
    if isinstance(config, list | tuple):
        return type(config)(map(_without_sources, config))
    if not isinstance(config, dict):
        return config
    dropped = ("init_cfg", "pretrained", "_scope_")
    return {key: _without_sources(value) for key, value in config.items() if key not in dropped}


def build_runner(config: Config) -> Any:
    return RUNNERS.build(config)
