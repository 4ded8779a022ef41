"""The committer's line to the foreman, a process that lives as long as the line is open."""

import os
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import threading
from contextlib import suppress
from multiprocessing.connection import Connection
from pathlib import Path
from queue import Empty, Queue
from typing import Any

from seas_mm.cluster.environment import ray_environment
from seas_mm.cluster.messages import Failed, Setup
from seas_mm.cluster.options import RayOptions

# Workers go on while the committer hashes a file or fits its metric, until so many pieces wait.
BACKLOG = 1024
_MAX_TEMP_PATH = 24  # Ray's sockets lie deep within it, and a socket's path has 107 bytes at most


class Link:
    def __init__(self, options: RayOptions, device: str | None) -> None:
        is_short = len(tempfile.gettempdir().encode()) <= _MAX_TEMP_PATH
        self.scratch = Path(tempfile.mkdtemp(prefix="seas-", dir=None if is_short else "/tmp"))
        self._socket, theirs = socket.socketpair()
        with theirs, (self.scratch / "log").open("wb") as log:
            self._process = subprocess.Popen(
                [sys.executable, "-m", "seas_mm.cluster.foreman", str(theirs.fileno())],
                env=ray_environment(is_local=options.address is None),
                cwd="/",  # Ray would have every worker import from this folder
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                pass_fds=[theirs.fileno()],
                start_new_session=True,  # a signal to the whole job must leave it to clear up
            )
        self._connection = Connection(self._socket.dup().detach())
        self._inbox: Queue[Any] = Queue(BACKLOG)
        self._listener = threading.Thread(target=self._listen, daemon=True)
        self._listener.start()
        self.send(Setup(options, device, str(self.scratch)))

    @property
    def waiting(self) -> int:
        return self._inbox.qsize()

    def send(self, message: object) -> None:
        with suppress(OSError):  # ``receive`` tells why
            self._connection.send(message)

    def receive(self, timeout: float) -> Any:
        """Return the next message, or None."""
        with suppress(Empty):
            return self._inbox.get(timeout=timeout)

    def close(self) -> None:
        self._socket.shutdown(socket.SHUT_RDWR)
        with suppress(subprocess.TimeoutExpired):
            self._process.wait(30)
        with suppress(ProcessLookupError):  # Ray's agents outlive a killed foreman by a minute
            os.killpg(self._process.pid, signal.SIGKILL)
        self._process.wait()
        while self._listener.is_alive():
            self.receive(0.01)
        self._socket.close()
        self._connection.close()
        shutil.rmtree(self.scratch, ignore_errors=True)

    def _listen(self) -> None:
        with suppress(EOFError, OSError):
            while True:
                self._inbox.put(self._connection.recv())
        lines = []
        with suppress(OSError):
            lines = (self.scratch / "log").read_text(errors="replace").strip().splitlines()
        cause = f" ({lines[-1][:300]})" if lines else ""
        self._inbox.put(Failed(f"Ray has stopped{cause}; a later run goes on from here"))
