"""Import OpenVINO without the usage report that its package sends to Google Analytics."""

import sys
import threading
from importlib import import_module
from typing import Any

from seas_mm.compat.installation import require_extra

# The package imports its model converter if it can, and that import sends the report.
_CONVERTER = "openvino.tools.ovc"
_lock = threading.Lock()


def import_openvino() -> Any:
    """Return the package. A caller who asks it for ``convert_model`` gets the converter then."""
    with _lock:
        if "openvino" in sys.modules:
            return import_module("openvino")
        require_extra("two-step", "openvino")
        modules: dict[str, Any] = sys.modules
        modules[_CONVERTER] = None  # makes its import fail
        try:
            openvino = import_module("openvino")
        finally:
            del modules[_CONVERTER]
        vars(openvino).setdefault("__getattr__", _left_out)
        return openvino


def _left_out(name: str) -> Any:
    if name != "convert_model":
        raise AttributeError(f"module 'openvino' has no attribute {name!r}")
    return import_module(_CONVERTER).convert_model
