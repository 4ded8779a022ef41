"""`seas serve`, driven in headless Chromium."""

import http.client
import shutil
import subprocess
from contextlib import closing

import pytest

from seas_mm import PersonIndex
from seas_mm.images import to_picture
from tests.builders import environment, free_port
from tests.fakes import A, B, FakeEmbedder, street, walking
from tests.footage.videos import write_video
from tests.indexes import with_fake_model

pytest.importorskip("gradio")
playwright = pytest.importorskip("playwright.sync_api")


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    folder, port = tmp_path_factory.mktemp("serve"), free_port()
    video = write_video(folder / "<i>gate.mp4", walking(A, 4) + [street()] * 20 + walking(B, 4))
    PersonIndex(folder / "index", FakeEmbedder()).add(video)
    to_picture(street((A, 30), (B, 180))).save(folder / "query.png")
    (folder / "tmp").mkdir()
    command = [*with_fake_model(), "serve", "--index", "index", "--port", str(port)]
    settings = environment(TMPDIR=str(folder / "tmp"))
    with subprocess.Popen(
        command, cwd=folder, env=settings, stdout=subprocess.PIPE, text=True
    ) as process:
        try:
            assert f"http://127.0.0.1:{port}" in process.stdout.readline()
            yield folder, port
        finally:
            process.terminate()
    assert not list((folder / "tmp").glob("seas-serve-*"))


def test_drop_click_and_see(server):
    folder, port = server
    if not (chromium := shutil.which("chromium") or shutil.which("chromium-browser")):
        pytest.skip("Chromium is not on the PATH")
    with playwright.sync_playwright() as driver:
        page = driver.chromium.launch(executable_path=chromium).new_page()
        outside = []
        page.route(
            lambda url: url.startswith("http") and not url.startswith(f"http://127.0.0.1:{port}/"),
            lambda route: (outside.append(route.request.url), route.abort()),
        )

        def shows(selector, text):
            playwright.expect(page.locator(selector)).to_contain_text(text, timeout=60_000)

        page.goto(f"http://127.0.0.1:{port}")
        page.locator("#upload input[type=file]").set_input_files(folder / "query.png")
        shows("#status", "Click the person")
        picture = page.locator("#people img")
        page.wait_for_function("document.querySelector('#people img')?.naturalWidth")
        size = picture.bounding_box()
        zoom = min(size["width"] / 256, size["height"] / 128)
        picture.click(position={"x": size["width"] / 2 + zoom * 66, "y": size["height"] / 2})
        shows("#caption", "seen 0:00:08.0 to 0:00:11.0")
        shows("#status", "<i>gate.mp4")
        assert page.locator(".seas-span").count() == 2
        page.locator("#sightings img").nth(1).click()
        shows("#caption", "seen 0:00:00.0 to 0:00:03.0")
        page.wait_for_function("document.querySelector('#frame img')?.naturalWidth == 256")
    assert outside == []


def test_no_other_file_and_no_other_host_is_served(server):
    folder, port = server

    def status(path, **headers):
        with closing(http.client.HTTPConnection("127.0.0.1", port, timeout=30)) as connection:
            connection.request("GET", path, headers=headers)
            return connection.getresponse().status

    assert status("/") == 200
    assert status("/", Host="rebound.example") == 400
    for path in ("query.png", folder / "query.png", folder / "index" / "model.pth"):
        assert status(f"/gradio_api/file={path}") == 403
