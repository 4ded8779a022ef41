"""The default model, on its real files and real frames."""

import json
import shutil
import zipfile
from unittest.mock import Mock

import cv2
import numpy as np
import pytest

from seas_mm import InputError, PersonIndex, PersonSearchInferencer, adapt_model
from seas_mm.boxes import cut_out, iou
from seas_mm.compat.telemetry import import_openvino
from seas_mm.inference.embedder import load_embedder
from seas_mm.openvino_models import runtime, zoo
from seas_mm.openvino_models.archive import Pair
from seas_mm.openvino_models.detector import Detector, Thresholds
from seas_mm.openvino_models.runtime import Device
from tests.builders import TINY
from tests.two_steps import write_config


def people_in(model, scenes):
    return model.detect([model.prepare(pixels, "") for pixels, _ in scenes])


def config_with(folder, **slots):
    (folder / "mine.py").write_text(f"_base_ = 'seas_mm::openvino_prw.py'\nmodel = {slots!r}\n")
    return folder / "mine.py"


def test_vectors_are_the_bare_networks(pair, scenes, zoo_models):
    pixels, scene = scenes[0]
    path, exact = (
        zoo_models / zoo.EMBEDDER / f"{zoo.EMBEDDER}.xml",
        {"INFERENCE_PRECISION_HINT": "f32"},
    )
    crop = cv2.resize(cut_out(pixels, scene.boxes[0]), (128, 256)).transpose(2, 0, 1)
    (bare,) = import_openvino().compile_model(path, "CPU", exact)(np.float32([crop]))[0]
    (ours,) = pair.embed_boxes(pair.prepare(pixels, ""), scene.boxes[:1])
    np.testing.assert_allclose(ours, bare / np.linalg.norm(bare), atol=1e-4)


def test_rounding_the_detector_keeps_its_people_and_their_scores(pair, exact_pair, scenes):
    kept, changes = [], []
    for rounded, exact in zip(people_in(pair, scenes), people_in(exact_pair, scenes), strict=True):
        overlaps = iou(exact.boxes[:, None], rounded.boxes)
        kept += list(overlaps.max(1) > 0.8)
        changes += [*np.abs(rounded.scores[overlaps.argmax(1)] - exact.scores)]
    assert len(kept) > 50 and np.mean(kept) > 0.95 and np.mean(changes) < 0.01


def test_it_is_the_default_and_finds_a_person_again(zoo_models, scenes, pets, tmp_path):
    index = PersonIndex(tmp_path / "index")
    frames = sorted(scenes[0][1].path.parent.glob("*.jpg"))[300:312]
    index.add(frames[1:])
    assert index.info()["model"] == PersonSearchInferencer(model="openvino").identity
    (sample,) = PersonSearchInferencer()(frames[1])
    box = sample.pred_instances.bboxes[0].numpy()
    assert sample.ori_shape == (576, 720) and sample.pred_instances.embeddings.shape[1] == 256
    loose = cut_out(cv2.imread(str(frames[1])), np.add(box, [-30, -25, 30, 25]))
    for result in (index.search(frames[1], box), index.search(loose)):
        best = result.matches[0]
        assert best.source == str(frames[1]) and iou(np.array(best.box), box) > 0.99


def test_a_resumed_run_stores_what_a_whole_one_does(pair, pets, tmp_path, monkeypatch):
    whole, resumed = (PersonIndex(tmp_path / name, pair) for name in "ab")
    whole.add(pets, fps=0.25)
    detect, calls = pair.detect, iter(range(99))
    with monkeypatch.context() as patch:
        patch.setattr(pair, "detect", lambda x: detect(x) if next(calls) < 9 else 1 / 0)
        assert resumed.add(pets, fps=0.25).problems
    assert not resumed.add(pets, fps=0.25).problems
    first, second = ([(s.id, s.box) for s in x.browse(limit=999).matches] for x in (whole, resumed))
    assert first == second and len(first) > 20


@pytest.mark.parametrize("precision", ["fp32", "auto"])
def test_the_config_scores_what_an_index_holds(
    precision, pair, exact_pair, real_data, seas, tmp_path
):
    from seas_mm.datasets.formats import find_format
    from seas_mm.datasets.problems import Problems

    root, out = real_data / "data" / "mot" / "TUD-Campus", tmp_path / "p.npz"
    options = "--data-root", root, "--work-dir", tmp_path, "--precision", precision, "--out", out
    seas(
        "test",
        "openvino_mot.py",
        *options,
        "--option",
        "test_fraction=0.2",
        "--option",
        "min_gap=0",
    )
    split = find_format("mot").read(root, "test", Problems(), test_fraction=0.2, min_gap=0)
    model = exact_pair if precision == "fp32" else pair
    found = people_in(model, [(cv2.imread(str(scene.path)), scene) for scene in split.scenes])
    for theirs, ours in (("boxes", "boxes"), ("embeddings", "vectors")):
        wanted = np.concatenate([getattr(people, ours) for people in found])
        np.testing.assert_allclose(np.load(out)[theirs], wanted, atol=1e-3)


def test_a_config_of_openvino_steps_gives_a_model_without_torch(pair, scenes, tmp_path):
    assert PersonSearchInferencer(config="openvino_prw.py").identity == pair.identity
    smaller = dict(embedder="omz://person-reidentification-retail-0288")
    config = config_with(tmp_path, pretrained=smaller, test_cfg=dict(min_height=150))
    PersonSearchInferencer(config=config).embedder.save(tmp_path / "m.pth")
    again = load_embedder(tmp_path / "m.pth")
    assert type(again) is type(pair) and again.identity != pair.identity
    heights = [b[3] - b[1] for people in people_in(again, scenes) for b in people.boxes]
    assert heights and min(heights) >= 150


def test_a_real_onnx_file_gives_what_openvino_makes_of_it(zoo_models, scenes, tmp_path, capfd):
    openvino, onnx = import_openvino(), next(zoo_models.glob("*/*.onnx"))
    openvino.save_model(openvino.Core().read_model(onnx), tmp_path / "same.xml", False)

    def vectors(kind, path):
        embedder = dict(_delete_=True, type=kind, size=(256, 128), mean=[0] * 3, std=[1] * 3)
        sources = dict(embedder=str(path))
        config = write_config(tmp_path, embedder=embedder | dict(bgr=True), pretrained=sources)
        PersonSearchInferencer(config=config).embedder.save(tmp_path / "m.pth")
        model = PersonSearchInferencer(tmp_path / "m.pth")
        return np.concatenate([model.embed(pixels, scene.boxes) for pixels, scene in scenes[:4]])

    ours, theirs = vectors("OnnxEmbedder", onnx), vectors("OpenVINOEmbedder", tmp_path / "same.xml")
    cosines = ours @ theirs.T
    assert cosines.diagonal().min() > 0.95 and np.median(cosines) < 0.5  # they resize differently
    assert "onnxruntime" not in capfd.readouterr().err


def test_an_openvino_embedder_normalises_as_every_embedder_does(zoo_models, tmp_path):
    openvino = import_openvino()
    crops = openvino.opset13.parameter([-1, 3, 32, 16], np.float32)
    means = openvino.Model(openvino.opset13.reduce_mean(crops, [2, 3]), [crops])
    openvino.save_model(means, tmp_path / "means.xml")
    pixels = np.full((64, 64, 3), (200, 100, 50), np.uint8)
    for bgr, wanted in ((False, [40, 40, 42.5]), (True, [42.5, 40, 40])):
        embedder = dict(size=(32, 16), mean=[10, 20, 30], std=[1, 2, 4], bgr=bgr)
        sources = dict(embedder=str(tmp_path / "means.xml"))
        config = config_with(tmp_path, embedder=embedder, pretrained=sources)
        (vector,) = PersonSearchInferencer(config=config).embed(pixels, [0, 0, 20, 40])
        np.testing.assert_allclose(vector, wanted / np.linalg.norm(wanted), atol=1e-5)


def test_a_wrong_network_names_its_cause(zoo_models, tmp_path):
    for name in (zoo.DETECTOR, zoo.EMBEDDER):
        shutil.copyfile(zoo_models / name / f"{name}.xml", tmp_path / f"{name}.xml")
    (tmp_path / f"{zoo.EMBEDDER}.bin").write_bytes(b"cut short")
    onnx = str(zoo_models / zoo.EMBEDDER / "person-reidentification-retail-0267.onnx")
    for sources, embedder, cause in [
        (dict(detector=f"omz://{zoo.EMBEDDER}"), {}, "must be an SSD"),
        (dict(detector=onnx), {}, "ONNX ones are not taken"),
        (dict(embedder=onnx), {}, "name its .xml file"),
        (dict(embedder=f"omz://{zoo.DETECTOR}"), dict(size=(512, 512)), "not one vector"),
        ({}, dict(size=(128, 256)), "takes crops of 256 by 128"),
        (dict(embedder="omz://face"), {}, "omz://face: unknown"),
        (dict(detector=str(tmp_path / f"{zoo.DETECTOR}.xml")), {}, "0202.bin: no such file"),
        (dict(embedder=str(tmp_path / f"{zoo.EMBEDDER}.xml")), {}, "0287.xml: OpenVINO cannot"),
    ]:
        with pytest.raises(InputError, match=cause):
            PersonSearchInferencer(
                config=config_with(tmp_path, pretrained=sources, embedder=embedder)
            )


def test_a_damaged_or_later_copy_is_refused_by_name(pair, zoo_models, refused, tmp_path):
    pair.save(path := tmp_path / "model.pth")
    sound = path.read_bytes()
    assert "holds OpenVINO networks" in refused("publish", path, tmp_path / "out.pth")
    for damaged in (sound[:-5000], sound[:900_000] + b"?" + sound[900_001:]):
        path.write_bytes(damaged)
        with pytest.raises(InputError, match=r"model.pth: this OpenVINO model cannot be read"):
            load_embedder(path)
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("seas_openvino.json", json.dumps({"format_version": 2}))
    with pytest.raises(InputError, match="upgrade seas-mm"):
        load_embedder(path)
    # An ONNX graph could name other files on the machine, so an index may not hold one.
    onnx = next(zoo_models.glob("*/*.onnx")).read_bytes()
    Pair(pair.pair.detector, pair.pair.embedder._replace(graph=onnx)).write(path)
    with pytest.raises(InputError, match="its embedder: not an OpenVINO network"):
        load_embedder(path)


def test_an_output_that_is_not_finite_is_no_empty_frame(pair, scenes, tmp_path):
    model = pair.pair.detector.model()
    softmax = next(op for op in model.get_ops() if op.get_type_name() == "Softmax")
    spoilt = import_openvino().opset13.multiply(softmax.input_value(0), np.float32("nan"))
    softmax.input(0).replace_source_output(spoilt.output(0))
    import_openvino().save_model(model, tmp_path / "nan.xml")
    Pair(runtime.Network.read(tmp_path / "nan.xml"), pair.pair.embedder).write(tmp_path / "m.pth")
    report = PersonIndex(tmp_path / "index", tmp_path / "m.pth").add(scenes[0][1].path)
    assert "not finite" in "".join(report.problems) and not report.frames


def test_devices(zoo_models, pair, monkeypatch, caplog):
    assert PersonSearchInferencer(device="cuda").identity == pair.identity
    assert "uses the CPU" in caplog.text
    monkeypatch.setattr(runtime, "devices", lambda: ["CPU", "GPU.0", "GPU.1"])
    assert Device.named("intel-gpu:1", False).settings() == {"PERFORMANCE_HINT": "THROUGHPUT"}
    assert Device.named("intel-gpu:1", True) == ("GPU.1", True)
    with pytest.raises(InputError, match=r"no intel-npu: OpenVINO sees CPU, GPU.0"):
        PersonSearchInferencer(device="intel-npu")
    with pytest.raises(InputError, match="runs in torch"):
        PersonSearchInferencer(model="detr", device="intel-gpu")


def test_the_fixed_sizes_of_other_devices_give_the_same_people(exact_pair, scenes):
    detector = Detector(exact_pair.pair.detector, Thresholds(), Device("HETERO:CPU"))
    pixels = np.hstack([scenes[0][0], scenes[1][0]])
    (wanted,) = people_in(exact_pair, [(pixels, None)])
    np.testing.assert_allclose(detector(pixels).boxes, wanted.boxes, atol=0.5)
    assert len(wanted.boxes) > 1


@pytest.mark.parametrize("shape", [(1, 1), (1, 900), (3000, 3), (33, 17)])
def test_odd_pictures_show_nobody(shape, pair):
    (people,) = people_in(pair, [(np.zeros((*shape, 3), np.uint8), None)])
    assert people.boxes.shape == (0, 4) and people.vectors.shape == (0, 256)


def test_it_teaches_by_default_and_a_resumed_run_keeps_it(zoo_models, pets, tmp_path, monkeypatch):
    def adapt(**options):
        return adapt_model(pets, tmp_path / "my.pth", frames=60, epochs=1, config=TINY, **options)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr("seas_mm.adapt.run.identities_of", Mock(side_effect=KeyboardInterrupt))
        adapt()
    with monkeypatch.context() as patch, pytest.raises(InputError, match="download failed"):
        patch.delenv("SEAS_MODELS")  # another teacher's vectors would not fit those so far
        adapt()
    with pytest.raises(InputError, match="other teacher"):
        adapt(model="detr")
    done = adapt()
    assert done.seen == 60 and done.boxes > 300 and done.checkpoint.exists()
