"""What the commands for footage load and send, with the default model."""

import json
import os
import sys
from importlib.util import find_spec
from pathlib import Path

import pytest

from seas_mm.footage.video import Video
from seas_mm.images import to_picture
from tests.builders import ROOT, run
from tests.footage.videos import write_video

SEARCH_SET_UP = ROOT / ".venv-search"
# Every Python process notes these imports. The client's import ends it, so it can send nothing.
_WATCH = """
import os, sys

def watch(event, args):
    name = args[0].partition(".")[0] if event == "import" else None
    if name in ("openvino_telemetry", "torch", "mmdet", "mmengine"):
        with open(os.environ["IMPORTS"], "a") as file:
            print(name, file=file)
    if name == "openvino_telemetry":
        os._exit(9)

sys.addaudithook(watch)
"""
_PAGE = """
import json, subprocess, sys, urllib.request
command = [sys.executable, "-u", "-m", "seas_mm", "serve", "--index", "i", "--port", "0"]
with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
    try:
        address = next(w for line in server.stdout for w in line.split() if w.startswith("http"))
        def ask(path, *body, kind="json"):
            kind = {"Content-Type": f"application/{kind}"}
            request = urllib.request.Request(address + path, *body, headers=kind)
            return urllib.request.urlopen(request).read()
        assert b"<html" in ask("/")
        sent = ask("/api/uploads?name=a.png", open("a.png", "rb").read(), kind="octet-stream")
        start = json.dumps({"upload": json.loads(sent)["id"]}).encode()
        case = json.loads(ask("/api/cases", start))
        print(len(json.loads(ask(f"/api/cases/{case['id']}/people"))["boxes"]), "people")
    finally:
        server.terminate()
"""


@pytest.fixture
def watched(zoo_models, pets, tmp_path, monkeypatch):
    """Run a Python as a user's is: outside CI, with a new home. Its folder has a.mp4 and a.png."""
    frames = [Video(pets).at(second) for second in range(20, 24)]
    write_video(tmp_path / "a.mp4", frames, fps=1)
    to_picture(frames[0]).save(tmp_path / "a.png")
    for folder in ("home", "site"):
        (tmp_path / folder).mkdir()
    (tmp_path / "site" / "sitecustomize.py").write_text(_WATCH)
    (imports := tmp_path / "imports").touch()
    for name in ("CI", "TF_BUILD", "JENKINS_URL"):
        monkeypatch.delenv(name, raising=False)
    path = os.pathsep.join(map(str, [tmp_path / "site", ROOT]))
    variables = dict(HOME=str(tmp_path / "home"), IMPORTS=str(imports), PYTHONPATH=path)

    def python(*args, program=sys.executable, status=0):
        return run(program, *args, cwd=tmp_path, status=status, **variables)

    python.imported = lambda: set(imports.read_text().split())
    return python


def use_every_command(python, **options):
    def seas(line):
        return python("-m", "seas_mm", *line.split(), "--index", "i", **options)

    seas("index a.mp4")
    found = json.loads(seas("search a.png --person 1 --json --html r.html --clips"))["matches"][0]
    assert found["time"] == 0 and found["similarity"] > 0.8
    assert int(python("-c", _PAGE, **options).split()[0]) >= 6
    seas(f"clip {found['id']} --out clips")
    seas("index --rebuild --model openvino --scale 640 480 --yes")
    assert "openvino" in seas("info") and "s" in seas("browse")
    seas("forget a.mp4 --yes")


def test_no_command_for_footage_starts_the_usage_report_or_imports_torch(watched, tmp_path):
    assert find_spec("openvino_telemetry"), "OpenVINO must be installed as pip installs it"
    use_every_command(watched)
    if find_spec("ray"):
        assert "from 1 frames" in watched(
            "-m", "seas_mm", "index", "a.png", "--index", "r", "--ray"
        )
    assert not watched.imported() and not (tmp_path / "home" / "intel").exists()


def test_nor_does_any_import_or_model_of_ours(watched, tmp_path):
    program = (
        "import importlib, pkgutil, seas_mm\n"
        "for module in pkgutil.walk_packages(seas_mm.__path__, 'seas_mm.'):\n"
        "    if not module.name.endswith(('__main__', 'foreman', 'starting')):\n"
        "        importlib.import_module(module.name)\n"
        "seas_mm.PersonSearchInferencer(config='openvino_prw.py')('a.png')\n"
        "from seas_mm.cli.main import main\n"
        "main(['doctor'])"
    )
    assert "openvino on  CPU" in watched("-c", program)
    assert "openvino_telemetry" not in watched.imported()
    assert not (tmp_path / "home" / "intel").exists()


@pytest.mark.parametrize(
    "program",
    [
        "import openvino",
        "from seas_mm.compat.telemetry import import_openvino; import_openvino().convert_model",
    ],
)
def test_the_watch_would_notice_the_client(program, watched):
    watched("-c", program, status=9)
    assert "openvino_telemetry" in watched.imported()


@pytest.mark.skipif(not SEARCH_SET_UP.exists(), reason="make install-search has not been run")
def test_the_set_up_for_searching_is_small_and_names_what_it_lacks(watched, tmp_path, monkeypatch):
    files = (path for path in SEARCH_SET_UP.rglob("*") if not path.is_symlink())
    assert sum(path.stat().st_size for path in files) < 1e9
    options = dict(program=SEARCH_SET_UP / "bin" / "python")
    use_every_command(watched, **options)
    assert "No problems" in watched("-m", "seas_mm", "doctor", **options)
    Path(tmp_path, "m.pth").touch()
    for line in [
        *(
            "demo",
            "train seas_tiny_synthetic.py",
            "test openvino_prw.py",
            "adapt a.mp4 --out o.pth",
        ),
        *("publish m.pth o.pth", "export m.pth o", "convert m.pth o.pth --config openvino_prw.py"),
        *("index a.png --index j --model detr", "index a.png --index j --checkpoint m.pth"),
        *("index a.png --index j --config two_step_prw.py", "mmdet-tool train"),
    ]:
        said = watched("-m", "seas_mm", *line.split(), status=1, **options)
        assert "run make install" in said and said.count("\n") == 1, line
    said = watched("-c", "from seas_mm import PersonSearchInferencer", status=1, **options)
    assert "PersonSearchInferencer needs the full set-up" in said.splitlines()[-1]
    monkeypatch.delenv("SEAS_MODELS")
    said = watched("-m", "seas_mm", "index", "a.png", "--index", "j", status=1, **options)
    assert "SEAS_MODELS=DIR" in said and "detr" not in said
