"""Let a config anywhere inherit a shipped one, as ``_base_ = "seas_mm::FOLDER/NAME.py"``.

MMEngine knows only OpenMMLab's own packages by that spelling. It would also look for a registry
of the package's name, and for files that an editable install lacks. This module imports no
library, so that importing ``seas_mm`` stays cheap.
"""

import os
import sys
from importlib.machinery import ModuleSpec, PathFinder
from pathlib import Path
from types import ModuleType
from typing import Any

from seas_mm.errors import InputError

_PACKAGE = Path(__file__).parents[1]
# A wheel carries the configs where mim expects them; a checkout has them beside the package.
SHIPPED = (_PACKAGE / ".mim" if (_PACKAGE / ".mim").is_dir() else _PACKAGE.parent) / "configs"
PREFIX = "seas_mm::"
_READER = "mmengine.config.config"


def shipped_config(name: str) -> Path:
    """Return the shipped config with this file name, or this path under ``configs``."""
    wanted = name.removeprefix(PREFIX).removesuffix(".py").removeprefix("configs/") + ".py"
    for path in sorted(SHIPPED.rglob("*.py")):
        if wanted in (path.name, path.relative_to(SHIPPED).as_posix()):
            return path
    raise InputError(f"{name}: no such file, and no config of that name in {SHIPPED}")


def find_config(name: str | Path) -> Path:
    """Return the file ``name``, or the shipped config of that name."""
    is_file = os.path.isfile(name)  # noqa: PTH113, as Path raises for a name that is too long
    return Path(name) if is_file else shipped_config(str(name))


def allow_shipped_bases() -> None:
    """Teach MMEngine the prefix: now, or as soon as it is imported."""
    if _READER in sys.modules:
        _teach(sys.modules[_READER])
    else:
        sys.meta_path.insert(0, _ReaderFinder())


def _teach(reader: ModuleType) -> None:
    locate = reader.Config._get_cfg_path

    def locate_base(base: str, heir: str) -> tuple[str, str | None]:
        return (str(shipped_config(base)), None) if base.startswith(PREFIX) else locate(base, heir)

    reader.Config._get_cfg_path = staticmethod(locate_base)


class _ReaderFinder:
    def find_spec(self, name: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
        spec: Any = PathFinder.find_spec(name, path) if name == _READER else None
        if spec is not None:
            execute = spec.loader.exec_module

            def execute_and_teach(module: ModuleType) -> None:
                execute(module)
                _teach(module)

            spec.loader.exec_module = execute_and_teach
        return spec
