"""An index's folder: create it, read it while it changes, and write to it alone."""

import shutil
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TypeVar

from filelock import FileLock, Timeout

from seas_mm.errors import InputError
from seas_mm.index.manifest import MANIFEST, MODEL, Manifest
from seas_mm.index.store import Store

Result = TypeVar("Result")
_LOCK = "seas-index.lock"


class IndexFolder:
    def __init__(self, path: str | Path) -> None:
        self.path = Path(path).expanduser().resolve()
        self._store: Store | None = None

    def exists(self) -> bool:
        return (self.path / MANIFEST).exists()

    def create(self, manifest: Manifest, write_model: Callable[[Path], None]) -> None:
        """Make an empty index, readable by its owner alone. The manifest comes last."""
        if self.path.exists() and not (self.path / _LOCK).exists() and any(self.path.iterdir()):
            raise InputError(f"{self.path}: holds other files; name a new or empty folder")
        self.path.mkdir(parents=True, exist_ok=True)
        self.path.chmod(0o700)
        with self._locked():
            if not self.exists():
                self.sweep(keep=None)
                write_model(self.path / MODEL)
                Store.create(manifest.tables(self.path), manifest.embed_dims)
                manifest.write(self.path)

    def open(self) -> tuple[Manifest, Store]:
        """Return the index as it is now."""
        manifest = Manifest.read(self.path)
        if self._store and self._store.folder == manifest.tables(self.path):
            self._store.refresh()
        else:
            self._store = Store(manifest.tables(self.path))
        return manifest, self._store

    def read(self, reader: Callable[[Manifest, Store], Result]) -> Result:
        """Call ``reader``, and again if a writer's clean-up took files from under it."""
        for _ in range(3):
            try:
                return reader(*self.open())
            except (RuntimeError, OSError) as error:
                cause, self._store = error, None
        raise InputError(f"{self.path}: the index cannot be read ({cause})") from cause

    @contextmanager
    def writing(self) -> Iterator[tuple[Manifest, Store]]:
        """Be the only writer, having cleared up after any that was killed."""
        Manifest.read(self.path)
        with self._locked():
            manifest = Manifest.read(self.path)
            store = Store(manifest.tables(self.path))  # not the readers', whose view holds still
            self.sweep(keep=store.folder)
            store.recover()
            yield manifest, store

    def sweep(self, keep: Path | None) -> None:
        """Delete every generation of the tables but one."""
        for tables in self.path.glob("tables-[0-9]*"):
            if tables != keep:
                shutil.rmtree(tables)

    @contextmanager
    def _locked(self) -> Iterator[None]:
        try:
            with FileLock(self.path / _LOCK, timeout=0):
                yield
        except Timeout:
            raise InputError(f"{self.path}: another process is writing to this index") from None
