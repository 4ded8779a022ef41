"""Downloads, from a server on loopback."""

import hashlib
import json
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from importlib.util import find_spec
from types import SimpleNamespace

import pytest

from seas_mm import InputError, PersonIndex
from seas_mm.errors import DownloadError
from seas_mm.openvino_models import zoo

CONTENT = {"xml": b"<net />" * 9000, "bin": bytes(range(256)) * 4000}


@pytest.fixture
def server(tmp_path, monkeypatch):
    """It lists what it is ``asked``. ``send`` answers, with the right bytes unless replaced."""
    state = SimpleNamespace(asked=[], send=lambda out, content: out.write(content))

    class Mirror(BaseHTTPRequestHandler):
        def do_GET(self):
            state.asked.append(self.path)
            self.send_response(200)
            self.end_headers()
            state.send(self.wfile, CONTENT[self.path[-3:]])

        def log_message(self, *args):
            pass

    def listed(name, kind):
        digest = hashlib.sha384(content := CONTENT[kind]).hexdigest()
        return dict(path=f"v1/{name}.{kind}", bytes=len(content), sha384=digest)

    names = zoo.DETECTOR, zoo.EMBEDDER
    listing = {name: {kind: listed(name, kind) for kind in CONTENT} for name in names}
    (tmp_path / "zoo.json").write_text(json.dumps(listing))
    monkeypatch.setattr(zoo, "_LISTING", tmp_path / "zoo.json")
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    monkeypatch.delenv("HF_HUB_OFFLINE", raising=False)
    with ThreadingHTTPServer(("127.0.0.1", 0), Mirror) as http:
        http.handle_error = lambda *args: None  # a client that gives up breaks the pipe
        threading.Thread(target=http.serve_forever, args=(0.01,), daemon=True).start()
        monkeypatch.setenv("SEAS_MODELS_URL", f"http://127.0.0.1:{http.server_port}/")
        yield state
        http.shutdown()


def test_a_download_is_announced_happens_once_and_mends_a_rotten_cache(server, caplog):
    (network,) = zoo.fetch(zoo.DETECTOR)
    assert [network.graph, network.weights] == list(CONTENT.values())
    assert f"Downloading {zoo.DETECTOR} (1 MB) from http://127.0.0.1" in caplog.text
    assert zoo.fetch(zoo.DETECTOR) == [network] and len(server.asked) == 2
    zoo.files_of(zoo.DETECTOR)[1].cached.write_bytes(CONTENT["bin"][::-1])
    assert zoo.fetch(zoo.DETECTOR) == [network]
    assert server.asked[2:] == [f"/v1/{zoo.DETECTOR}.bin"]


def test_the_users_folder_may_hold_only_some_models(server, tmp_path, monkeypatch):
    (folder := tmp_path / "models" / zoo.DETECTOR).mkdir(parents=True)
    for kind, content in CONTENT.items():
        (folder / f"{zoo.DETECTOR}.{kind}").write_bytes(content)
    monkeypatch.setenv("SEAS_MODELS", str(folder.parent))
    zoo.fetch(zoo.DETECTOR, zoo.EMBEDDER)
    assert server.asked == [f"/v1/{zoo.EMBEDDER}.{kind}" for kind in CONTENT]
    (folder / f"{zoo.DETECTOR}.bin").write_bytes(b"<html>")
    with pytest.raises(InputError, match=r"0202.bin: damaged") as caught:
        zoo.fetch(zoo.DETECTOR)
    assert not isinstance(caught.value, DownloadError)  # so no other model is quietly taken


def trickle(out, content):
    for _ in range(100):
        out.write(b"x")
        time.sleep(0.02)


def flood(out, content):
    for _ in range(1000):
        out.write(content)


@pytest.mark.parametrize(
    ("send", "cause"),
    [
        (lambda out, content: out.write(b"<html>Log in</html>"), "does not have its hash"),
        (lambda out, content: out.write(content[:-1]), "does not have its hash"),
        (flood, "does not have its hash"),
        (lambda out, content: time.sleep(2), "no progress|timed out"),
        (trickle, "no progress"),
    ],
)
def test_a_bad_download_leaves_nothing_and_says_how_to_use_a_folder(
    send, cause, server, tmp_path, monkeypatch
):
    server.send = send
    monkeypatch.setattr(zoo, "_PATIENCE", 5 if "hash" in cause else 0.2)
    with pytest.raises(DownloadError, match=rf"({cause}).*as DIR/{zoo.DETECTOR}/.*SEAS_MODELS=DIR"):
        zoo.fetch(zoo.DETECTOR)
    assert not list(tmp_path.glob("cache/**/*.*"))


def test_offline_means_no_request(server, monkeypatch):
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    with pytest.raises(DownloadError, match="HF_HUB_OFFLINE"):
        zoo.fetch(zoo.DETECTOR)
    assert not server.asked


def test_the_listing_is_the_makers(real_data, monkeypatch):
    monkeypatch.delenv("SEAS_MODELS_URL")
    rows = (real_data / "models" / "sources.csv").read_text().splitlines()
    for name in json.loads(zoo._LISTING.read_text()):
        for file in zoo.files_of(name):
            assert f"{file.name},{file.bytes},{file.sha384},{file.url}" in rows


@pytest.mark.skipif(not find_spec("timm"), reason="the two-step extra is not installed")
def test_without_the_files_a_new_index_takes_detr_and_can_move_later(
    zoo_models, footage, pets, seas, refused, tmp_path, monkeypatch, caplog
):
    from seas_mm.footage.video import Video
    from seas_mm.images import to_picture
    from tests.two_steps import write_config

    to_picture(Video(pets).at(20)).save(footage / "real.png")
    monkeypatch.setattr("seas_mm.inference.embedder._DETR_CONFIG", write_config(tmp_path / "m"))
    monkeypatch.delenv("SEAS_MODELS")
    place, advice = ("--index", tmp_path / "index"), "seas index --rebuild --model openvino"
    assert "download failed" in refused("index", footage, *place, "--model", "openvino")
    assert not place[1].exists()
    seas("index", footage, *place)
    for told in (caplog.text, seas("info", *place).out):
        assert "far worse at finding a person on another camera" in told and advice in told
    assert "download failed" in refused("index", "--rebuild", *place, "--model", "openvino")

    monkeypatch.setenv("SEAS_MODELS", str(zoo_models))
    seas("index", footage, *place)
    assert PersonIndex(place[1]).has_model(model="detr")
    assert "not the model" in refused("index", footage, *place, "--model", "openvino")
    seas("index", "--rebuild", *place, "--model", "openvino")
    info = PersonIndex(place[1]).info()
    assert (info["model_name"], info["model_warning"], info["scale"]) == ("openvino", None, None)
    assert "already" in seas("index", "--rebuild", *place, "--model", "OpenVINO").out
    seas("index", "--rebuild", *place, "--model", "detr")
    assert "warning" not in seas("info", *place).out
