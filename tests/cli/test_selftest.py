import re
import tempfile

import torch

from seas_mm.demo import selftest
from seas_mm.inference import network


def test_the_selftest_passes_here_and_leaves_no_file(seas, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    report = seas("doctor", "--selftest").out
    for check in ("learning", "gradient", "training in float32", "inference in float32"):
        assert re.search(rf"{check} +ok ", report)
    assert len(re.findall(r"(training|inference) in \w+ +(ok|skipped) ", report)) == 6
    assert not list(tmp_path.rglob("*.pth")) and str(tmp_path) not in report


def test_a_crash_is_reported_without_a_path(seas, monkeypatch):
    def crash(root, *args, **options):
        raise RuntimeError(f"no kernel image\nis available at {root}")

    monkeypatch.setattr(selftest, "write_dataset", crash)
    report = seas("doctor", "--selftest", status=1).out
    assert re.search(r"learning +FAILED +RuntimeError.*no kernel image.*\.\.\./data", report)
    assert "No problems" not in report


def test_a_device_that_computes_wrongly_fails(demo, monkeypatch):
    trial = selftest._Trial(demo.folder)
    trial.model = demo.checkpoint

    def spoil(model, *args, **options):
        torch.nn.init.normal_(model.reid_head.head.attention.out.weight)

    monkeypatch.setattr(selftest, "use_twins", spoil)
    monkeypatch.setattr(network, "accelerate", spoil)
    assert not trial.compare_gradients()[0] and not trial.infer("float32")[0]
