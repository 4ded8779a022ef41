"""What can go wrong with an index's folder and its drive."""

import errno
import os
import shutil
import signal

import pytest

from seas_mm import PersonIndex
from seas_mm.images import to_picture
from tests.fakes import A, B, C, FakeEmbedder, street, walking
from tests.indexes import in_new_process, record, rows_of, sightings, stored_bytes

FULL_DISK = """
import resource
sys.dont_write_bytecode = True  # it would be cut short too
signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
resource.setrlimit(resource.RLIMIT_FSIZE, ({size}, {size}))
"""
KILLED_BEFORE_DELETING = """
from seas_mm.index import ledger
commit = ledger.Ledger.commit
ledger.Ledger.commit = lambda *args: (commit(*args), os.kill(os.getpid(), signal.SIGKILL))
"""


@pytest.mark.parametrize("left", [None, "", "[]", "\xff{", '{"format_version": 3, "scale": 3}'])
def test_a_lost_or_damaged_manifest_is_restored(index, footage, checkpoint, seas, left):
    index.forget(index.plan_forgetting(footage / "pair.png"))
    manifest, info = index.folder.path / "index.json", index.info()
    text = manifest.read_text()
    manifest.unlink() if left is None else manifest.write_text(left, "latin-1")
    assert PersonIndex(index.folder.path).info() == info
    seas("index", footage, "--index", index.folder.path, "--checkpoint", checkpoint)
    assert manifest.read_text() == text and index.info() == info


def test_without_its_manifest_and_model_an_index_takes_only_that_model(
    index, footage, checkpoint, seas, refused
):
    for name in ("index.json", "model.pth"):
        (index.folder.path / name).unlink()
    FakeEmbedder(seed=1).save(other := checkpoint.with_name("other.pth"))
    command = "index", footage, "--index", index.folder.path, "--checkpoint"
    assert "not the model" in refused(*command, other)
    seas(*command, checkpoint)
    assert len(sightings(PersonIndex(index.folder.path), A)) == 2


@pytest.mark.parametrize("pattern", ["*.detections.arrow", "*.sources.arrow", "ledger.sqlite"])
@pytest.mark.parametrize("harm", ["delete", "empty", "cut", "overwrite"])
def test_a_damaged_table_gets_one_line_and_costs_no_other(
    index, footage, photo, refused, pattern, harm
):
    tables = index.folder.path / "tables"
    path = max(tables.glob(pattern))
    content, half = path.read_bytes(), path.stat().st_size // 2
    harmed = {"empty": b"", "cut": content[:half], "overwrite": b"\xff" * half + content[half:]}
    path.unlink() if harm == "delete" else path.write_bytes(harmed[harm])
    parts = set(tables.glob("*.arrow"))
    for command in (["info"], ["search", photo], ["index", footage], ["forget", footage, "-y"]):
        line = refused(*command, "--index", index.folder.path)
        assert path.name in line and "damaged" in line
    assert set(tables.glob("*.arrow")) == parts


def test_a_ledger_from_a_backup_deletes_no_newer_tables(index, footage, refused, tmp_path):
    ledger = index.folder.path / "tables" / "ledger.sqlite"
    backup = ledger.read_bytes()
    for day in (2, 3):
        index.add(record(tmp_path / f"2026-04-0{day}_10-00-00.mp4", walking(C, day)))
    ledger.write_bytes(backup)
    parts = set(ledger.parent.glob("*.arrow"))
    assert "older than the tables" in refused("index", footage, "--index", index.folder.path)
    assert set(ledger.parent.glob("*.arrow")) == parts


def test_a_damaged_cache_is_made_anew(index, footage):
    (index.folder.path / "tables" / "stamps.sqlite").write_bytes(b"junk" * 999)
    (footage / "gate.mp4").chmod(0o600)
    assert PersonIndex(index.folder.path).add(footage).known == 2


@pytest.mark.parametrize(("size", "seconds"), [(20_000, 40), (2_000, 1)])
def test_a_full_disk_gets_one_line_and_loses_nothing(index, tmp_path, size, seconds):
    before, video = rows_of(index), record(tmp_path / "long.mp4", walking(C, seconds))
    command = "index", video, "--index", index.folder.path
    printed = in_new_process(FULL_DISK.format(size=size), *command, status=1)
    assert "Traceback" not in printed and "cannot be" in printed.splitlines()[-1]
    assert rows_of(index) == before
    assert index.add(video).detections == seconds


def test_no_hard_links_are_needed(empty, footage, monkeypatch):
    def refuse(*_):
        raise OSError(errno.EPERM, os.strerror(errno.EPERM))

    monkeypatch.setattr(os, "link", refuse)
    assert empty.add(footage).detections == 14


def test_a_killed_removal_is_finished_by_asking_again(index, footage, refused):
    command = "forget", footage / "pair.png", "--yes", "--index", index.folder.path
    in_new_process(KILLED_BEFORE_DELETING, *command, status=-signal.SIGKILL)
    assert b"pair.png" in stored_bytes(index)
    assert "no source" in refused(*command)
    assert b"pair.png" not in stored_bytes(index)


@pytest.mark.parametrize("stage", ["prepare", "detect"])
@pytest.mark.parametrize("error", [MemoryError(), RuntimeError("out of memory\nand much more")])
def test_a_picture_that_the_model_fails_on_ends_no_run(tmp_path, stage, error):
    model, folder = FakeEmbedder(), tmp_path / "photos"
    model.batch_size, work = 4, getattr(model, stage)

    def fail_on_b(pixels, *rest):
        if any(tuple(p[50, 20]) == B for p in (pixels if stage == "detect" else [pixels])):
            raise error
        return work(pixels, *rest)

    setattr(model, stage, fail_on_b)
    folder.mkdir()
    for name, who in zip("abc", (A, B, C), strict=True):
        to_picture(street((who, 10))).save(folder / f"{name}.png")
    index = PersonIndex(tmp_path / "index", model)
    report = index.add(folder)
    (line,) = "\n".join(report.problems).splitlines()
    assert report.detections == 2 and "b.png" in line and "memory" in line
    setattr(model, stage, work)
    assert index.add(folder).detections == 1


def test_an_index_can_be_copied_and_its_folder_have_any_name(index, tmp_path):
    copy = shutil.copytree(index.folder.path, tmp_path / os.fsdecode(b"[\xff] ?"))
    assert rows_of(PersonIndex(copy)) == rows_of(index)


def test_a_flipped_bit_in_the_list_of_parts_deletes_nothing(index, refused):
    ledger = index.folder.path / "tables" / "ledger.sqlite"
    content, parts = ledger.read_bytes(), set(ledger.parent.glob("*.arrow"))
    page = content.index(min(parts).name.encode()) // 1024 * 1024
    for place in (page + 4, content.index(min(parts).name.encode()) + 30):  # a count, and a name
        ledger.write_bytes(content[:place] + bytes([content[place] - 1]) + content[place + 1 :])
        assert "damaged" in refused(
            "forget", "--before", "2020-01-01", "--index", index.folder.path
        )
        assert set(ledger.parent.glob("*.arrow")) == parts


def test_no_tables_are_deleted_that_no_migration_replaced(index, footage):
    backups = [index.folder.path / name for name in ("tables-1", "tables-2026-03-01")]
    for folder in backups:
        folder.mkdir()
    index.add(footage)
    assert all(folder.exists() for folder in backups)
