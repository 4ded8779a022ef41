"""The folder beside the new model, which holds its labels and lets a killed run go on."""

import hashlib
import json
import shutil
import textwrap
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from seas_mm.atomic import replacing
from seas_mm.errors import InputError
from seas_mm.footage.files import ADAPT_MARK
from seas_mm.paths import check_output, check_output_folder, derived_name

FORMAT_VERSION = 1


class WorkFolder:
    """Its hidden part is the run's own. The rest is a COCO dataset, and the config used."""

    def __init__(self, out: Path) -> None:
        self.out = out
        self.path = out.with_name(derived_name(out.stem, "_labels"))
        self.images = self.path / "images" / "train"
        self.labels = self.path / "annotations" / "instances_train.json"
        self.config = self.path / "config.py"
        self.found, self.training = (self.path / ".run" / name for name in ("found", "training"))
        self._state = self.path / ".run" / "state.json"

    def check(self, asked: dict[str, Any]) -> None:
        """Refuse to overwrite anything, or to go on with another run's work."""
        check_output(self.out)
        check_output_folder(self.path)
        state = self.state()
        if state and state["asked"] != asked:
            other = next(key for key in asked if state["asked"].get(key) != asked[key])
            earlier = textwrap.shorten(str(state["asked"].get(other)), 300)
            raise InputError(
                f"{self.path}: is of a run with other {other} ({earlier}); "
                "repeat that run, delete this folder, or name another --out"
            )
        if self.out.exists() and state.get("model") != _digest(self.out):
            raise InputError(f"{self.out}: exists already; delete it, or name another --out")
        if (
            self.path.exists()
            and any(self.path.iterdir())
            and not (self.path / ADAPT_MARK).exists()
        ):
            raise InputError(f"{self.path}: holds other files; move it, or name another --out")

    def state(self) -> dict[str, Any]:
        if not self._state.exists():
            return {}
        try:
            state = json.loads(self._state.read_bytes())
            if state["format_version"] == FORMAT_VERSION and isinstance(state["asked"], dict):
                return state
        except (ValueError, LookupError, TypeError):
            pass
        raise InputError(f"{self._state}: damaged, or of a later release; name another --out")

    def note(self, **facts: Any) -> None:
        state = self.state() | facts | {"format_version": FORMAT_VERSION}
        with replacing(self._state) as scratch:
            scratch.write_text(json.dumps(state))

    @contextmanager
    def taken(self) -> Iterator[None]:
        """Be the only run in it. It holds frames, so only its owner may read it."""
        self.path.mkdir(mode=0o700, parents=True, exist_ok=True)
        try:
            with FileLock(self.path / ADAPT_MARK, timeout=0):
                yield
        except Timeout:
            raise InputError(f"{self.path}: another seas adapt is at work here") from None
        except InputError:
            if [path.name for path in self.path.glob("*")] == [ADAPT_MARK]:
                self.delete()
            raise

    def deliver(self, write_model: Callable[[Path], None]) -> None:
        """Write the model, so that a repeated run knows it for its own."""
        with replacing(self.out) as scratch:
            write_model(scratch)
            self.note(model=_digest(scratch))

    def tidy(self) -> None:
        """Delete the vectors and the training's checkpoints."""
        for part in (self.found, self.training):
            shutil.rmtree(part, ignore_errors=True)

    def delete(self) -> None:
        shutil.rmtree(self.path)


def _digest(path: Path) -> str:
    return hashlib.sha256(path.read_bytes()).hexdigest()
