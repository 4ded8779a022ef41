import shutil

import pytest

from seas_mm import InputError
from seas_mm.images import to_picture
from tests.fakes import A, street

FILES = ["cam1/0001.png", "cam1/day/[1].png", "cam2/0001.png", "cam2/0002.png", "cam2/day/1.png"]


@pytest.fixture
def site(empty, tmp_path):
    for left, name in enumerate(FILES):
        (tmp_path / "site" / name).parent.mkdir(parents=True, exist_ok=True)
        to_picture(street((A, left))).save(tmp_path / "site" / name)
    empty.add(tmp_path / "site")
    return tmp_path / "site"


def remove(index, site, name):
    removal = index.plan_forgetting(name)
    index.forget(removal)
    return [source.path.removeprefix(f"{site}/") for source in removal.whole]


@pytest.mark.parametrize("deleted", [False, True])
@pytest.mark.parametrize(
    ("folder", "name", "removed"),
    [
        ("cam1", "0001.png", FILES[:1]),
        ("cam1", "./0001.png", FILES[:1]),
        ("cam1", "0001", FILES[:1]),
        ("cam1", "day", FILES[1:2]),
        ("cam1", "*.png", FILES[:2]),
        (".", "cam1/*", FILES[:2]),
        (".", "[1].png", FILES[1:2]),
        ("/", "[1].png", FILES[1:2]),
    ],
)
def test_a_second_removal_of_a_name_takes_nothing(
    empty, site, monkeypatch, folder, name, removed, deleted
):
    monkeypatch.chdir(site / folder)
    if deleted:
        (site / FILES[0]).unlink()
        shutil.rmtree(site / "cam1/day")
    assert remove(empty, site, name) == removed
    with pytest.raises(InputError, match="no source"):
        remove(empty, site, name)


def test_a_name_never_reaches_out_of_a_folder_of_footage(empty, site, monkeypatch):
    monkeypatch.chdir(site / "cam1")
    with pytest.raises(InputError, match="no source"):
        remove(empty, site, "0002.png")
    remove(empty, site, ".")
    with pytest.raises(InputError, match="no source"):
        remove(empty, site, "0002.png")


def test_a_bare_name_removes_one_place_but_searches_all(empty, site):
    for name in ("0001.png", "0001", "day"):
        with pytest.raises(InputError, match="give its path"):
            remove(empty, site, name)
        assert len(empty.search(street((A, 9)), source=name).matches) == 2
    assert remove(empty, site, "0002.png") == ["cam2/0002.png"]


def test_a_folder_does_not_name_its_longer_namesakes(empty, site):
    with pytest.raises(InputError, match="no source"):
        remove(empty, site, site / "cam")


def test_a_folder_and_a_file_of_one_name_are_two_places(empty, site):
    to_picture(street((A, 99))).save(site / "cam2" / "cam1.png")
    empty.add(site)
    with pytest.raises(InputError, match="give its path"):
        remove(empty, site, "cam1")
