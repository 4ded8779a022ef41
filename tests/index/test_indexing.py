import json
import shutil
import signal

import pytest

from seas_mm import InputError, PersonIndex
from seas_mm.images import to_picture
from tests.fakes import A, B, C, FakeEmbedder, street, walking
from tests.footage.videos import write_video
from tests.indexes import in_new_process, rows_of

KILLED_BEFORE_A_COMMIT = """
from seas_mm.index import committer, ledger
committer.COMMIT_SECONDS, commit, calls = 0, ledger.Ledger.commit, iter(range(99))
def commit_or_die(*args):
    return os.kill(os.getpid(), signal.SIGKILL) if next(calls) == 9 else commit(*args)
ledger.Ledger.commit = commit_or_die
"""


def states(index):
    return sorted((s["path"].rpartition("/")[2], s["state"]) for s in index.info()["sources"])


def test_a_killed_run_resumes_to_the_index_of_an_unbroken_one(
    index, checkpoint, footage, photo, seas, tmp_path
):
    command = "index", footage, "--checkpoint", checkpoint, "--index", tmp_path / "cut"
    in_new_process(KILLED_BEFORE_A_COMMIT, *command, status=-signal.SIGKILL)
    cut = PersonIndex(tmp_path / "cut")
    partial = cut.search(photo)
    assert partial.matches and "partly indexed" in partial.notes[0]
    assert len(rows_of(cut)) == cut.info()["sources"][0]["detections"] < 12
    seas(*command)
    assert rows_of(cut) == rows_of(index) and cut.info() == index.info()


def test_batches_and_a_decoding_thread_change_nothing(index, footage, tmp_path):
    model = FakeEmbedder()
    model.batch_size, model.on_cpu = 8, False
    batched = PersonIndex(tmp_path / "batched", model)
    batched.add(footage)
    assert rows_of(batched) == rows_of(index)


def test_a_second_run_adds_only_what_is_new(index, footage):
    before = index.info()["detections"]
    shutil.copy(footage / "gate.mp4", footage / "copy.MP4")
    (footage / "notes.txt").touch()
    to_picture(street((C, 99))).save(footage / "new.png")
    report = index.add(footage)
    assert (report.files, report.known, report.moved, report.other_files) == (1, 3, 0, 1)
    assert index.info()["detections"] == before + 1


def test_unchanged_frames_are_skipped_and_counted(checkpoint, footage, seas, tmp_path):
    command = "index", footage / "gate.mp4", "--checkpoint", checkpoint, "--index"
    assert (
        "12 detections from 14 frames of 1 files; skipped 6" in seas(*command, tmp_path / "a").out
    )
    assert "12 detections from 20 frames" in seas(*command, tmp_path / "b", "--keep-unchanged").out


def test_an_unplugged_drive_deletes_nothing_and_moved_files_are_recognised(index, footage, photo):
    moved = footage.rename(footage.with_name("elsewhere"))
    assert "No such file" in index.add(footage).problems[0]
    assert index.search(photo).matches[0].source_state == "missing"
    report = index.add(moved)
    assert (report.moved, report.frames) == (2, 0)
    best = index.search(photo).matches[0]
    assert (best.source, best.source_state) == (str(moved / "gate.mp4"), "present")


def test_an_overwritten_name_keeps_its_old_sightings_marked(index, footage, photo):
    shutil.copy(footage / "gate.mp4", footage.parent / "saved.mp4")
    write_video(footage / "gate.mp4", walking(C, 3))
    assert index.search(photo).matches[0].source_state == "overwritten"
    assert index.add(footage).overwritten == 1
    assert states(index)[:2] == [("gate.mp4", "overwritten"), ("gate.mp4", "present")]
    with pytest.raises(InputError, match="overwritten"):
        index.frame(index.search(photo).matches[0])
    assert index.add([footage, footage.parent / "saved.mp4"]).frames == 0
    assert {state for _, state in states(index)} == {"present"}


def test_files_that_swap_names_stay_themselves(index, footage):
    to_picture(street((C, 99))).save(footage / "new.png")
    index.add(footage)
    for old, new in (("new", "spare"), ("pair", "new"), ("spare", "pair")):
        (footage / f"{old}.png").rename(footage / f"{new}.png")
    assert index.add(footage).frames == 0
    assert states(index) == [(name, "present") for name in ("gate.mp4", "new.png", "pair.png")]


def test_a_recording_that_grows_is_continued(checkpoint, tmp_path):
    whole = write_video(tmp_path / "whole.mjpeg", walking(A, 8), codec="mjpeg").read_bytes()
    index = PersonIndex(tmp_path / "index", checkpoint)
    early = whole[: whole.index(b"\xff\xd8\xff", len(whole) // 2)]
    for content in (early, whole):
        (tmp_path / "live.mjpeg").write_bytes(content)
        assert not index.add(tmp_path / "live.mjpeg", stream_fps=5).problems
    (tmp_path / "early.mjpeg").write_bytes(early)
    assert index.add(tmp_path / "early.mjpeg", stream_fps=5).known == 1
    rows, sources = rows_of(index), index.info()["sources"]
    assert [row["time"] for row in rows] == list(range(8))
    assert len(sources) == len({row["track"] for row in rows}) == 1


def test_broken_files_are_named_and_all_else_is_kept(checkpoint, footage, seas, tmp_path):
    (footage / "bad.jpg").write_bytes(b"junk")
    (footage / "bad.mp4").write_bytes(b"junk")
    cut = write_video(footage / "cut.mkv", walking(B, 8))
    cut.write_bytes(cut.read_bytes()[: cut.stat().st_size // 2])
    for _ in range(2):
        printed = seas(
            "index", footage, "--checkpoint", checkpoint, "--index", tmp_path / "i", status=1
        )
        assert all(f"{name}: " in printed.err for name in ("bad.jpg", "bad.mp4", "cut.mkv"))
    sources = json.loads(seas("info", "--index", tmp_path / "i", "--json").out)["sources"]
    assert [source["detections"] > 0 for source in sources] == [True] * 3
    assert "ends early" in seas("info", "--index", tmp_path / "i").out


def test_another_model_is_refused(index, checkpoint, footage, photo, refused):
    FakeEmbedder(seed=1).save(other := checkpoint.with_name("other.pth"))
    place = "--index", index.folder.path
    for command in (("index", footage), ("search", photo)):
        assert "not the model" in refused(*command, *place, "--checkpoint", other)
    assert "not the model or scale" in refused("index", footage, *place, "--scale", 512, 256)


def test_one_writer_at_a_time_but_searches_go_on(index, footage, photo):
    with index.folder.writing():
        with pytest.raises(InputError, match="another process is writing"):
            PersonIndex(index.folder.path).add(footage)
        assert index.search(photo).matches


def test_an_index_is_private_and_never_takes_over_a_folder(index, checkpoint, footage):
    assert index.folder.path.stat().st_mode & 0o077 == 0
    with pytest.raises(InputError, match="holds other files"):
        PersonIndex(footage, checkpoint).add(footage)


def test_empty_missing_and_newer_indexes_get_one_line(checkpoint, photo, refused, tmp_path):
    assert "no index here" in refused("search", photo, "--index", tmp_path / "i")
    to_picture(street()).save(tmp_path / "night.png")
    PersonIndex(tmp_path / "i", checkpoint).add(tmp_path / "night.png")
    assert "holds nobody" in refused("search", photo, "--index", tmp_path / "i")
    (tmp_path / "i" / "index.json").write_text('{"format_version": 4}')
    assert "upgrade seas-mm" in refused("info", "--index", tmp_path / "i")
