"""What a command imports, which is what a user waits for."""

import json
import re
import sys
from pathlib import Path
from urllib.parse import unquote

import pytest

from seas_mm import InputError, PersonIndex, Query
from seas_mm.cli.main import COMMANDS
from tests.builders import TINY, run
from tests.test_paths import longest

_PROGRAM = """
import io, json, sys
from contextlib import redirect_stderr, redirect_stdout
before = {*sys.modules, "mmcv._ext"}  # our stand-in
from seas_mm.cli.main import main
ends = []
for command in json.loads(sys.argv[1]):
    with redirect_stdout(io.StringIO()), redirect_stderr(io.StringIO()) as err:
        try:
            status = main(command)
        except SystemExit as end:
            status = end.code
    ends.append([status, err.getvalue(), sorted(set(sys.modules) - before)])
print(json.dumps(ends))
"""
MODEL_LIBRARIES = {"torch", "mmengine", "mmcv", "mmdet", "matplotlib", "timm"}
LONG, ID = "a" * 256, "s" + "0" * 16
DATASET = "--dataset prw --data-root ."
MISTAKES = {
    "search a.png --index i --top-k 10001": "top-k is 10001",
    f"search a.png --index i --html {LONG}": "too long",
    f"search a.png --index i --csv new/{LONG}": "too long",
    "search a.png --index i --html a.png/r.html": "not a writable folder",
    "search a.png --index i --csv .": "not a plain file",
    "search a.png --index i --csv r --html r": "both --csv and --html",
    "search a.png --index i --html taken.html --clips": "taken_clips: is a file",
    "search a.png --index i --after noon": "is no time",
    "search a.png --index i --at noon": "is no time",
    "search a.png --index i --device gpu": "choose cpu",
    "search a.png --index i --person 1 --person 2": "for each IMAGE",
    "search b.png --index i": "b.png: no such file",
    "search --like 7 --index i": "no sighting's id",
    "browse --index i --limit 10001": "limit is 10001",
    f"browse --index i --html {LONG}": "too long",
    f"clip {ID} --index i --out o --margin -1": "margin is -1",
    f"clip {ID} --index i --out a.png": "name a folder",
    "forget --index i --before 12": "is no date",
    "serve --index i --port 65536": "port 65536",
    f"calibrate --index i {DATASET} --rate 5": "rate is 5",
    "index a.png --index i --scale 9000 600": "over the limit",
    "index a.png --index i --checkpoint b.pth": "b.pth: no such file",
    "index a.png --index i --config b.py": "b.py: no such file",
    "index --rebuild --index i": "needs the new model",
    "adapt b.mp4 --out o.pth": "b.mp4: no such file",
    "adapt a.png --out .": "not a plain file",
    "adapt a.png --out o.pth --frames 99999": "frames is 99999",
    "adapt a.png --out o.pth --config b.py": "b.py: no such file",
    "demo --work-dir .": "holds other files",
    "train b.py": "b.py: no such file",
    f"train {TINY} --work-dir {LONG}": "too long",
    f"train {TINY} --data-root b": "b: no such folder",
    f"train {TINY} --resume b.pth": "b.pth: no such file",
    f"train {TINY} --import no_such_module": "--import no_such_module",
    f"test {TINY} b.pth": "b.pth: no such file",
    f"test {TINY} a.png --out {LONG}.npz": "too long",
    f"test {TINY} a.png --show-dir a.png": "name a folder",
    f"convert a.png {LONG} --config {TINY}": "too long",
    "convert a.png o.pth --config b.py": "b.py: no such file",
    "publish b.pth o.pth": "b.pth: no such file",
    "publish a.png .": "not a plain file",
    "export a.png o --size 8 8": "the size is",
    f"export a.png {LONG}": "too long",
    f"export-split {DATASET} --out {LONG}": "too long",
    f"score a.png {DATASET} --show-dir a.png": "name a folder",
    f"check-data {DATASET} --show-dir a.png": "name a folder",
    "mmdet-tool no_such_tool": "no script of that name",
}


def ends_of(commands, folder):
    """Run commands in one new process. Return each one's status, errors and the imports so far."""
    listed = json.dumps([list(map(str, command)) for command in commands])
    return json.loads(run(sys.executable, "-c", _PROGRAM, listed, cwd=folder).splitlines()[0])


def libraries(modules):
    return {name.partition(".")[0] for name in modules} - {*sys.stdlib_module_names, "seas_mm"}


def test_help_and_usage_errors_import_no_library(tmp_path):
    commands = [[name, option] for name in COMMANDS for option in ("--help", "--wrong")]
    for command, (status, _, modules) in zip(commands, ends_of(commands, tmp_path), strict=True):
        assert (status, libraries(modules)) == (2 * ("--wrong" in command), set()), command


def test_plain_mistakes_are_refused_before_any_library_is_imported(photo, tmp_path):
    (tmp_path / "taken_clips").touch()
    before, ends = set(tmp_path.iterdir()), ends_of(map(str.split, MISTAKES), tmp_path)
    for (command, cause), (status, line, modules) in zip(MISTAKES.items(), ends, strict=True):
        assert (status, libraries(modules)) == (1, set()), command
        assert cause in line and line.count("\n") == 1, command
    assert set(tmp_path.iterdir()) == before


def test_an_index_is_used_without_its_model(site, seen, tmp_path):
    commands = [
        ["info"],
        ["browse", "--csv", "a.csv"],
        ["search", "--like", seen.a_gate, "--unlike", seen.b, "--html", "a.html", "--clips"],
        ["clip", seen.b, "--out", "clips"],
        ["forget", "--before", "2026-03-02", "--yes"],
    ]
    for status, errors, modules in ends_of(
        [[*command, "--index", site.folder.path] for command in commands], tmp_path
    ):
        assert status == 0 and not libraries(modules) & MODEL_LIBRARIES, errors


@pytest.mark.parametrize(
    ("name", "settings", "cause"),
    [
        ("pair.png", {"box": (50, 50, 10, 10)}, "ends before it starts"),
        ("pair.png", {"box": (900, 0, 990, 90)}, "outside the image"),
        ("pair.png", {"box": (1, 2, 3)}, "four finite numbers"),
        ("pair.png", {"box": (0, 0, 9, 9), "person": 1}, "not both"),
        ("pair.png", {"person": 0}, "numbered from 1"),
        ("pair.png", {"person": 1.5}, "numbered from 1"),
        ("pair.png", {"at": 3}, "not a video"),
        ("missing.png", {}, "no such file"),
        ("cut.png", {}, "cannot be read"),
        ("gate.mp4", {}, "which moment"),
        ("gate.mp4", {"at": "2026-03-01"}, "is a date"),
        ("gate.mp4", {"at": 1, "aspect": "wide"}, "no shape"),
        ("gate.mp4", {"at": 99}, "ends before"),
        ("gate.mp4", {"at": 1, "box": (900, 0, 990, 90)}, "outside the image"),
    ],
)
def test_a_bad_query_loads_no_model(name, settings, cause, index, footage, photo, monkeypatch):
    (footage / "cut.png").write_bytes(photo.read_bytes()[:-60])
    monkeypatch.setattr("seas_mm.index.own_model.load_embedder", lambda *_: pytest.fail("loaded"))
    with pytest.raises(InputError, match=cause):
        PersonIndex(index.folder.path).search([photo, Query(footage / name, **settings)])


@pytest.mark.parametrize("letter", ["a", "人"])
def test_outputs_may_have_the_longest_names(letter, site, seen, seas, tmp_path):
    page, table = (tmp_path / longest(letter, ending) for ending in (".html", ".csv"))
    outputs = "--html", page, "--csv", table, "--clips"
    seas("search", "--like", seen.b, "--index", site.folder.path, *outputs)
    (link,) = set(re.findall(r'"([^"]+_clips/[^"]+)"', page.read_text()))
    assert Path(tmp_path, unquote(link)).stat().st_size and seen.b in table.read_text()
