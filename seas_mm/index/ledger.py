"""The SQLite file whose transactions are an index's commits.

It holds the manifest, the list of parts, and hashes. A database keeps stray bytes of deleted rows,
so no name, place, time or picture goes in.
"""

import hashlib
import json
import sqlite3
from collections.abc import Iterable
from pathlib import Path
from typing import Any, NamedTuple

from seas_mm.errors import StorageError
from seas_mm.index.manifest import Manifest
from seas_mm.index.parts import Part, damaged

LEDGER = "ledger.sqlite"
_MAX_NAMESAKES = 16
_SCHEMA = """
PRAGMA page_size = 1024;
CREATE TABLE state (manifest TEXT NOT NULL, commits INTEGER NOT NULL, checksum);
CREATE TABLE parts (name TEXT PRIMARY KEY, kind, day, size, digest) WITHOUT ROWID;
CREATE TABLE recordings (
    id TEXT UNIQUE, digest, size, place, opening, trail, open_ended, header_date, path_date,
    forgotten_until, unread, begun_by
);
CREATE INDEX by_place ON recordings (place);
CREATE INDEX by_opening ON recordings (opening);
CREATE TABLE digests (digest TEXT PRIMARY KEY, id) WITHOUT ROWID;
CREATE TABLE forgotten_names (name TEXT PRIMARY KEY) WITHOUT ROWID;
"""
# Without spilling, a long transaction keeps readers waiting only while it ends.
_SETTINGS = "PRAGMA trusted_schema = OFF; PRAGMA cache_spill = OFF; PRAGMA secure_delete = ON"


class Recording(NamedTuple):
    """How a source's file is recognised. This is all that stays when it is forgotten.

    Attributes:
        digest, size: of the fullest version seen.
        place: a hash of its path.
        opening, trail, open_ended, header_date, path_date: as in ``Fingerprint``.
        forgotten_until: once forgotten, the second from which on it may be indexed again.
        unread: whether a forgotten one may hold more than was read.
        begun_by: for one that format 1 forgot, and so kept no trail of, that index's last write.
    """

    id: str
    digest: str
    size: int
    place: str
    opening: str | None = None
    trail: bytes = b""
    open_ended: bool = False
    header_date: str = ""
    path_date: str = ""
    forgotten_until: float | None = None
    unread: bool = False
    begun_by: float | None = None


class State(NamedTuple):
    """An index as of one commit. ``parts`` are oldest first."""

    manifest: Manifest
    commit: int
    parts: tuple[Part, ...]


class Ledger:
    """Changes are seen by this object at once, and by others after ``commit``."""

    def __init__(self, folder: Path) -> None:
        self.path = folder / LEDGER
        self._database: sqlite3.Connection | None = None

    @classmethod
    def create(cls, folder: Path, manifest: Manifest) -> None:
        folder.mkdir()
        ledger = cls(folder)
        ledger.path.touch()
        try:
            for statement in _SCHEMA.split(";"):
                ledger._run(statement)
            ledger._run(
                "INSERT INTO state VALUES (?, ?, ?)", *_state_row(manifest.to_json(), 0, ())
            )
            ledger._run("COMMIT")
        finally:
            ledger.close()

    def state(self) -> State:
        # One statement, so that all is of one commit.
        columns = ", ".join(["manifest", "commits", "checksum", *Part._fields])
        rows = self._run(f"SELECT {columns} FROM state LEFT JOIN parts ORDER BY name")
        parts = tuple(Part(*row[3:]) for row in rows if row[3])
        # Whatever this list leaves out gets deleted, and SQLite would not notice a flipped bit.
        if not rows or rows[0][:3] != _state_row(rows[0][0], rows[0][1], parts):
            raise damaged(self.path, "its checksum is wrong")
        return State(Manifest.from_fields(json.loads(rows[0][0])), rows[0][1], parts)

    def checksum(self) -> list[Any]:
        """Return the stored checksum of the ``state``, which is far quicker to read."""
        return self._run("SELECT checksum FROM state")

    def commit(self, before: State, after: State) -> None:
        for part in set(before.parts) - set(after.parts):
            self._run("DELETE FROM parts WHERE name = ?", part.name)
        for part in set(after.parts) - set(before.parts):
            self._run("INSERT INTO parts VALUES (?, ?, ?, ?, ?)", *part)
        row = _state_row(after.manifest.to_json(), after.commit, after.parts)
        self._run("UPDATE state SET manifest = ?, commits = ?, checksum = ?", *row)
        self._run("COMMIT")

    @property
    def has_changes(self) -> bool:
        return bool(self._database and self._database.in_transaction)

    def recording(self, id: str) -> Recording:
        if not (found := self._recordings("id = ?", id)):
            raise damaged(self.path, f"it lacks the source {id}")
        return found[0]

    def with_digest(self, digest: str) -> Recording | None:
        """Return the recording that has, or once had, these bytes."""
        found = self._recordings("id = (SELECT id FROM digests WHERE digest = ?)", digest)
        return found[0] if found else None

    def at(self, place: str) -> list[Recording]:
        return self._recordings("place = ?", place)

    def opening_with(self, opening: str) -> list[Recording]:
        """Return the latest few: a camera that shows nothing opens all its files alike."""
        return self._recordings("opening = ?", opening, limit=_MAX_NAMESAKES)

    def put(self, recording: Recording) -> None:
        # An update leaves the indexes of unchanged columns alone, so forgetting writes little.
        if not (known := self._recordings("id = ?", recording.id)):
            slots = ", ".join("?" * len(recording))
            self._run(f"INSERT INTO recordings VALUES ({slots})", *recording)
        for name, old, new in (
            zip(recording._fields, *known, recording, strict=True) if known else ()
        ):
            if old != new:
                self._run(f"UPDATE recordings SET {name} = ? WHERE id = ?", new, recording.id)
        for digest in {recording.id, recording.digest}:
            self.add_digest(digest, recording.id)

    def add_digest(self, digest: str, id: str) -> None:
        self._run("INSERT OR IGNORE INTO digests VALUES (?, ?)", digest, id)

    def take_recordings(self, other: "Ledger") -> None:
        """Copy all by which another ledger recognises footage, forgotten or not."""
        for table in ("recordings", "digests", "forgotten_names"):
            for row in other._run(f"SELECT * FROM {table}"):
                self._run(f"INSERT INTO {table} VALUES ({', '.join('?' * len(row))})", *row)

    def count_forgotten(self) -> int:
        return self._run("SELECT count(forgotten_until) FROM recordings")[0][0]

    def add_forgotten_names(self, hashes: Iterable[str]) -> None:
        for name in hashes:
            self._run("INSERT OR IGNORE INTO forgotten_names VALUES (?)", name)

    def has_known(self, name: str) -> bool:
        """Tell whether this is the hash of a recording's path, or of a forgotten name."""
        query = "SELECT 1 FROM forgotten_names WHERE name = ?"
        return bool(self.at(name) or self._run(query, name))

    def close(self) -> None:
        """Let go of the file, and of changes that were not committed."""
        if self._database:
            self._database.close()
        self._database = None

    def _recordings(self, condition: str, value: str, limit: int = -1) -> list[Recording]:
        columns = ", ".join(Recording._fields)
        query = (
            f"SELECT {columns} FROM recordings WHERE {condition} ORDER BY rowid DESC LIMIT {limit}"
        )
        return [Recording(*row) for row in self._run(query, value)]

    def _run(self, statement: str, *values: object) -> list[Any]:
        try:
            if self._database is None:
                if not self.path.is_file():
                    raise damaged(self.path, "it is missing")
                self._database = sqlite3.connect(self.path, timeout=60)
                self._database.executescript(_SETTINGS)
            return self._database.execute(statement, values).fetchall()
        except (sqlite3.Error, UnicodeDecodeError) as error:
            if any(
                word in str(error)
                for word in ("disk is full", "I/O", "readonly", "locked", "unable")
            ):
                raise StorageError(f"{self.path}: cannot be used ({error})") from error
            raise damaged(self.path, error) from error


def _state_row(manifest: str, commit: int, parts: Iterable[Part]) -> tuple[str, int, str]:
    listed = sorted(" ".join(map(str, part)) for part in parts)
    text = "\n".join([str(manifest), str(commit), *listed])
    return manifest, commit, hashlib.sha256(text.encode()).hexdigest()
