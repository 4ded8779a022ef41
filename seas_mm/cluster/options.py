"""Which Ray to use, and how much of it."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from importlib.util import find_spec

from seas_mm.errors import InputError


@dataclass(frozen=True)
class RayOptions:
    """The ``--ray`` options of ``seas index``.

    Attributes:
        address: HOST:PORT of a cluster's head, or ``auto`` for the cluster that this machine is
            part of. Without one, Ray is started for this machine alone.
        workers: the most workers to use; by default, as many as fit.
        cores: those of each worker. By default a machine's GPUs share them, and a worker without
            a GPU has one, or more where memory is short.
        imports: modules that each worker imports, because they register the model's components.
    """

    address: str | None = None
    workers: int | None = None
    cores: int | None = None
    imports: Sequence[str] = ()

    def __post_init__(self) -> None:
        if self.address not in (None, "auto"):
            match = re.fullmatch(r"(?:[\w.-]+|\[[0-9a-fA-F:]+\]):([0-9]{1,5})", str(self.address))
            if not (match and 0 < int(match[1]) < 2**16):
                raise InputError(
                    f"{self.address!r} is no address of a Ray cluster; give the HOST:PORT that "
                    "ray start --head printed, or auto"
                )
        for name, count in (("workers", self.workers), ("cores", self.cores)):
            if count is not None and not (isinstance(count, int) and count > 0):
                raise InputError(f"Ray's {name} must be a positive whole number, unlike {count}")
        if isinstance(self.imports, str):
            raise InputError(f"imports is a list of modules, such as [{self.imports!r}]")

    def check_usable(self, device: str | None) -> None:
        if device not in (None, "cpu", "cuda"):
            raise InputError(
                f"the device is {device!r}, but Ray gives each worker its own; choose cpu or "
                "cuda, and leave GPUs out with CUDA_VISIBLE_DEVICES"
            )
        if find_spec("ray") is None:
            raise InputError("Ray is not installed; add it with pip install 'seas-mm[ray]'")
