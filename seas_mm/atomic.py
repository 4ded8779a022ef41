"""Write a file whole or not at all."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from seas_mm.paths import derived_name

_MAX_SCRATCH_NAME = 64  # bytes; some drives allow far fewer than 255


@contextmanager
def replacing(path: str | Path) -> Iterator[Path]:
    """Yield a scratch path that takes the place of ``path`` once it is safely on disk."""
    path = Path(path)
    scratch = path.parent / derived_name(
        f".{path.name}", f".{os.getpid()}.partial", _MAX_SCRATCH_NAME
    )
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        yield scratch
        with scratch.open("rb+") as file:
            os.fsync(file.fileno())
        scratch.replace(path)
    except OSError as error:
        raise OSError(f"{path}: cannot be written ({error.strerror or error})") from error
    finally:
        with suppress(OSError):  # it would hide the first error
            scratch.unlink()
