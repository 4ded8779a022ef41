"""Find and load configs, and build their runners."""

from pathlib import Path
from typing import Any

from mmdet.registry import RUNNERS
from mmengine.config import Config

import seas_mm.plugin  # noqa: F401
from seas_mm.errors import InputError

_PACKAGE = Path(__file__).parent
# A wheel carries the configs where mim expects them; a checkout has them beside the package.
SHIPPED = (_PACKAGE / ".mim" if (_PACKAGE / ".mim").is_dir() else _PACKAGE.parent) / "configs"
LOADERS = ("train_dataloader", "val_dataloader", "test_dataloader")


def find_config(name: str | Path) -> Path:
    """Return the file ``name``, or the shipped config of that name."""
    if Path(name).is_file():
        return Path(name)
    wanted = str(name).removesuffix(".py").removeprefix("configs/") + ".py"
    for path in sorted(SHIPPED.rglob("*.py")):
        if wanted in (path.name, path.relative_to(SHIPPED).as_posix()):
            return path
    raise InputError(f"{name}: no such file, and no config of that name in {SHIPPED}")


def load_config(
    name: str | Path, options: dict[str, Any] | None = None, data_root: str | Path | None = None
) -> Config:
    """Load a config, apply dotted ``options``, and point every dataset to ``data_root``."""
    path = find_config(name)
    if path.suffix not in (".py", ".json", ".yaml", ".yml"):
        raise InputError(f"{path}: not a config; one is a .py file")
    try:
        config = Config.fromfile(path)
    except SyntaxError as error:
        raise InputError(f"{path}, line {error.lineno}: {error.msg}") from error
    config.merge_from_dict(options or {})
    for loader in filter(None, map(config.get, LOADERS if data_root else ())):
        dataset = loader["dataset"]
        while "dataset" in dataset:  # inside RepeatDataset and its kin
            dataset = dataset["dataset"]
        dataset["data_root"] = str(data_root)
    return config


def build_runner(config: Config) -> Any:
    return RUNNERS.build(config)
