import re
import sys

import numpy as np
import pytest
import torch

from seas_mm import export_onnx
from seas_mm.checkpoints.checkpoint import describe
from seas_mm.configs import load_config
from tests.builders import NARROW_CONVNEXT, NARROW_SWIN, ROOT, STRIPED, TINY, run, tiny_model

onnxruntime = pytest.importorskip("onnxruntime")


def test_the_documented_example_gives_pytorchs_results(demo, model, seas, tmp_path):
    seas("export", demo.checkpoint, tmp_path / "onnx", "--image", demo.frames[0])
    (tmp_path / "street.jpg").write_bytes(demo.frames[5].read_bytes())
    example = re.search(r"```python\n(.*?)```", (ROOT / "docs/export.md").read_text(), re.DOTALL)[1]
    check = "import sys; assert 'torch' not in sys.modules; np.savez('out', boxes, vectors, again)"
    run(sys.executable, "-c", example + check, cwd=tmp_path)
    wanted = model(demo.frames[5])[0].pred_instances
    boxes, vectors, again = np.load(tmp_path / "out.npz").values()
    np.testing.assert_allclose(boxes, wanted.bboxes, atol=0.01)
    np.testing.assert_allclose([vectors, again], [wanted.embeddings] * 2, atol=1e-4)

    detect = onnxruntime.InferenceSession(tmp_path / "onnx" / "detect.onnx")
    nobody = detect.run(None, {"image": np.full((128, 256, 3), 128, np.uint8)})
    assert [part.shape for part in nobody] == [(0, 4), (0,), (0, 96)]


NARROW = {"model.backbone.width": 4, "model.pretrained": None}
SOLIDER = dict(_delete_=True, type="SceneSOLIDER", arch=NARROW_SWIN)
MODELS = {
    "convnext": (TINY, {"model.backbone": NARROW_CONVNEXT}),
    "swin": (TINY, {"model.backbone": SOLIDER}),
    "stripes": (TINY, STRIPED | {"model.detection_head.score_thr": 0.0}),
    "nae": ("nae_resnet50_prw.py", NARROW),
    "seqnet": ("seqnet_resnet50_prw.py", NARROW),
}


@pytest.mark.parametrize("name", MODELS)
def test_a_model_exports_at_a_size_that_needs_padding(name, tmp_path):
    config, options = MODELS[name]
    header, model = describe(load_config(config, options)), tiny_model(options, config)
    if name == "seqnet":  # fresh scores all lie at the threshold
        torch.nn.init.normal_(model.detection_head.classifier.weight)
        model.detection_head.classifier.bias.data[0] = 3
    torch.save({"seas_mm": header, "state_dict": model.state_dict()}, tmp_path / "m.pth")
    assert export_onnx(tmp_path / "m.pth", tmp_path, (150, 170)).error < 1e-4


def test_the_rpns_score_threshold_is_exported(tmp_path):
    options = {"model.test_cfg.rpn.nms.score_threshold": 0.9, "model.detection_head.score_thr": 0.0}
    header, model = describe(load_config(TINY, options)), tiny_model(options)
    torch.save({"seas_mm": header, "state_dict": model.state_dict()}, tmp_path / "m.pth")
    detect = onnxruntime.InferenceSession(export_onnx(tmp_path / "m.pth", tmp_path).files[0])
    boxes, _, _ = detect.run(None, {"image": np.full((128, 256, 3), 128, np.uint8)})
    assert not len(boxes)  # fresh proposals all score 0.5
