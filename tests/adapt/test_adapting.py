"""`seas adapt`, from footage to a checkpoint."""

import json
import shutil
import stat
from types import SimpleNamespace

import pytest
import torch
from mmengine.visualization import Visualizer

from seas_mm import InputError, PersonIndex, adapt_model
from seas_mm.adapt import training
from seas_mm.adapt.folder import WorkFolder
from seas_mm.checkpoints.checkpoint import Checkpoint
from seas_mm.configs import load_config
from seas_mm.engine import PersonVisualizer
from seas_mm.footage.files import find_footage
from tests.builders import TINY
from tests.fakes import A, FakeEmbedder, colour, street, walking
from tests.indexes import record

PEOPLE = 12


class Teacher(FakeEmbedder):
    """Counts its frames, and is stopped after ``most``."""

    def __init__(self, most=None):
        super().__init__()
        self.most, self.seen = most, 0

    def detect(self, prepared):
        if self.seen == self.most:
            raise KeyboardInterrupt
        self.seen += 1
        return super().detect(prepared)


def adapted(footage, out, teacher=None, **options):
    settings = {"config": TINY, "epochs": 2, "frames": 60} | options
    return adapt_model(footage, out, teacher=teacher or Teacher(), **settings)


@pytest.fixture(scope="module")
def whole(tmp_path_factory):
    folder = tmp_path_factory.mktemp("adapt")
    frames = [frame for n in range(PEOPLE) for frame in walking(colour(45 + 14 * n), 4)]
    video = record(folder / "gate.mp4", frames)
    return SimpleNamespace(video=video, done=adapted(folder, folder / "my.pth"))


def test_the_model_indexes_and_holds_no_path(whole, tmp_path):
    done = whole.done
    assert (done.people, done.seen, done.boxes, done.problems) == (PEOPLE, 48, 48, [])
    assert (
        PersonIndex(tmp_path / "index", done.checkpoint, scale=(256, 128)).add(whole.video).frames
    )
    assert str(whole.video.parent).encode() not in done.checkpoint.read_bytes()


def test_only_labels_and_frames_stay_and_are_not_taken_for_footage(whole):
    folder = whole.done.labels
    assert {path.suffix for path in folder.rglob("*.*")} - {""} == {".jpg", ".json", ".py", ".lock"}
    assert stat.S_IMODE(folder.stat().st_mode) == 0o700
    assert find_footage([folder.parent], pytest.fail).files == [whole.video]


def test_no_visualiser_is_left_that_writes_to_the_deleted_run(whole):
    visualisers = [
        one for kind in (Visualizer, PersonVisualizer) for one in kind._instance_dict.values()
    ]
    places = [str(end._save_dir) for one in visualisers for end in one._vis_backends.values()]
    assert visualisers and not any(str(whole.done.labels) in place for place in places)


def test_the_labels_are_marked_and_can_be_trained_on(whole, seas, tmp_path):
    folder = shutil.copytree(whole.done.labels, tmp_path / "moved")
    content = json.loads((folder / "annotations/instances_train.json").read_text())
    assert "Model-labelled" in content["info"]["description"]
    data = "--dataset", "coco", "--data-root", folder
    assert "model-labelled" in seas("check-data", *data, "--show-dir", tmp_path / "drawn").out
    seas("train", folder / "config.py", "--data-root", folder, "--work-dir", tmp_path / "run")
    again, first = map(Checkpoint.read, (tmp_path / "run/epoch_2.pth", whole.done.checkpoint))
    torch.testing.assert_close(again.weights, first.weights)


def test_a_stopped_run_goes_on_to_the_same_model(whole, tmp_path, monkeypatch):
    out = tmp_path / "my.pth"
    with pytest.raises(KeyboardInterrupt):
        adapted(whole.video, out, Teacher(most=25))
    steps = []

    def step(self, runner, **_):
        steps.append(runner.iter)
        if len(steps) == 10:
            raise KeyboardInterrupt

    monkeypatch.setattr(training._Progress, "after_train_iter", step)
    with pytest.raises(KeyboardInterrupt):
        adapted(whole.video, out, teacher := Teacher())
    assert teacher.seen <= 28 and not out.exists()
    with pytest.raises(InputError, match="other epochs"):
        adapted(whole.video, out, epochs=3)
    adapted(whole.video, out, Teacher(most=0))
    assert steps == [*range(10), *range(8, 16)]
    again, first = map(Checkpoint.read, (out, whole.done.checkpoint))
    torch.testing.assert_close(again.weights, first.weights)
    with_own_files = [whole.video, *tmp_path.glob("my*")]
    assert adapted(with_own_files, out, Teacher(most=0)).people == PEOPLE and len(steps) == 18
    with pytest.raises(InputError, match="no footage"):
        adapted(with_own_files[1:], out)


@pytest.mark.parametrize(
    ("frames", "cause"),
    [
        (walking(A, 2), "too short"),
        ([street()] * 200, "0 are seen"),
        ((walking(A, 4) + [street()] * 20) * 12, "1 are seen"),
    ],
)
def test_too_few_people_are_refused_and_nothing_stays(frames, cause, tmp_path, monkeypatch):
    monkeypatch.setattr(training, "train", lambda *_: pytest.fail("trained"))
    video = record(tmp_path / "a.mp4", frames)
    with pytest.raises(InputError, match=cause):
        adapted(video, tmp_path / "my.pth", frames=800)
    assert list(tmp_path.iterdir()) == [video]


def test_a_broken_file_is_named_and_passed_over(whole, tmp_path):
    for name in ("broken.mp4", "broken.jpg"):
        (tmp_path / name).write_text("no")
    done = adapted([whole.video, tmp_path], tmp_path / "my.pth", epochs=1)
    assert done.people == PEOPLE and ["broken" in line for line in done.problems] == [True] * 2


def test_weights_that_cannot_be_had_stop_the_run_before_it_labels(whole, tmp_path):
    config = tmp_path / "mine.py"
    config.write_text(f"_base_ = 'seas_mm::{TINY}'\nmodel = dict(pretrained='absent.pth')")
    with pytest.raises(InputError, match="absent"):
        adapted(whole.video, tmp_path / "my.pth", Teacher(most=0), config=config)
    assert list(tmp_path.iterdir()) == [config]


def test_nothing_is_overwritten(whole, tmp_path):
    (tmp_path / "taken.pth").write_text("mine")
    with pytest.raises(InputError, match="exists already"):
        adapted(whole.video, tmp_path / "taken.pth")
    record(tmp_path / "my_labels/mine.mp4", [street()])
    with pytest.raises(InputError, match="holds other files"):
        adapted(whole.video, tmp_path / "my.pth")
    with WorkFolder(tmp_path / "busy.pth").taken(), pytest.raises(InputError, match="at work"):
        adapted(whole.video, tmp_path / "busy.pth")


@pytest.mark.parametrize(("gpu", "arch"), [(False, "atto"), (True, "base")])
def test_the_command_picks_the_model_by_the_device(gpu, arch, whole, tmp_path, seas, monkeypatch):
    monkeypatch.setattr("seas_mm.adapt.run.load_embedder", lambda *_: FakeEmbedder())
    monkeypatch.setattr(training, "read_pretrained", lambda source: {})
    monkeypatch.setattr(training, "has_gpu", lambda: gpu)
    monkeypatch.setattr(training, "train", lambda *_: Checkpoint.read(whole.done.checkpoint))
    printed = seas("adapt", whole.video, "--out", tmp_path / "my.pth")
    assert f"about {PEOPLE} people" in printed.out and "finding people" in printed.err
    assert load_config(tmp_path / "my_labels/config.py").model.backbone.arch == arch
