"""Give torch's kernels as many threads as they plan for."""

import ctypes
import os
from importlib import import_module

import torch


def keep_whole_thread_teams() -> None:
    """Undo OpenCV's ``omp_set_dynamic(1)``, unless the user asked for it with ``OMP_DYNAMIC``.

    An OpenCV built with OpenMP, as conda-forge's is, sets it at import for the whole process. A
    busy machine then starts fewer threads than oneDNN planned for, and oneDNN waits for the rest
    for ever.
    """
    import_module("cv2")
    if "OMP_DYNAMIC" not in os.environ and (runtime := openmp_runtime()):
        runtime.omp_set_dynamic(0)


def openmp_runtime() -> ctypes.CDLL | None:
    """Return a handle on the OpenMP functions that torch is linked to, if it shows any."""
    library = ctypes.CDLL(torch._C.__file__)
    return library if hasattr(library, "omp_set_dynamic") else None
