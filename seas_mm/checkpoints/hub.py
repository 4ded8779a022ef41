"""Files on the Hugging Face hub: fetched once, and only as safetensors."""

import hashlib
import logging
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from seas_mm.errors import DownloadError, InputError
from seas_mm.paths import models_folder_advice, users_model_file

_FILE = "model.safetensors"
_log = logging.getLogger("seas_mm")


class HubFile(NamedTuple):
    repo: str
    revision: str | None
    sha256: str

    @classmethod
    def named(cls, source: str) -> "HubFile | None":
        """Parse ``timm/NAME`` or ``hf://REPO[@REVISION][#sha256=HASH]``; None for a local path."""
        if not source.startswith(("hf://", "timm/")) or Path(source).exists():
            return None
        place, _, digest = source.removeprefix("hf://").partition("#sha256=")
        repo, _, revision = place.partition("@")
        return cls(repo, revision or None, digest)

    @property
    def name(self) -> str:
        """Its place in a folder of models."""
        return f"{self.repo.rpartition('/')[2]}/{_FILE}"

    def at_hand(self) -> Path | None:
        """Return the file in the user's folder, or else in the hub's cache."""
        from huggingface_hub import try_to_load_from_cache

        if path := users_model_file(self.name):
            return path
        cached = try_to_load_from_cache(self.repo, _FILE, revision=self.revision)
        return Path(cached) if isinstance(cached, str) else None

    @property
    def url(self) -> str:
        from huggingface_hub import hf_hub_url

        return hf_hub_url(self.repo, _FILE, revision=self.revision)

    def checked(self, path: Path) -> Path:
        if self.sha256 and hashlib.sha256(path.read_bytes()).hexdigest() != self.sha256:
            raise InputError(
                f"{path.resolve()}: damaged, or not the weights of {self.repo} that the config "
                "names; delete it, and fetch it again"
            )
        return path


def fetch(files: Sequence[HubFile]) -> dict[HubFile, Path]:
    """Return local paths. Only what is not at hand needs the network, and is announced first."""
    from huggingface_hub import constants, get_hf_file_metadata, hf_hub_download

    paths = {file: path for file in files if (path := file.at_hand())}
    if missing := [file for file in files if file not in paths]:
        try:
            sizes = {file: get_hf_file_metadata(file.url).size or 0 for file in missing}
            listed = " and ".join(f"{f.repo} ({size / 1e6:.0f} MB)" for f, size in sizes.items())
            _log.warning(
                f"Downloading {listed} from {constants.ENDPOINT} into {constants.HF_HUB_CACHE}. "
                "This happens once, and sends nothing of your footage."
            )
            for file in missing:
                paths[file] = Path(hf_hub_download(file.repo, _FILE, revision=file.revision))
        except Exception as error:  # each client has its own family of errors
            advice = models_folder_advice(((file.url, file.name) for file in files), " and ")
            raise DownloadError(error, advice) from error
    return {file: file.checked(path) for file, path in paths.items()}
