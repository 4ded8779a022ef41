"""What is installed, and the mend for each known mismatch."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module, metadata
from importlib.util import find_spec

from seas_mm.compat.ops import EXTENSION, has_compiled_ops
from seas_mm.errors import MissingPackageError

_FULL_SET_UP = (
    *("torch", "torchvision", "mmengine", "mmcv", "mmdet", "mmpretrain", "timm", "safetensors"),
    *("matplotlib", "lancedb"),
)


def version(distribution: str) -> str | None:
    """Return a distribution's version, or None if it is not installed."""
    try:
        return metadata.version(distribution)
    except metadata.PackageNotFoundError:
        # conda-forge's mmengine comes without metadata.
        if distribution == "mmengine" and find_spec(distribution):
            return str(import_module("mmengine.version").__version__)
        return None


def release(distribution: str) -> tuple[int, ...]:
    """Return a version's first three numbers, or nothing if it is not installed."""
    return tuple(int(part) for part in re.findall(r"\d+", version(distribution) or "")[:3])


def require_extra(extra: str, *modules: str) -> None:
    """Refuse to go on without the modules of an optional extra."""
    for module in modules:
        if find_spec(module) is None:
            raise MissingPackageError(
                f"{module} is not installed: in seas_mm's folder, run pip install '.[{extra}]'"
            )


@contextmanager
def needing_torch(what: str) -> Iterator[None]:
    """Say in one line why an import fails in the set-up for searching, which has no torch."""
    try:
        yield
    except ModuleNotFoundError as error:
        if str(error.name).partition(".")[0] not in _FULL_SET_UP or find_spec("torch"):
            raise
        raise MissingPackageError(_without_torch(what)) from None


def _without_torch(what: str) -> str:
    return (
        f"{what} needs the full set-up, with torch and MMDetection: in seas_mm's folder, run "
        "make install, and use its .venv"
    )


def fatal_problems() -> Iterator[str]:
    """Yield what stops models from being built, each with its mend."""
    if find_spec("torch") is None:
        yield _without_torch("this")
        return
    missing = [name for name in ("mmcv", "mmengine") if find_spec(name) is None]
    if missing:
        yield (
            f"{' and '.join(missing)} not installed: run pip install mmcv-lite==2.1.0 "
            "mmengine==0.10.7 (the [standalone] extra of seas-mm)"
        )
        return
    mmcv = "mmcv" if version("mmcv") else "mmcv-lite"
    if release(mmcv) >= (2, 2) and release("mmdet") <= (3, 3, 0):
        yield f"mmdet 3.3 refuses {mmcv} {version(mmcv)}: run pip install {mmcv}==2.1.0"
    try:
        import_module("cv2")
    except ImportError as error:
        yield (
            f"OpenCV does not load ({error}): run pip uninstall -y opencv-python && "
            "pip install --force-reinstall --no-deps opencv-python-headless"
        )
        return
    if has_compiled_ops():
        try:
            import_module("torch")
            import_module(EXTENSION)
        except ImportError as error:
            yield (
                f"mmcv's compiled ops do not fit this torch ({error}): "
                "run pip uninstall -y mmcv && pip install mmcv-lite==2.1.0"
            )


def lesser_problems() -> Iterator[str]:
    """Yield mismatches that break only some uses, each with its mend."""
    if version("mmcv") and version("mmcv-lite"):
        yield "mmcv and mmcv-lite overwrite each other: uninstall both, then install one"
    if release("numpy") >= (2,) and () < release("torch") < (2, 3):
        yield "torch before 2.3 cannot exchange arrays with NumPy 2: run pip install 'numpy<2'"
    if find_spec("pkg_resources") is None:
        yield "mim and mmdet:: config bases need pkg_resources: run pip install 'setuptools<82'"
    try:
        import_module("torchvision.ops")
    except (ImportError, RuntimeError) as error:
        yield f"torchvision does not load ({error}): install it with torch, in one pip command"
