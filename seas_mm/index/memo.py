"""Remember what was learnt from reading a file, until its stamp changes.

This is only a cache, of nothing but hashes. Readers write to it too, and work without it.
"""

import sqlite3
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

from seas_mm.footage.fingerprints import digest_of, size_in, stamp_of, veiled

_SCHEMA = """
PRAGMA trusted_schema = OFF; PRAGMA page_size = 1024; PRAGMA synchronous = OFF;
PRAGMA journal_mode = MEMORY;
CREATE TABLE IF NOT EXISTS answers (place, question, stamp, answer, PRIMARY KEY (place, question))
WITHOUT ROWID
"""
_DIGEST = "digest"


class Memo:
    def __init__(self, folder: Path) -> None:
        self._path = folder / "stamps.sqlite"
        self._database: sqlite3.Connection | None = None

    def digest(self, path: Path, stamp: str | None = None) -> str:
        stamp = stamp or stamp_of(path)
        return self.recall(path, stamp, _DIGEST, lambda: digest_of(path, size_in(stamp)))

    def has_seen(self, path: Path, stamp: str) -> bool:
        return self._known(path, stamp, _DIGEST) is not None

    def recall(self, path: Path, stamp: str, question: str, work_out: Callable[[], str]) -> str:
        if (answer := self._known(path, stamp, question)) is None:
            answer, place, version = work_out(), _key(path), _key(stamp)
            self._run("DELETE FROM answers WHERE place = ? AND stamp != ?", place, version)
            self._run("REPLACE INTO answers VALUES (?, ?, ?, ?)", place, question, version, answer)
        return answer

    def drop(self, path: Path) -> None:
        self._run("DELETE FROM answers WHERE place = ?", _key(path))

    def close(self) -> None:
        if self._database:
            self._database.close()
        self._database = None

    def _known(self, path: Path, stamp: str, question: str) -> str | None:
        query = "SELECT answer FROM answers WHERE place = ? AND question = ? AND stamp = ?"
        rows = self._run(query, _key(path), question, _key(stamp))
        return rows[0][0] if rows else None

    def _run(self, query: str, *values: object) -> list[Any]:
        try:
            if self._database is None:
                self._database = sqlite3.connect(self._path, isolation_level=None)
                self._database.executescript(_SCHEMA)
            return self._database.execute(query, values).fetchall()
        except sqlite3.OperationalError:  # read-only, full or busy
            self.close()
        except sqlite3.DatabaseError:  # damaged, so start afresh
            self.close()
            with suppress(OSError):
                self._path.unlink()
        return []


def _key(text: str | Path) -> bytes:
    return bytes.fromhex(veiled(text))[:12]
