"""Person search with SEAS, as an MMDetection plugin.

Importing the package is cheap; importing :mod:`seas_mm.plugin` fills the registries.
"""

import os
from importlib import import_module
from typing import Any

from seas_mm.compat.config_bases import allow_shipped_bases
from seas_mm.compat.ops import provide_missing_ops

__version__ = "0.1.0"

_PUBLIC = {
    "InputError": "seas_mm.errors",
    "PersonSearchInferencer": "seas_mm.inference.inferencer",
    "PersonIndex": "seas_mm.api",
    "Query": "seas_mm.search.query",
    "RayOptions": "seas_mm.cluster.options",
    "SeveralPeopleError": "seas_mm.search.query",
    "adapt_model": "seas_mm.adapt.run",
    "export_onnx": "seas_mm.inference.export",
    "serve": "seas_mm.web.server",
}

# After each product, numpy's threads would spin for 0.1 s on the cores that torch needs next.
os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "16")  # 2 ** 16 cycles
provide_missing_ops()
allow_shipped_bases()


def __getattr__(name: str) -> Any:
    if name not in _PUBLIC:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from seas_mm.compat.installation import needing_torch

    with needing_torch(name):
        return getattr(import_module(_PUBLIC[name]), name)
