"""The Ray actor. It travels as code, so that it can say so where seas-mm is missing or differs."""

import hashlib
import pickle
from collections.abc import Sequence
from importlib import import_module
from pathlib import Path
from typing import Any


def release() -> str:
    """Name the installed seas-mm. Checkouts may differ though their version is the same."""
    package = import_module("seas_mm")
    digest, folder = hashlib.sha256(), Path(str(package.__file__)).parent
    for path in sorted(folder.rglob("*.py")):
        if not any(part.startswith(".") for part in path.relative_to(folder).parts):
            digest.update(path.read_bytes())
    return f"seas-mm {package.__version__} (code {digest.hexdigest()[:8]})"


class SeasWorker:
    def load(
        self, wanted: str, imports: Sequence[str], recipe: bytes, model: bytes, device: str
    ) -> int | str:
        """Return the model's batch size, or why it cannot run here."""
        try:
            if (found := release()) != wanted:
                return f"it has {found}, but the driver has {wanted}; install the same on both"
            for name in imports:
                import_module(name)
            from seas_mm.cluster.worker import Worker

            self._worker = Worker(pickle.loads(recipe), model, device)
        except ModuleNotFoundError as error:
            return f"it lacks the module {error.name}; install the driver's packages there"
        except Exception as error:
            return str(error) or type(error).__name__
        return self._worker.model.batch_size

    def look(self, jobs: list[bytes]) -> list[int | str]:
        return self._worker.look(jobs)

    def begin(self, ids: list[str]) -> None:
        self._worker.begin(ids)

    def read(self) -> Any:
        return self._worker.read()
