"""An index's folder: create it, read it while it changes, and write to it alone."""

import json
import logging
import re
import shutil
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from seas_mm.atomic import replacing
from seas_mm.errors import InputError, StorageError
from seas_mm.index.committer import Committer
from seas_mm.index.ledger import Ledger
from seas_mm.index.manifest import FORMAT_VERSION, Manifest, Vet
from seas_mm.index.memo import Memo
from seas_mm.index.recognition import Recogniser
from seas_mm.index.snapshot import Snapshot, Snapshots

MANIFEST, MODEL = "index.json", "model.pth"
_LOCK = "seas-index.lock"
_TABLES, _DRAFT, _READY = "tables", "tables.partial", "tables.ready"
_REBUILDING, _REBUILT, _DROPPED = "seas-rebuild.draft", "seas-rebuild.ready", "seas-rebuild.dropped"
_REPLACED = "tables.replaced."
_MIGRATION_WAIT = 30.0
_log = logging.getLogger("seas_mm")


class BusyError(InputError):
    """Another process is writing."""


class IndexFolder:
    """``index.json`` states the format. The ledger holds a copy, from which it is restored."""

    def __init__(self, path: str | Path) -> None:
        self.path = Path(path).expanduser().resolve()
        self._tables = self.path / _TABLES
        self._snapshots = Snapshots(self._tables)

    def exists(self) -> bool:
        """Tell whether any part of an index is here that a new one would replace."""
        is_ours = (self.path / _LOCK).exists() or (self.path / MODEL).exists()
        has_tables = self._tables.exists() or bool(self._generations() or self._replaced())
        return (self.path / MANIFEST).exists() or (is_ours and has_tables)

    def is_whole(self) -> bool:
        """Tell whether ``create`` ran to its end."""
        return self._tables.exists()

    def check_vacant(self) -> None:
        if self.path.exists() and not (self.path / _LOCK).exists() and any(self.path.iterdir()):
            raise InputError(f"{self.path}: holds other files; name a new or empty folder")

    def create(self, manifest: Manifest, write_model: Callable[[Path], None]) -> None:
        """Make an empty index, readable by its owner alone."""
        self.check_vacant()
        self.path.mkdir(parents=True, exist_ok=True)
        try:
            self.path.chmod(0o700)
        except OSError as error:
            raise InputError(
                f"{self.path}: cannot be made private ({error.strerror}); name a folder of your "
                "own, on a drive that knows owners"
            ) from error
        with self._locked():
            if not self.exists():
                write_model(self.path / MODEL)
                self._build_tables(manifest, lambda committer: None)

    def open(self, vet: Vet) -> None:
        """Refuse what is no index of a known format, and migrate one of format 1."""
        if not self.exists():
            raise InputError(f"{self.path}: no index here; seas index makes one")
        if (self.path / _REBUILT).exists():
            with self._locked(_MIGRATION_WAIT):
                self._take_rebuilt()
        stated = self._stated() or {}
        if not any(self.path.glob(f"{_TABLES}*")):
            raise StorageError(f"{self.path}: holds an {MANIFEST}, but no tables of an index")
        if not self._tables.exists():
            with self._locked(_MIGRATION_WAIT):
                if not self._tables.exists():
                    self._migrate(vet)
        elif (old := self.path / f"tables-{stated.get('generation')}").exists():
            raise StorageError(
                f"{self.path}: holds two indexes; move {_TABLES} away to keep that of format 1, "
                f"or {old.name} to keep the newer"
            )
        self.manifest()

    def manifest(self) -> Manifest:
        return self._snapshots.state().manifest

    def format_version(self) -> int:
        """An index of format 2 is read as it is, and becomes the current one when it is written."""
        return int((self._stated() or {}).get("format_version", FORMAT_VERSION))

    def snapshot(self) -> Snapshot:
        """Return the index as it is now."""
        return self._snapshots.latest()

    @contextmanager
    def ledger(self) -> Iterator[Ledger]:
        with closing(Ledger(self._tables)) as ledger:
            yield ledger

    @contextmanager
    def recogniser(self) -> Iterator[Recogniser]:
        with self.ledger() as ledger, closing(Memo(self._tables)) as memo:
            yield Recogniser(ledger, memo)

    @contextmanager
    def writing(self) -> Iterator[Committer]:
        """Be the only writer, having cleared up after any that was killed."""
        with self._locked():
            self._take_rebuilt()
            self.drop_draft()  # it would miss this change, and keep whoever is forgotten
            with closing(Committer(self._tables, self.snapshot())) as committer:
                if self._stated() is None:
                    _log.warning(f"{self.path / MANIFEST} was lost or damaged, and is restored.")
                self._settle()
                committer.sweep()
                yield committer
                self._settle()

    @contextmanager
    def rebuilding(self) -> Iterator[Path]:
        """Be the only writer, and yield the folder of a draft index that then replaces this one.

        After an error or a kill the draft stays, to go on with.
        """
        with self._locked():
            self._take_rebuilt()
            yield self.path / _REBUILDING
            (self.path / _REBUILDING).rename(self.path / _REBUILT)
            self._take_rebuilt()

    def drop_draft(self) -> None:
        """Delete an unfinished rebuild. Only the lock's holder may."""
        draft, dropped = self.path / _REBUILDING, self.path / _DROPPED
        if dropped.exists():
            shutil.rmtree(dropped)
        if draft.exists():
            shutil.rmtree(draft.rename(dropped))  # half of it must not pass for a draft

    def tidy(self) -> None:
        """Finish deleting what a killed writer left, unless another writer has."""
        with suppress(BusyError), self.writing():
            pass

    def _take_rebuilt(self) -> None:
        """Move a whole draft into place. Whoever comes after a kill does the remaining steps."""
        if not (new := self.path / _REBUILT).exists():
            return
        if (new / _TABLES).exists():
            if self._tables.exists():
                self._tables.rename(new / "replaced")
            if (new / MODEL).exists():
                (new / MODEL).replace(self.path / MODEL)
            (new / _TABLES).rename(self._tables)
        self._settle()
        shutil.rmtree(new)

    def _stated(self) -> dict[str, Any] | None:
        """Return the fields of ``index.json``, or None if it is lost or damaged."""
        path = self.path / MANIFEST
        try:
            fields = json.loads(path.read_bytes())
            version = int(fields["format_version"])
        except (FileNotFoundError, ValueError, TypeError, KeyError, OverflowError):
            return None
        if version > FORMAT_VERSION:
            raise InputError(
                f"{path}: index format {version}, but this release reads up to {FORMAT_VERSION}; "
                "upgrade seas-mm"
            )
        return fields

    def _migrate(self, vet: Vet) -> None:
        stated, generations = self._stated() or {}, self._generations()
        has_counted = stated.get("format_version") in (2, FORMAT_VERSION) or self._replaced()
        if has_counted and (self.path / _READY).exists():
            self._put_in_place()  # a kill came just before
            return
        from seas_mm.index import format1  # LanceDB is slow to import

        tables, manifest = format1.read(self.path / MANIFEST, stated, generations, vet)
        _log.warning(f"Migrating {self.path} to index format {FORMAT_VERSION}.")
        self._build_tables(manifest, tables.copy_to)

    def _build_tables(self, manifest: Manifest, fill: Callable[[Committer], None]) -> None:
        """Write the tables aside. They count from the moment that ``index.json`` is replaced."""
        draft, ready = self.path / _DRAFT, self.path / _READY
        for stale in (draft, ready):
            shutil.rmtree(stale, ignore_errors=True)
        try:
            Ledger.create(draft, manifest)
            with closing(Committer(draft, Snapshots(draft).latest())) as committer:
                fill(committer)
                committer.commit_and_merge()
            draft.rename(ready)
        finally:
            shutil.rmtree(draft, ignore_errors=True)
        self._state_format(manifest)
        self._put_in_place()

    def _put_in_place(self) -> None:
        for tables in self._generations():
            tables.rename(self.path / f"{_REPLACED}{tables.name}")
        (self.path / _READY).rename(self._tables)
        self._settle()

    def _generations(self) -> list[Path]:
        """Return format 1's tables. A killed removal left two generations of them."""
        return sorted(p for p in self.path.glob("tables-*") if re.fullmatch(r"tables-\d+", p.name))

    def _replaced(self) -> list[Path]:
        return list(self.path.glob(f"{_REPLACED}tables-*"))

    def _settle(self) -> None:
        """Make ``index.json`` agree with the ledger, and delete what a migration replaced."""
        self._state_format(self.manifest())
        for tables in self._replaced():
            shutil.rmtree(tables)

    def _state_format(self, manifest: Manifest) -> None:
        if self._stated() != json.loads(text := manifest.to_json()):
            with replacing(self.path / MANIFEST) as scratch:
                scratch.write_text(text)

    @contextmanager
    def _locked(self, wait: float = 0) -> Iterator[None]:
        try:
            with FileLock(self.path / _LOCK, timeout=wait):
                yield
        except Timeout:
            raise BusyError(f"{self.path}: another process is writing to this index") from None
        except OSError as error:
            cause = error.strerror or getattr(error.__cause__, "strerror", None) or error
            raise StorageError(f"{self.path}: the index cannot be written ({cause})") from error
