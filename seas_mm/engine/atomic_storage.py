"""A storage backend through which MMEngine writes a local file whole or not at all."""

from pathlib import Path

from mmengine.fileio import LocalBackend, register_backend

from seas_mm.atomic import replacing

ATOMIC_STORAGE = "seas_atomic"


@register_backend(ATOMIC_STORAGE)
class AtomicStorage(LocalBackend):
    def put(self, obj: bytes, filepath: str | Path) -> None:
        with replacing(filepath) as scratch:
            scratch.write_bytes(obj)
