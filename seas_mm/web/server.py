"""Serve the search page to this machine, and to nobody else unless asked."""

import os
import secrets
import signal
import sys
import tempfile
import threading
from collections.abc import Callable
from typing import Any

from seas_mm.compat.installation import require_extra
from seas_mm.web.report import STYLE
from seas_mm.web.searchable import Searchable

_LOOPBACK = ("127.0.0.1", "localhost")
# Gradio's page names a CDN and a font service; the browser is told to fetch neither.
_POLICY = b"default-src 'self' 'unsafe-inline' 'unsafe-eval' data: blob:; frame-ancestors 'none'"


def serve(index: Searchable, host: str = "127.0.0.1", port: int = 7860) -> None:
    """Serve until interrupted. On any address but loopback, a password is made and printed."""
    require_extra("serve", "gradio")
    index.model  # noqa: B018  (a bad model fails now, not at the first click)
    if threading.current_thread() is threading.main_thread():
        signal.signal(signal.SIGTERM, lambda *_: sys.exit(0))  # so that the pictures are deleted
    # Gradio serves the files of its cache, which by default is shared and outlives the server.
    with tempfile.TemporaryDirectory(prefix="seas-serve-") as cache:
        os.environ.pop("GRADIO_ALLOWED_PATHS", None)
        os.environ.update(GRADIO_TEMP_DIR=cache, GRADIO_ANALYTICS_ENABLED="False")
        import gradio as gr
        from starlette.middleware import Middleware
        from starlette.middleware.trustedhost import TrustedHostMiddleware

        from seas_mm.web.page import Page

        # Checking the Host header stops a web site from reaching loopback under its own name.
        hosts = list(_LOOPBACK) if host in _LOOPBACK else ["*"]
        guards = [Middleware(TrustedHostMiddleware, allowed_hosts=hosts), Middleware(_with_policy)]
        login = None if host in _LOOPBACK else ("seas", secrets.token_urlsafe(12))
        page = Page(index).blocks
        try:
            page.launch(
                server_name=host,
                server_port=port,
                auth=login,
                share=False,
                ssr_mode=False,
                mcp_server=False,
                enable_monitoring=False,
                quiet=True,
                prevent_thread_lock=True,
                max_file_size="200mb",
                footer_links=[],
                css=STYLE,
                theme=gr.themes.Base(font=["system-ui", "sans-serif"], font_mono=["monospace"]),
                app_kwargs={"middleware": guards},
            )
            if login:
                print(f"User {login[0]}, password {login[1]}. The connection is not encrypted.")
            print(f"Open http://{host}:{port} in a browser; Ctrl+C stops the server.", flush=True)
            page.block_thread()
        finally:
            page.close(verbose=False)


def _with_policy(app: Any) -> Callable:
    async def guarded(scope: Any, receive: Any, send: Any) -> None:
        async def send_with_policy(message: dict[str, Any]) -> None:
            if message["type"] == "http.response.start":
                message["headers"] = [
                    *message.get("headers", ()),
                    (b"content-security-policy", _POLICY),
                ]
            await send(message)

        await app(scope, receive, send_with_policy)

    return guarded
