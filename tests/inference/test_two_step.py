import json
import shutil
import warnings

import numpy as np
import pytest
import torch
from mmengine.config import Config

from seas_mm import InputError, PersonIndex, PersonSearchInferencer, export_onnx
from seas_mm.checkpoints.checkpoint import build_model
from seas_mm.checkpoints.files import read_tensors
from seas_mm.compat.onnx_runtime import spell_out_normalisations
from seas_mm.compat.torch_features import TRACING_EXPORTER
from seas_mm.configs import SHIPPED, load_config
from tests.fakes import HEIGHT, TOP, WIDTH, A, B, C, street
from tests.two_steps import write_config

PAIR = street((A, 40), (B, 150))
BOXES = np.array([[left, TOP, left + WIDTH, TOP + HEIGHT] for left in (40, 150)])


@pytest.fixture
def config(tmp_path):
    return write_config(tmp_path / "model")


@pytest.fixture
def as_default(config, monkeypatch):
    """The default cannot be downloaded, and the tiny model plays the one that stands in."""
    monkeypatch.setattr("seas_mm.inference.embedder._DETR_CONFIG", config)


def test_footage_is_searched_with_no_checkpoint(as_default, config, footage, photo, seas, tmp_path):
    place = "--index", tmp_path / "index"
    seas("index", footage, *place)
    assert PersonSearchInferencer().identity == PersonIndex(place[1]).info()["model"]
    shutil.rmtree(config.parent)  # the index holds all that it needs
    result = json.loads(seas("search", photo, *place, "--json", "--top-k", 2).out)
    assert sorted(match["start"] for match in result["matches"]) == [0, 16]
    crop = PersonIndex(place[1]).search(street((C, 0))[TOP : TOP + HEIGHT, :WIDTH], top_k=1)
    assert crop.matches[0].source.endswith("pair.png") and not crop.notes


def test_mistakes_show_before_a_model_is_fetched(footage, refused, tmp_path, monkeypatch):
    monkeypatch.setattr("seas_mm.inference.loading.assemble", None)
    (tmp_path / "void").mkdir()
    new = "--index", tmp_path / "index"
    assert "holds other files" in refused("index", footage, "--index", tmp_path)
    assert "no pictures" in refused("index", tmp_path / "void", *new)
    assert "scale" in refused("index", footage, *new, "--scale", 5, 5)
    assert "--config" in refused("index", footage, *new, "--checkpoint", "mine.py")
    assert "choose openvino or detr" in refused("index", footage, *new, "--model", "my.pth")
    assert "not both" in refused("index", footage, *new, "--model", "detr", "--config", "b")
    assert "not both" in refused("index", footage, *new, "--checkpoint", "a", "--config", "b")
    assert "no index here" in refused("serve", *new)
    assert not new[1].exists()


def test_changed_weights_are_refused_and_the_same_restore_a_lost_model(
    config, footage, seas, refused, tmp_path
):
    command = "index", footage, "--index", tmp_path / "index"
    seas(*command, "--config", config)
    (tmp_path / "index" / "model.pth").unlink()
    assert "--model detr, --checkpoint FILE or --config" in refused(*command)
    assert "not the model" in refused(*command, "--config", write_config(config.parent, seed=1))
    seas(*command, "--config", write_config(tmp_path / "elsewhere"))
    seas(*command)


def test_crops_come_from_the_full_picture_at_any_scale(config):
    fine = np.kron(PAIR, np.ones((4, 4, 1), np.uint8))
    fine[:, ::2] //= 2
    small, large = (PersonSearchInferencer(config=config, scale=(n, n)) for n in (256, 1024))
    np.testing.assert_allclose(small.embed(fine, 4 * BOXES), large.embed(fine, 4 * BOXES))
    found, nobody = (sample.pred_instances for sample in small([fine, street()]))
    np.testing.assert_allclose(sorted(found.bboxes.tolist()), 4 * BOXES)
    np.testing.assert_allclose(found.embeddings, small.embed(fine, found.bboxes), atol=1e-6)
    assert nobody.embeddings.shape == (0, small.embedder.embed_dims)


def test_a_loose_cut_out_is_trimmed_to_its_person(config):
    model, loose = PersonSearchInferencer(config=config).embedder, PAIR[20:, 20:85]
    wanted = model.embed_boxes(model.prepare(PAIR, ""), BOXES[:1])[0]
    whole = np.array([0, 0, 65, 108])
    trimmed, as_asked = (model.embed_crop(loose, box, 0) for box in (whole, whole - np.eye(4)[2]))
    assert 1 - trimmed @ wanted < (1 - as_asked @ wanted) / 5


def test_test_scores_a_config_with_no_checkpoint(config, small_data, seas, refused, tmp_path):
    common = "--data-root", small_data, "--work-dir", tmp_path / "work"
    seas("test", config, *common, "--true-boxes", "--out", tmp_path / "p.npz")
    score = "score", tmp_path / "p.npz", "--dataset", "prw", *common[:2], "--json"
    plain, more = (json.loads(seas(*score, *flag).out) for flag in ([], ["--fitted-metric"]))
    assert plain["all_true_boxes"]["mAP"] > 0.3 and plain.items() < more.items()
    assert all(name.endswith("_fitted") for name in more.keys() - plain.keys())
    assert "not trained" in refused("train", config, *common)
    assert "no checkpoint" in refused("test", "seas_tiny_synthetic.py", *common)


@pytest.mark.parametrize("name", sorted(p.name for p in SHIPPED.glob("two_step/*.py")))
def test_the_shipped_configs_name_the_same_pinned_model(name):
    model = load_config(name).model
    assert model == load_config("two_step_prw.py").model
    assert all("@" in source and "#sha256=" in source for source in model.pretrained.values())


def test_an_mmdetection_detector_finds_what_it_finds_alone(tmp_path):
    stock = load_config(
        "two_step_prw.py", {"model.detector": "mmdet::yolox/yolox_nano_8xb8-300e_coco.py"}
    )
    settings = stock.model.detector
    settings.bbox_head.num_classes = 2
    Config(dict(model=settings)).dump(tmp_path / "yolox.py")
    torch.manual_seed(0)
    detector = build_model(settings).eval()
    for level, objectness in enumerate(detector.bbox_head.multi_level_conv_obj):
        objectness.bias.data.fill_(9 if level == 2 else -9)
        detector.bbox_head.multi_level_conv_cls[level].bias.data = torch.tensor([-3.0, 3.0])
        detector.bbox_head.multi_level_conv_reg[level].bias.data = torch.tensor([0.5, 0.5, -1, 0.5])
    torch.save({"state_dict": detector.state_dict(), "meta": np.ones(2)}, tmp_path / "yolox.pth")

    def found(label):
        slots = dict(
            detector=str(tmp_path / "yolox.py"), test_cfg=dict(person_label=label, min_height=0)
        )
        config = write_config(
            tmp_path, pretrained=dict(detector=str(tmp_path / "yolox.pth")), **slots
        )
        PersonSearchInferencer(config=config).embedder.save(tmp_path / "whole.pth")
        return PersonSearchInferencer(tmp_path / "whole.pth")

    model = found(1)
    prepared = model.embedder.prepare(PAIR, "")
    with torch.no_grad():
        (alone,) = detector.test_step({key: [value] for key, value in prepared.items()})
    wanted = alone.pred_instances.bboxes[alone.pred_instances.scores > 0.5].numpy()
    boxes = model(PAIR)[0].pred_instances.bboxes.numpy()
    assert len(boxes) == len(wanted) == 32
    np.testing.assert_allclose(
        np.sort(boxes, 0), np.sort(wanted.clip(0, [256, 128] * 2), 0), atol=1e-3
    )
    other = found(0)
    assert not len(other(PAIR)[0].pred_instances) and other.identity != model.identity


def test_a_published_checkpoint_may_hold_its_pixel_statistics(tmp_path):
    rtmdet = "mmdet::rtmdet/rtmdet_tiny_8xb32-300e_coco.py"
    detector = build_model(
        load_config("two_step_prw.py", {"model.detector": rtmdet}).model.detector
    )
    weights = detector.state_dict() | dict(
        detector.data_preprocessor.named_buffers("data_preprocessor")
    )
    assert "data_preprocessor.mean" in weights.keys() - detector.state_dict().keys()
    config = write_config(
        tmp_path, detector=rtmdet, pretrained=dict(detector=str(tmp_path / "d.pth"))
    )
    torch.save({"state_dict": weights}, tmp_path / "d.pth")
    loaded = PersonSearchInferencer(config=config).embedder.model.detector.state_dict()
    assert all(torch.equal(value, weights[key]) for key, value in loaded.items())
    torch.save({"state_dict": weights | {"neck.more": torch.ones(1)}}, tmp_path / "d.pth")
    with pytest.raises(InputError, match=r"1 unexpected \(first: neck.more\)"):
        PersonSearchInferencer(config=config)


@pytest.mark.parametrize("name", ["yolo11n.pt", "yolo11n.onnx", "yolo11n.yaml", "yolo11n.engine"])
def test_a_detector_of_another_kind_is_told_what_is_taken(name, tmp_path, footage, refused):
    path = tmp_path / name
    path.write_text("nc: 80\n")
    if path.suffix == ".pt":  # Ultralytics pickles the whole model
        torch.save({"model": torch.nn.Conv2d(3, 3, 1), "epoch": -1}, path)
    for slots in (
        dict(detector=str(path)),
        dict(pretrained=dict(detector=str(path))),
        dict(detector=dict(_delete_=True, type="YOLO")),
    ):
        config = write_config(tmp_path / "model", **slots)
        line = refused("index", footage, "--index", tmp_path / "index", "--config", config)
        assert "A detector is an MMDetection config with its checkpoint" in line


def test_a_timm_model_gives_its_own_pooled_features(tmp_path):
    import timm

    network = timm.create_model("test_resnet").eval()
    torch.save(network.state_dict(), tmp_path / "resnet.pth")
    embedder = dict(_delete_=True, type="TimmEmbedder", name="test_resnet", size=(HEIGHT, WIDTH))
    embedder |= dict(mean=[10, 20, 30], std=[50, 60, 70])
    sources = dict(embedder=str(tmp_path / "resnet.pth"))
    model = PersonSearchInferencer(
        config=write_config(tmp_path, embedder=embedder, pretrained=sources)
    )
    colour = (torch.tensor(A[::-1]) - torch.tensor([10, 20, 30])) / torch.tensor([50, 60, 70])
    with torch.no_grad():
        maps = network.forward_features(colour.view(1, 3, 1, 1).expand(1, 3, HEIGHT, WIDTH))
    wanted = torch.nn.functional.normalize(maps.mean((2, 3)))
    np.testing.assert_allclose(model.embed(PAIR, BOXES[:1]), wanted, atol=1e-5)


def onnx_config(folder, batch=1, size=(64, 32), **settings):
    """The graph gives each crop's mean colour."""
    axes = {"x": {0: "n"}} if batch is None else None
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        network = torch.nn.Sequential(torch.nn.AdaptiveAvgPool2d(1), torch.nn.BatchNorm2d(3)).eval()
        example = (torch.zeros(batch or 1, 3, 64, 32),)
        options = dict(input_names=["x"], dynamic_axes=axes, **TRACING_EXPORTER)
        torch.onnx.export(network, example, folder / "reid.onnx", **options)
    embedder = dict(_delete_=True, type="OnnxEmbedder", size=size, mean=[0] * 3, std=[1] * 3)
    return write_config(
        folder, embedder=embedder | settings, pretrained=dict(embedder=str(folder / "reid.onnx"))
    )


@pytest.mark.parametrize("batch", [None, 1, 3])
def test_an_onnx_file_embeds_and_travels_in_the_checkpoint(batch, tmp_path):
    PersonSearchInferencer(config=onnx_config(tmp_path, batch)).embedder.save(tmp_path / "m.pth")
    (tmp_path / "reid.onnx").unlink()
    wanted = np.array([A, B])[:, ::-1] / np.linalg.norm([A, B], axis=1, keepdims=True)
    vectors = PersonSearchInferencer(tmp_path / "m.pth").embed(PAIR, BOXES)
    np.testing.assert_allclose(vectors, wanted, atol=1e-5)


def test_a_bgr_network_gets_blue_first(tmp_path):
    config = onnx_config(tmp_path, bgr=True, mean=[10, 20, 30], std=[1, 2, 4])
    wanted = (np.array([A, B]) - [30, 20, 10]) / [4, 2, 1]
    wanted /= np.linalg.norm(wanted, axis=1, keepdims=True)
    vectors = PersonSearchInferencer(config=config).embed(PAIR, BOXES)
    np.testing.assert_allclose(vectors, wanted, atol=1e-5)


def test_a_checkpoints_onnx_graph_cannot_read_other_files(tmp_path):
    import onnx

    PersonSearchInferencer(config=onnx_config(tmp_path)).embedder.save(tmp_path / "m.pth")
    graph, content = onnx.load(tmp_path / "reid.onnx"), read_tensors(tmp_path / "m.pth")
    onnx.save(graph, tmp_path / "split.onnx", save_as_external_data=True, size_threshold=0)
    content["state_dict"]["embedder.graph"] = torch.tensor(list(graph.SerializeToString())).byte()
    torch.save(content, tmp_path / "m.pth")
    with pytest.raises(InputError, match="refers to other files"):
        PersonSearchInferencer(tmp_path / "m.pth")


def test_an_embedder_whose_output_is_not_finite_is_refused(config):
    weights = read_tensors(config.parent / "vit.safetensors")
    weights["cls_token"] += 1e30
    torch.save({"model": weights}, config.parent / "w.pth")
    sources = dict(embedder=str(config.parent / "w.pth"))
    with pytest.raises(InputError, match="not finite"):
        PersonSearchInferencer(config=write_config(config.parent, pretrained=sources))


def timm_slot(**settings):
    return dict(embedder=dict(_delete_=True, type="TimmEmbedder", name="test_vit") | settings)


@pytest.mark.parametrize(
    ("slots", "cause"),
    [
        (timm_slot(name="hf-hub:some/one"), "no model called"),
        (timm_slot(name="test_resnet"), r"vit.safetensors: the weights do not fit"),
        (timm_slot(options=dict(checkpoint_path="x.pth")), "numbers or switches"),
        (timm_slot(mean=[0.5] * 3, std=[0.25] * 3), "by 255"),
        (timm_slot(stripes=2, layer=99), "does not run"),
        (dict(pretrained=dict(detector="lost.pth")), r"lost.pth: no such file"),
        (dict(pretrained=dict(detector=None)), r"set model.pretrained.detector"),
        (dict(pretrained=dict(embeder="x.pth")), "some of detector, embedder"),
        (dict(test_cfg=dict(score_threshold=0.9)), "some of person_label"),
        (timm_slot(layer=0), "need stripes"),
        (dict(detector="mmdet::lost.py"), "no such config"),
        (dict(detector="mmdet::ld/ld_r18-gflv1-r101_fpn_1x_coco.py"), "may not build"),
    ],
)
def test_a_bad_config_names_its_cause(slots, cause, tmp_path):
    with pytest.raises(InputError, match=cause):
        PersonSearchInferencer(config=write_config(tmp_path, **slots))


def test_other_misuses_name_their_cause(config, tmp_path):
    with pytest.raises(InputError, match=r"reid.onnx: the ONNX graph takes.*\(3, 32, 64\)"):
        PersonSearchInferencer(config=onnx_config(tmp_path, size=(32, 64)))
    (tmp_path / "reid.onnx").write_text("not found")
    with pytest.raises(InputError, match=r"reid.onnx: not an ONNX model"):
        PersonSearchInferencer(config=tmp_path / "tiny.py")
    with pytest.raises(InputError, match="must be trained"):
        PersonSearchInferencer(config="seas_tiny_synthetic.py")
    with pytest.raises(InputError, match="runs in fp32"):
        PersonSearchInferencer(config=config, precision="int8")
    PersonSearchInferencer(config=config).embedder.save(tmp_path / "m.pth")
    with pytest.raises(InputError, match="only SEAS"):
        export_onnx(tmp_path / "m.pth", tmp_path / "out")
    config.write_text(config.read_text().replace("{'type': 'KeepPixels'}, ", ""))
    with pytest.raises(InputError, match="needs KeepPixels"):
        PersonSearchInferencer(config=config)


@pytest.mark.parametrize("opset", [9, 18])
def test_an_onnx_normalisation_of_equal_numbers_is_zero(opset):
    import onnx.parser
    import onnxruntime

    model = onnx.parser.parse_model(
        f'<ir_version: 8, opset_import: ["": {opset}]> g (float[2, 2] x) => (float[2, 2] y) '
        "{ y = MeanVarianceNormalization<axes=[1]>(x) }"
    )
    spell_out_normalisations(model)
    session = onnxruntime.InferenceSession(model.SerializeToString())
    (y,) = session.run(None, {"x": np.float32([[0, 0], [1, 5]])})
    np.testing.assert_allclose(y, [[0, 0], [-1, 1]])


@pytest.mark.parametrize("name", sorted(p.name for p in SHIPPED.glob("openvino/*.py")))
def test_the_shipped_openvino_configs_name_one_model_and_their_own_dataset(name):
    config = load_config(name)
    assert config.model == load_config("openvino_prw.py").model
    assert name == f"openvino_{config.test_dataloader.dataset.format}.py"
