import json
import shutil

import numpy as np
import pytest
from PIL import Image

from seas_mm import InputError
from seas_mm.configs import load_config
from tests.builders import TINY
from tests.datasets.cuhk_sample import write_cuhk
from tests.datasets.samples import read, summary


@pytest.fixture
def prw(small_data, tmp_path):
    return shutil.copytree(small_data, tmp_path / "download" / "PRW-v16.04.20")


def test_prw_has_its_official_size(annotations):
    train, test = (read("prw", annotations / "PRW", split) for split in ("train", "test"))
    assert (len(train.scenes), len(train.people)) == (5704, 483)
    assert (len(test.scenes), len(test.queries)) == (6112, 2057)
    assert [sum(len(s.boxes) for s in split.scenes) for split in (train, test)] == [18048, 25062]


def test_check_data_looks_one_folder_down_and_lists_every_problem(prw, seas, tmp_path):
    command = "check-data", "--dataset", "prw", "--data-root", prw.parent, "--show-dir", tmp_path
    assert "(official: 5704)" in seas(*command).out
    assert Image.open(tmp_path / "train_1.png").size == (256, 128)
    (prw / "frames/c1s1_000000.jpg").unlink()
    (prw / "frames/c2s2_000001.jpg").write_bytes(b"junk")
    (prw / "annotations/c3s1_000002.jpg.mat").write_bytes(b"junk")
    printed = seas(*command, status=1).out
    for text in ("c1s1_000000.jpg", "c2s2_000001.jpg", "c3s1_000002.jpg.mat", "3 problems"):
        assert text in printed


def test_a_broken_test_frame_stops_training_before_the_first_step(prw, refused, tmp_path):
    (prw / "frames/c2s2_000001.jpg").unlink()
    assert "c2s2_000001.jpg" in refused("train", TINY, "--data-root", prw, "--work-dir", tmp_path)
    assert not list(tmp_path.glob("*.pth"))


def test_queries_as_people_save_them(prw):
    clean, path = summary(read("prw", prw)), prw / "query_info.txt"
    rows = [line.split() for line in path.read_text().splitlines()]
    lines = [";".join([row[5].upper() + ".jpg", *row[:5]]) for row in rows]
    path.write_text("\r\n".join(["Queries", "frame;id;x;y;w;h", "", *lines]))
    assert summary(read("prw", prw)) == clean
    path.write_text("7 1 1 20 40 c9s9_000000\n")
    with pytest.raises(InputError, match="line 1: 'c9s9_000000' is not one of the test frames"):
        read("prw", prw)


def test_cuhk_sysu_reads_narrow_integers_and_validates_on_g100(small_data, tmp_path):
    root = write_cuhk(tmp_path, small_data)
    ours, original = read("cuhk-sysu", root, "train"), read("prw", small_data, "train")
    assert len(ours.people) == len(original.people)
    for a, b in zip(ours.scenes, original.scenes, strict=True):
        assert np.array_equal(a.boxes, b.boxes)
    options = load_config("seas_convnext_cuhk-sysu.py").val_dataloader.dataset.options
    assert list(read("cuhk-sysu", root, **options).protocols) == ["g100"]


def test_one_run_reports_every_cuhk_sysu_protocol_present(small_data, demo, seas, tmp_path):
    root = write_cuhk(tmp_path / "cuhk", small_data)
    outputs = "--work-dir", tmp_path, "--out", tmp_path / "p.npz", "--show-dir", tmp_path
    format = "--cfg-options", "test_dataloader.dataset.format=cuhk-sysu"
    seas("test", TINY, demo.checkpoint, "--data-root", root, *outputs, *format)
    figures = json.loads(
        seas(
            "score", tmp_path / "p.npz", "--dataset", "cuhk-sysu", "--data-root", root, "--json"
        ).out
    )
    assert set(figures) == {
        "g50",
        "g100",
        "g4000",
        "full",
        "occlusion",
        "low_resolution",
        "detection",
    }
    assert figures["g50"]["mAP"] >= figures["g4000"]["mAP"] == figures["full"]["mAP"] > 0.7
    assert (tmp_path / "gallery_size.png").exists()
