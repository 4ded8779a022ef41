"""Import a library without the costly modules that it names at its top, but seldom runs."""

import sys
from importlib import import_module
from inspect import isfunction
from types import ModuleType
from typing import Any


def import_deferring(library: str, costly: str, function: str) -> None:
    """Import ``library``. Its ``from costly import function`` takes effect at the first call."""
    stand_in = sys.modules.setdefault(costly, ModuleType(costly))
    if stand_in.__spec__ is not None:  # the real one
        import_module(library)
        return

    def withdraw() -> None:
        if sys.modules.get(costly) is stand_in:
            del sys.modules[costly]

    def real(name: str) -> Any:
        if name.startswith("__"):
            raise AttributeError(name)
        withdraw()
        return getattr(import_module(costly), name)

    def call(*args: Any, **kwargs: Any) -> Any:
        return real(function)(*args, **kwargs)

    vars(stand_in).update({function: call, "__getattr__": real})
    try:
        import_module(library)
    finally:
        withdraw()


def import_without_compiler(library: str) -> None:
    """Import a library that marks functions with ``torch.compiler.disable``, which loads it all.

    They get the mark that torch gives its own functions, which waits for their first call.
    """
    import torch

    eager = torch.compiler.disable

    def disable(fn: Any = None, *args: Any, **options: Any) -> Any:
        is_plain = isfunction(fn) and not (args or options)
        return torch._disable_dynamo(fn) if is_plain else eager(fn, *args, **options)

    torch.compiler.disable = disable
    try:
        import_module(library)
    finally:
        torch.compiler.disable = eager
