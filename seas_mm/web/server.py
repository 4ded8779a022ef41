"""Serve the search page to this machine, and to nobody else unless asked."""

import secrets
import signal
import socket
import tempfile
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from seas_mm.api import PersonIndex
from seas_mm.compat.installation import require_extra
from seas_mm.errors import InputError

_LOOPBACK = ("127.0.0.1", "localhost")
_SECONDS_TO_FINISH = 3


def serve(index: PersonIndex, host: str = "127.0.0.1", port: int = 7860) -> None:
    """Serve until Ctrl+C or SIGTERM. Off loopback, a password is made and printed."""
    require_extra("serve", "fastapi", "uvicorn")
    import uvicorn

    from seas_mm.web.app import create_app
    from seas_mm.web.guard import USER, Guard

    index.browse(limit=1)  # a bad index, port or model fails now, and not at the first click
    password = None if host in _LOOPBACK else secrets.token_urlsafe(12)
    with _listening(host, port) as listener, ExitStack() as stack:
        index.model  # noqa: B018
        config = uvicorn.Config(
            "",  # the app needs a folder, which is made only once no signal can leave it behind
            log_level="warning",
            access_log=False,
            proxy_headers=False,
            lifespan="off",
            ws="none",
            timeout_graceful_shutdown=_SECONDS_TO_FINISH,
        )
        server = uvicorn.Server(config)
        stack.enter_context(_on_signals(lambda: setattr(server, "should_exit", True)))
        scratch = Path(stack.enter_context(tempfile.TemporaryDirectory("", "seas-serve-")))
        config.app = Guard(create_app(index, scratch), password, () if password else _LOOPBACK)
        if password:
            print(f"User {USER}, password {password}. The connection is not encrypted.")
        address = f"{f'[{host}]' if ':' in host else host}:{listener.getsockname()[1]}"
        print(f"Open http://{address} in a browser; Ctrl+C stops the server.", flush=True)
        server.run([listener])


@contextmanager
def _on_signals(stop: Callable[[], None]) -> Iterator[None]:
    """Call ``stop`` at Ctrl+C or SIGTERM. An exception would be lost if it hit a finaliser."""
    with ExitStack() as stack:
        if threading.current_thread() is threading.main_thread():
            for number in (signal.SIGINT, signal.SIGTERM):
                stack.callback(signal.signal, number, signal.signal(number, lambda *_: stop()))
        yield


def _listening(host: str, port: int) -> socket.socket:
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        listener = socket.create_server((host, port), family=family)
    except (OSError, OverflowError) as error:
        raise InputError(f"cannot listen on {host}, port {port}: {error}") from error
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener
