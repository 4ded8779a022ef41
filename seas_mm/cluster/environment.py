"""The variables under which Ray keeps to itself. It reads them when it is imported."""

import os
import secrets
import sys
from pathlib import Path

_QUIET = {
    # Despite its name, this makes Ray take loopback for this machine's address on every system.
    # Otherwise it finds one by aiming a socket at a public DNS server, and listens on all of them.
    "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",
    "RAY_USAGE_STATS_ENABLED": "0",
}
_LOCAL = {
    "RAY_AUTH_MODE": "token",
    "RAY_worker_niceness": "0",  # as a run without Ray has
    # Each worker has variables of its own, so a process started ahead would fit none.
    "RAY_enable_worker_prestart": "0",
    "RAY_prestart_worker_first_driver": "0",
}
_KEPT = ("RAY_OVERRIDE_RESOURCES",)


def ray_environment(is_local: bool) -> dict[str, str]:
    """Return this process's variables, for one that starts Ray or joins a cluster."""
    variables = dict(os.environ)
    variables.pop("RAY_ADDRESS", None)
    if is_local:
        # Others name a cluster too, or its store, its token or a place to send events to.
        variables = {k: v for k, v in variables.items() if not k.startswith("RAY_") or k in _KEPT}
        variables |= _LOCAL | {"RAY_AUTH_TOKEN": secrets.token_hex(32)}
    paths = os.pathsep.join(str(Path(path).absolute()) for path in sys.path)
    return variables | _QUIET | {"PYTHONPATH": paths}
