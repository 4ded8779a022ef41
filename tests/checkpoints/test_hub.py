import hashlib
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from huggingface_hub import constants

from seas_mm import InputError
from seas_mm.checkpoints.hub import HubFile, fetch

WEIGHTS, COMMIT = bytes(2_000_000), "a" * 40
DIGEST = hashlib.sha256(WEIGHTS).hexdigest()
FILE = HubFile.named(f"hf://some/model@{COMMIT}#sha256={DIGEST}")


@pytest.fixture
def requests(tmp_path, monkeypatch):
    """Serve a hub on loopback that has one model, and list what it is asked."""
    asked = []

    class Hub(BaseHTTPRequestHandler):
        def do_HEAD(self):
            asked.append(self.path)
            self.send_response(200 if self.path.startswith("/some/model/") else 404)
            headers = {"ETag": DIGEST, "X-Repo-Commit": COMMIT, "Content-Length": len(WEIGHTS)}
            for name, value in headers.items():
                self.send_header(name, str(value))
            self.end_headers()

        def do_GET(self):
            self.do_HEAD()
            self.wfile.write(WEIGHTS)

    with ThreadingHTTPServer(("127.0.0.1", 0), Hub) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        endpoint = f"http://127.0.0.1:{server.server_port}"
        template = constants.HUGGINGFACE_CO_URL_TEMPLATE.replace(constants.ENDPOINT, endpoint)
        monkeypatch.setattr(constants, "HUGGINGFACE_CO_URL_TEMPLATE", template)
        monkeypatch.setattr(constants, "ENDPOINT", endpoint)
        monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path / "cache"))
        monkeypatch.setattr(constants, "HF_HUB_OFFLINE", False)
        monkeypatch.delenv("SEAS_MODELS", raising=False)
        yield asked
        server.shutdown()


def test_a_download_is_announced_and_happens_once(requests, caplog):
    assert fetch([FILE])[FILE].read_bytes() == WEIGHTS
    assert "Downloading some/model (2 MB)" in caplog.text
    assert {path for path in requests if "some" in path} == {
        f"/some/model/resolve/{COMMIT}/model.safetensors"
    }
    requests.clear()
    caplog.clear()
    fetch([FILE])
    assert not requests and not caplog.text


def test_a_changed_download_is_refused(requests):
    fetch([FILE])[FILE].write_bytes(WEIGHTS + b"x")
    with pytest.raises(InputError, match="not the weights of some/model"):
        fetch([FILE])


def test_a_failed_download_says_how_to_use_a_folder(requests, tmp_path, monkeypatch):
    lost = HubFile.named("hf://other/thing")
    with pytest.raises(InputError, match=r"as DIR/thing/model.safetensors.*SEAS_MODELS=DIR"):
        fetch([lost])
    monkeypatch.setenv("SEAS_MODELS", str(tmp_path))
    assert fetch([FILE])[FILE].read_bytes() == WEIGHTS  # the folder may hold only some models
    requests.clear()
    (tmp_path / "thing").mkdir()
    (tmp_path / "thing" / "model.safetensors").touch()
    assert fetch([lost]) == {lost: tmp_path / "thing" / "model.safetensors"} and not requests
