"""Keep Python's garbage collector off the million objects that torch and MMDetection bring.

It would search them again and again while they are imported, and at exit: seconds in all.
"""

import gc
import sys
from collections.abc import Iterator
from contextlib import contextmanager

_owns_process = False


def own_process() -> None:
    """Say that the process is a command of ours, and no caller's objects are in it."""
    global _owns_process
    _owns_process = True


@contextmanager
def importing() -> Iterator[None]:
    """Collect nothing in the block. In our own process, never look at its objects again."""
    was_enabled, modules = gc.isenabled(), len(sys.modules)
    gc.disable()
    try:
        yield
    finally:
        if _owns_process and len(sys.modules) > modules:
            gc.freeze()
        if was_enabled:
            gc.enable()
