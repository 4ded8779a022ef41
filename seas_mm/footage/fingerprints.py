"""Tell files apart by their content."""

import hashlib
from functools import lru_cache
from pathlib import Path


def stamp_of(path: Path) -> tuple[int, str]:
    """Return the size, and a text that changes whenever the content may have."""
    status = path.stat()
    return status.st_size, f"{status.st_size}:{status.st_mtime_ns}:{status.st_ctime_ns}"


@lru_cache(maxsize=1024)
def digest_of(path: Path, size: int, stamp: str) -> str:
    """Hash the first ``size`` bytes. The ``stamp`` only keys the cache."""
    digest = hashlib.sha256()
    with path.open("rb") as file:
        while size > 0 and (block := file.read(min(size, 1 << 20))):
            digest.update(block)
            size -= len(block)
    return digest.hexdigest()[:32]
