"""`seas serve` in a process of its own, and headless Chromium."""

import shutil
import subprocess

import pytest

from tests.builders import environment, free_port
from tests.indexes import with_fake_model

# While the file "hold" exists, the model does not answer.
_SLOW_MODEL = """
import pathlib, time
from tests.fakes import FakeEmbedder
def prepare(self, pixels, name):
    while os.path.exists("hold"):
        pathlib.Path("held").touch()
        time.sleep(0.02)
    return pixels
FakeEmbedder.prepare = prepare
"""


class Server:
    def __init__(self, index, folder):
        self.index, self.folder, self.port = index, folder, free_port()
        self.address = f"http://127.0.0.1:{self.port}"
        (folder / "tmp").mkdir()

    def start(self):
        arguments = "serve", "--index", str(self.index.folder.path), "--port", str(self.port)
        self._process = subprocess.Popen(
            [*with_fake_model(_SLOW_MODEL), *arguments],
            cwd=self.folder,
            env=environment(TMPDIR=str(self.folder / "tmp")),
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
        )
        assert self.address in self._process.stdout.readline()

    def stop(self):
        (self.folder / "hold").unlink(missing_ok=True)
        self._process.terminate()
        try:
            errors = self._process.communicate(timeout=120)[1]
        finally:
            self._process.kill()
        assert not errors and not list((self.folder / "tmp").iterdir())


@pytest.fixture
def server(site, tmp_path):
    pytest.importorskip("fastapi")
    (server := Server(site, tmp_path)).start()
    yield server
    server.stop()


@pytest.fixture(scope="module")
def browser():
    playwright = pytest.importorskip("playwright.sync_api")
    if not (chromium := shutil.which("chromium") or shutil.which("chromium-browser")):
        pytest.skip("Chromium is not on the PATH")
    playwright.expect.set_options(timeout=30_000)
    with playwright.sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=chromium)


@pytest.fixture
def page(browser, server):
    """The start page. No script may fail, and nothing may be asked of another host."""
    context, faults = browser.new_context(viewport={"width": 1280, "height": 800}), []
    context.on("weberror", lambda error: faults.append(error.error))
    context.route(
        lambda url: url.startswith("http") and not url.startswith(f"{server.address}/"),
        lambda route: (faults.append(route.request.url), route.abort()),
    )
    page = context.new_page()
    # Playwright catches file choosers only a moment after it gets a listener; a key is quicker.
    page.on("filechooser", lambda chooser: None)
    page.goto(server.address)
    page.locator(".card").first.wait_for()
    yield page
    context.close()
    assert not faults
