"""Networks of Intel's Open Model Zoo: from the user's folder, the cache, or their makers.

``zoo.json`` has each file's address, size and hash, as the makers' ``model.yml`` lists them.
"""

import hashlib
import json
import logging
import os
import threading
from concurrent.futures import Future, wait
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from seas_mm.atomic import replacing
from seas_mm.errors import DownloadError, InputError
from seas_mm.openvino_models.runtime import Network
from seas_mm.paths import models_folder_advice, users_model_file

PREFIX = "omz://"
DETECTOR, EMBEDDER = "person-detection-0202", "person-reidentification-retail-0287"
MIRROR_VARIABLE = "SEAS_MODELS_URL"
_MAKERS = "https://storage.openvinotoolkit.org/repositories/open_model_zoo"
_LISTING = Path(__file__).with_name("zoo.json")
_PATIENCE, _CHUNK = 5.0, 1 << 15  # a download must bring a chunk in so many seconds


class ZooFile(NamedTuple):
    """``name`` is its place in a folder of models, and ``path`` that on the makers' server."""

    name: str
    path: str
    bytes: int
    sha384: str

    @property
    def url(self) -> str:
        return f"{(os.environ.get(MIRROR_VARIABLE) or _MAKERS).rstrip('/')}/{self.path}"

    @property
    def cached(self) -> Path:
        return _cache() / self.name


def fetch(*names: str) -> list[Network]:
    """Only what is not at hand needs the network, and is announced first."""
    files = {name: files_of(name) for name in names}
    contents = {file: _at_hand(file) for pair in files.values() for file in pair}
    if missing := [file for file, content in contents.items() if not content]:
        listed = " and ".join(dict.fromkeys(file.name.partition("/")[0] for file in missing))
        notice = (
            f"Downloading {listed} ({sum(file.bytes for file in missing) / 1e6:.0f} MB) from "
            f"{missing[0].url.removesuffix('/' + missing[0].path)} into {_cache()}. This happens "
            "once, and sends nothing of your footage."
        )
        try:
            if os.environ.get("HF_HUB_OFFLINE", "").upper() in ("1", "ON", "YES", "TRUE"):
                raise ConnectionError("HF_HUB_OFFLINE is set")
            logging.getLogger("seas_mm").warning(notice)
            contents |= {file: _downloaded(file) for file in missing}
        except Exception as error:  # of the network, of HTTP or of the address
            advice = models_folder_advice(((file.url, file.name) for file in missing), ", ")
            raise DownloadError(error, advice) from error
    return [Network(name, *(contents[file] for file in files[name])) for name in names]


def files_of(name: str) -> list[ZooFile]:
    """Return a network's graph and its weights."""
    known = json.loads(_LISTING.read_bytes())
    if name not in known:
        raise InputError(f"{PREFIX}{name}: unknown; name its .xml file, or {', '.join(known)}")
    return [ZooFile(f"{name}/{name}.{kind}", **known[name][kind]) for kind in ("xml", "bin")]


def _at_hand(file: ZooFile) -> bytes:
    if path := users_model_file(file.name):
        if not (content := _sound_content(path, file)):
            raise InputError(f"{path}: damaged, or not the file at {file.url}; fetch it again")
        return content
    with suppress(OSError):
        return _sound_content(file.cached, file)
    return b""


def _sound_content(path: Path, file: ZooFile) -> bytes:
    content = path.read_bytes() if path.stat().st_size == file.bytes else b""
    return content if hashlib.sha384(content).hexdigest() == file.sha384 else b""


def _downloaded(file: ZooFile) -> bytes:
    from urllib.request import urlopen  # slow to import

    content, done = bytearray(), Future[None]()

    def download() -> None:
        try:
            with urlopen(file.url, timeout=2 * _PATIENCE) as reply:
                while len(content) <= file.bytes and (chunk := reply.read(_CHUNK)):
                    content.extend(chunk)
            done.set_result(None)
        except Exception as error:
            done.set_exception(error)

    # A socket's timeout covers neither the name's lookup nor a trickle, so we wait from outside.
    threading.Thread(target=download, daemon=True).start()
    before = 0
    while wait([done], _PATIENCE).not_done:
        if len(content) == before:
            raise TimeoutError(f"no progress in {_PATIENCE:g} seconds")
        before = len(content)
    done.result()
    if hashlib.sha384(content).hexdigest() != file.sha384:
        raise ValueError(f"what came for {file.name} does not have its hash")
    # Without a cache the file is fetched again, and an index has its own copy anyway.
    with suppress(OSError), replacing(file.cached) as scratch:
        scratch.write_bytes(content)
    return bytes(content)


def _cache() -> Path:
    return Path(os.environ.get("XDG_CACHE_HOME") or "~/.cache", "seas_mm", "models").expanduser()
