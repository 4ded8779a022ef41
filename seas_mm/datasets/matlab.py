"""Read MATLAB files."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np

from seas_mm.errors import InputError


def read_variable(path: Path, *names: str) -> np.ndarray:
    """Return the first of the variables ``names`` that the file holds."""
    from scipy.io import loadmat  # slow to import, and searching does without

    if not path.is_file():
        raise InputError(f"{path}: no such file")
    try:
        content = loadmat(path)
    except Exception as error:  # scipy raises a dozen kinds on damaged files
        raise InputError(f"{path}: not a readable MATLAB file ({error})") from error
    for name in names:
        if name in content:
            return content[name]
    raise InputError(f"{path}: has no variable {' or '.join(names)}")


def text(cell: np.ndarray) -> str:
    """Return the string in a cell."""
    return str(cell.item()).strip()


@contextmanager
def laid_out_as_published(path: Path) -> Iterator[None]:
    """Blame the file for any surprise in its structure."""
    try:
        yield
    except InputError:
        raise
    except (ValueError, IndexError, KeyError, TypeError, AttributeError) as error:
        raise InputError(f"{path}: not laid out as the published file ({error})") from error
