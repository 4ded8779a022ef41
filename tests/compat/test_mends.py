import sys

import pytest
import torch
import torchvision
from mmcv import ops

from seas_mm.compat import installation
from seas_mm.compat.openmp import openmp_runtime
from seas_mm.compat.ops import EXTENSION, has_compiled_ops
from tests.builders import run


def test_mmcvs_nms_and_roi_align_work_with_or_without_compiled_ops():
    torch.manual_seed(0)
    boxes, scores = torch.rand(30, 2, 2).cumsum(1).flatten(1) * 8, torch.rand(30)
    assert torch.equal(ops.nms(boxes, scores, 0.3)[1], torchvision.ops.nms(boxes, scores, 0.3))
    maps, rois = (
        torch.randn(1, 2, 16, 16, requires_grad=True),
        torch.cat([boxes[:, :1] * 0, boxes], 1),
    )
    ours = ops.roi_align(maps, rois, (3, 3), 1.0, 2, "avg", True)
    theirs = torchvision.ops.roi_align(maps, rois, 3, 1.0, 2, True)
    torch.testing.assert_close(ours, theirs)
    torch.testing.assert_close(
        *(torch.autograd.grad(x.square().sum(), maps) for x in (ours, theirs))
    )


def test_real_ops_are_never_shadowed_and_missing_ones_say_why():
    if has_compiled_ops():
        assert sys.modules[EXTENSION].__file__.endswith((".so", ".pyd"))
    else:
        with pytest.raises(NotImplementedError, match="needs an mmcv with compiled ops"):
            ops.box_iou_rotated(torch.ones(1, 5), torch.ones(1, 5))


def test_without_mmcv_one_line_says_what_to_install():
    script = "import sys; sys.modules['mmcv'] = None; from seas_mm.cli.main import main; "
    (line,) = run(sys.executable, "-c", script + "sys.exit(main(['demo']))", status=1).splitlines()
    assert "pip install mmcv-lite==2.1.0" in line


def test_importing_the_plugin_changes_no_other_component():
    script = """
import seas_mm, mmdet.datasets, mmdet.engine, mmdet.models, mmpretrain.models, torch
from mmdet import registry
def state():
    tables = [r.module_dict for r in vars(registry).values() if isinstance(r, registry.Registry)]
    entries = {item for table in tables for item in table.items()}
    flags = torch.get_num_threads(), torch.get_default_dtype(), torch.backends.mkldnn.enabled
    return entries, flags, torch.get_rng_state().tolist()
before = state()
import seas_mm.plugin
after = state()
assert before[0] < after[0] and before[1:] == after[1:]
"""
    assert "Error" not in run(sys.executable, "-c", script)


@pytest.mark.skipif(not openmp_runtime(), reason="this torch shows no OpenMP")
def test_thread_teams_stay_whole_after_opencv_made_them_dynamic():
    script = """
from seas_mm.compat.openmp import openmp_runtime
import cv2, torch
openmp_runtime().omp_set_dynamic(1)  # as conda-forge's OpenCV does, and PyPI's does not
import seas_mm.plugin
assert not openmp_runtime().omp_get_dynamic()
for _ in range(50):
    torch.nn.Conv2d(3, 5, 2, 2)(torch.randn(2, 3, 6, 7)).sum().backward()
print("done")
"""
    # In this mode LLVM's OpenMP shrinks dynamic teams on an idle machine too.
    assert "done" in run(
        sys.executable, "-c", script, KMP_DYNAMIC_MODE="random", OMP_NUM_THREADS="2"
    )


def test_doctor_names_versions_and_mends(seas, monkeypatch):
    assert torch.__version__.partition("+")[0] in seas("doctor").out
    versions = {
        "mmcv": "2.2.0",
        "mmcv-lite": "2.1.0",
        "mmdet": "3.3.0",
        "numpy": "2.0",
        "torch": "2.1",
    }
    monkeypatch.setattr(installation, "version", versions.get)
    printed = seas("doctor", status=1).out
    for mend in ("pip install mmcv==2.1.0", "uninstall both", "pip install 'numpy<2'"):
        assert mend in printed
