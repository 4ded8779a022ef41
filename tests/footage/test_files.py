import os

import pytest

from seas_mm import InputError
from seas_mm.footage.files import find_footage

TREE = ["gate/1.mp4", "gate/old/2.MP4", "gate/3[M].dav", "yard/1.mp4", "yard/4.jpg"]


def make(root, *names):
    for name in names:
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).touch()


def names(found, root):
    return {path.relative_to(root).as_posix() for path in found.files}


@pytest.mark.parametrize(
    "left_out",
    [
        *("@eaDir/", "@EADIR/", "#recycle/", "#snapshot/", "@Recycle/", ".@__thumb/"),
        *("@Recently-Snapshot/", "$RECYCLE.BIN/", "System Volume Information/", "__MACOSX/"),
        *(".Trashes/", ".Trash-1000/", ".thumbnails/", ".zfs/", "~snapshot/", ".snapshots/"),
        *("._gate.jpg", "SYNOPHOTO_THUMB_M.jpg", ".trashed-1772373606-IMG_1.jpg"),
    ],
)
def test_a_systems_files_are_listed_and_left_out_unless_named(left_out, tmp_path):
    inside = left_out + "a.jpg" * left_out.endswith("/")
    make(tmp_path, inside, "snapshots/gate.jpg", "notes.txt", ".hidden/a.jpg")
    found = find_footage([tmp_path], pytest.fail)
    assert names(found, tmp_path) == {"snapshots/gate.jpg"}
    assert (found.system, found.others) == ([tmp_path / left_out], 1)
    found = find_footage([tmp_path, tmp_path / left_out], pytest.fail)
    assert names(found, tmp_path) == {"snapshots/gate.jpg", inside} and not found.system


@pytest.mark.parametrize(
    ("pattern", "gone", "count"),
    [
        ("*.mp4", [0, 1, 3], 3),
        ("gate", [0, 1, 2], 1),
        ("old/", [1], 1),
        ("1.mp4/", [], 0),
        ("gate/*.mp4", [0], 1),
        ("gate/**/*.mp4", [0, 1], 2),
        ("**/old/**", [1], 1),
        ("*/old/*", [1], 1),
        ("[!1-3].*", [4], 1),
        ("*[M].dav", [2], 1),
        ("ate", [], 0),
        ("foot*", [], 0),
        ("./footage/yard", [3, 4], 1),
        ("footage/yard/?.jpg", [4], 1),
        ("link/yard", [3, 4], 1),
        ("{root}/gate/old", [1], 1),
        ("~/footage/yard/", [3, 4], 1),
    ],
)
def test_patterns_exclude_names_folders_and_paths(pattern, gone, count, tmp_path, monkeypatch):
    make(root := tmp_path / "footage", *TREE)
    (tmp_path / "link").symlink_to(root)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("HOME", str(tmp_path))
    found = find_footage(["link"], pytest.fail, [pattern.format(root=root)])
    assert names(found, root) == {name for place, name in enumerate(TREE) if place not in gone}
    assert found.excluded == count


def test_patterns_thin_out_what_a_shell_expanded_but_not_a_lone_path(tmp_path):
    make(tmp_path, *TREE)
    found = find_footage(tmp_path.glob("*/1.mp4"), pytest.fail, ["yard"])
    assert (names(found, tmp_path), found.excluded) == ({"gate/1.mp4"}, 1)
    assert len(find_footage([tmp_path / "yard"], pytest.fail, ["yard"]).files) == 2


def test_a_bad_pattern_is_named(tmp_path):
    with pytest.raises(InputError, match="z-a"):
        find_footage([tmp_path], pytest.fail, ["[z-a]"])


def test_an_index_is_never_entered(tmp_path):
    make(tmp_path, "a.jpg", "index/seas-index.lock", "index/deep/b.jpg")
    assert find_footage([tmp_path, tmp_path / "index"], pytest.fail).files == [tmp_path / "a.jpg"]


def test_links_are_followed_once_and_faults_are_named(tmp_path):
    make(tmp_path, "site/gate/a.jpg", "elsewhere/b.jpg")
    links = {"current": "gate", "up": ".", "more": "../elsewhere", "lost.mp4": "none"}
    for name, target in (links | {"loop.mp4": "loop.mp4"}).items():
        (tmp_path / "site" / name).symlink_to(target)
    os.mkfifo(tmp_path / "site/pipe.mp4")
    complaints = []
    found = find_footage([tmp_path / "site", tmp_path / "gone"], complaints.append)
    assert names(found, tmp_path) == {"site/gate/a.jpg", "site/more/b.jpg"}
    faulty = ["site/loop.mp4", "site/lost.mp4", "site/pipe.mp4", "gone"]
    assert [line.split(": ")[0] for line in complaints] == [str(tmp_path / n) for n in faulty]


def test_links_to_files_come_after_all_real_files(tmp_path):
    real = ["a/gate/2026-03-01_15-00-00.mp4", "b/1.mp4"]
    make(tmp_path, *real)
    links = {"a/first.mp4": "../b/1.mp4", "a/latest.mp4": "gate/2026-03-01_15-00-00.mp4"}
    for name, target in links.items():
        (tmp_path / name).symlink_to(target)
    found = find_footage([tmp_path / "a", tmp_path / "b"], pytest.fail)
    assert found.files == [tmp_path / name for name in (*real, *links)]
