import os

import pytest
from hypothesis import given
from hypothesis import strategies as st

from seas_mm import InputError
from seas_mm.atomic import replacing
from seas_mm.paths import check_output, check_output_folder, derived_name

LETTERS = ["a", "é", "人", "𠮷", "\udcff"]  # the last is a byte that is no UTF-8


def longest(letter, ending=""):
    room = 255 - len(ending)
    count, rest = divmod(room, len(os.fsencode(letter)))
    return letter * count + "x" * rest + ending


@pytest.mark.parametrize("letter", LETTERS)
def test_the_longest_names_are_written_side_by_side(letter, tmp_path):
    one, other = (tmp_path / longest(letter) / longest(letter, end) for end in "12")
    check_output(one)
    assert not any(tmp_path.iterdir())
    with replacing(one) as first, replacing(other) as second:
        first.write_text("one")
        second.write_text("other")
    assert {path: path.read_text() for path in one.parent.iterdir()} == {one: "one", other: "other"}


@given(st.text(st.sampled_from(LETTERS), min_size=50, max_size=300))
def test_a_derived_name_fits_and_stays_apart(name):
    derived = derived_name(name, "_clips")
    assert len(os.fsencode(derived)) <= 255 and derived.endswith("_clips")
    assert derived != derived_name(name + "x", "_clips")
    assert derived == name + "_clips" or len(os.fsencode(name)) > 249


@pytest.mark.parametrize("check", [check_output, check_output_folder])
@pytest.mark.parametrize(
    "name", ["a" * 256, "人" * 86, f"new/{'a' * 256}/b", "file/a", "file/new/a", "a\0", "a/" * 2100]
)
def test_an_impossible_place_is_refused_and_nothing_is_made(check, name, tmp_path):
    (tmp_path / "file").touch()
    with pytest.raises(InputError, match="cannot be written"):
        check(tmp_path / name)
    assert [path.name for path in tmp_path.iterdir()] == ["file"]


def test_files_and_folders_are_not_taken_for_each_other(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    for path in (tmp_path, tmp_path / "pipe"):
        with pytest.raises(InputError, match="not a plain file"):
            check_output(path)
    with pytest.raises(InputError, match="name a folder"):
        check_output_folder(tmp_path / "pipe")


def test_a_failed_write_names_the_file_and_not_its_scratch(tmp_path):
    (tmp_path / "file").touch()
    with pytest.raises(OSError, match="file/a: cannot be written"), replacing(tmp_path / "file/a"):
        pass
