"""Judge a path before the work that needs it, and derive names that still fit a drive."""

import os
import stat
import tempfile
import zlib
from collections.abc import Iterable
from pathlib import Path

from seas_mm.errors import InputError

_MODELS_VARIABLE = "SEAS_MODELS"
_MAX_NAME = 255  # bytes, on all common drives


def check_input(path: str | Path) -> None:
    if not os.path.isfile(path):  # noqa: PTH113, as Path raises for a name that is too long
        raise InputError(f"{path}: no such file")


def check_output(path: str | Path) -> None:
    """Refuse a path at which no file can be written. Nothing is made or changed."""
    mode = _mode(Path(path), path)
    if mode is not None and not stat.S_ISREG(mode):
        raise InputError(f"{path}: is not a plain file; name a file to write")
    _check_place(Path(path).absolute().parent, Path(path))


def check_output_folder(path: str | Path) -> None:
    """Refuse a path that is no folder to write in, and cannot become one."""
    mode = _mode(Path(path), path)
    if mode is not None and not stat.S_ISDIR(mode):
        raise InputError(f"{path}: is a file; name a folder")
    _check_place(Path(path).absolute(), Path(path))


def users_model_file(name: str | Path) -> Path | None:
    """Return a file of the user's own folder of models, which may hold only some."""
    if not (folder := os.environ.get(_MODELS_VARIABLE)):
        return None
    return path if (path := Path(folder, name).expanduser()).is_file() else None


def models_folder_advice(files: Iterable[tuple[str, str]], separator: str) -> str:
    """Tell how to do without a failed download. Each file is an address and its name there."""
    wanted = separator.join(f"{url} as DIR/{name}" for url, name in files)
    setting = f"set the environment variable {_MODELS_VARIABLE}=DIR"
    return f". To use a local folder, save {wanted}, and {setting}"


def derived_name(name: str, ending: str, limit: int = _MAX_NAME) -> str:
    """Return ``name + ending``. Over ``limit`` bytes, a hash replaces the end of the name."""
    if len(os.fsencode(name + ending)) <= limit:
        return name + ending
    ending = f"-{zlib.crc32(os.fsencode(name)):08x}{ending}"
    while name and len(os.fsencode(name + ending)) > limit:
        name = name[:-1]
    return name + ending


def _check_place(folder: Path, named: Path) -> None:
    present = next(place for place in (folder, *folder.parents) if _mode(place, named) is not None)
    # A drive judges a name only within a folder that exists.
    for name in named.absolute().relative_to(present).parts:
        _mode(present / name, named)
    try:
        tempfile.TemporaryFile(dir=present).close()  # permissions alone do not tell
    except OSError as error:
        raise InputError(
            f"{named}: cannot be written, as {present} is not a writable folder ({error.strerror})"
        ) from error


def _mode(path: Path, named: object) -> int | None:
    """Return what is at a path, or None if nothing is."""
    try:
        return path.stat().st_mode
    except (FileNotFoundError, NotADirectoryError):
        return None
    except (OSError, ValueError) as error:
        cause = getattr(error, "strerror", error)
        raise InputError(f"{named}: cannot be written ({cause})") from error
