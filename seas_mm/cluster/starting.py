"""Start Ray or join it, in a process that has the variables of ``ray_environment``."""

import logging
import os
import socket
from pathlib import Path
from typing import Any

import ray
from ray._private.node import Node
from ray._private.services import canonicalize_bootstrap_address
from ray._private.utils import get_num_cpus

from seas_mm.errors import InputError

_QUIET: dict[str, Any] = {"log_to_driver": False, "logging_level": logging.ERROR}
# Even with the dashboard and usage statistics off, the first asks three clouds' metadata services
# where it runs, and Ray has no option against that. The other two would only cost time.
_UNWANTED = ("start_api_server", "start_monitor", "start_log_monitor")
# With this count given, Ray does not look for TPUs, about which it would ask Google's service.
NO_TPUS = {"TPU": 0.0}


def leave_out_services() -> None:
    for name in _UNWANTED:
        if not hasattr(Node, name):
            raise InputError(
                f"Ray {ray.__version__} starts its services in an unknown way, so it cannot be "
                "kept off the network; install the version that seas-mm's ray extra names"
            )
        setattr(Node, name, lambda *args, **options: None)


def start_local(scratch: Path) -> None:
    leave_out_services()
    cores = int(get_num_cpus())
    if hasattr(os, "sched_getaffinity"):
        cores = min(cores, len(os.sched_getaffinity(0)))
    ray.init(
        "local",
        num_cpus=cores,
        resources=NO_TPUS,
        include_dashboard=False,
        _temp_dir=str(scratch / "r"),  # Ray opens its folder to all, so it lies in a private one
        **_QUIET,
    )


def join(address: str) -> None:
    try:  # Ray would try for minutes
        found = canonicalize_bootstrap_address(address) if address == "auto" else address
        host, _, port = str(found).rpartition(":")
        socket.create_connection((host.strip("[]"), int(port)), timeout=10).close()
    except OSError as error:
        cause = error.strerror or str(error)
        raise InputError(f"{address}: no Ray cluster answers there ({cause})") from error
    try:
        ray.init(address, **_QUIET)
    except Exception as error:
        cause = str(error.__cause__ or error)
        if "No node info found" in cause:
            cause = f"this machine is no node of it; run ray start --address={address} here"
        raise InputError(f"{address}: this Ray cluster cannot be joined ({cause})") from error
