"""Check that weights fit a model exactly."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import torch
from torch import Tensor

from seas_mm.errors import InputError


def check_fit(given: Mapping[str, Any], wanted: Mapping[str, Tensor], source: object) -> None:
    """Refuse missing, unexpected, misshapen and non-finite weights, naming ``source``."""
    shared = [key for key in wanted if key in given]
    faults = {
        "missing": [key for key in wanted if key not in given],
        "unexpected": [key for key in given if key not in wanted],
        "misshapen": [
            f"{key} is {tuple(getattr(given[key], 'shape', ()))}, not {tuple(wanted[key].shape)}"
            for key in shared
            if not _has_shape(given[key], wanted[key])
        ],
        "not finite": [key for key in shared if not _is_finite(given[key])],
    }
    found = [f"{len(keys)} {kind} (first: {keys[0]})" for kind, keys in faults.items() if keys]
    if found:
        raise InputError(f"{source}: the weights do not fit the model: {'; '.join(found)}")


@contextmanager
def fitting(source: object, advice: str) -> Iterator[None]:
    """Turn a misfit, ours or that of a library's loader, into one line that ends in ``advice``."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{error}. {advice}") from error
    except (RuntimeError, ValueError, KeyError, AssertionError) as error:
        cause = " ".join(str(error).split())[:200]
        raise InputError(
            f"{source}: the weights do not fit the model: {cause}. {advice}"
        ) from error


def _is_finite(given: Any) -> bool:
    if not isinstance(given, Tensor):
        return True
    # The sum is several times quicker, but it may overflow.
    return bool(given.sum().isfinite() or given.isfinite().all())


def _has_shape(given: Any, wanted: Tensor) -> bool:
    """An empty buffer of bytes, such as that for an ONNX graph, takes any number of them."""
    if wanted.dtype == torch.uint8 and not wanted.numel():
        return isinstance(given, Tensor) and (given.dtype, given.ndim) == (torch.uint8, 1)
    return isinstance(given, Tensor) and given.shape == wanted.shape
