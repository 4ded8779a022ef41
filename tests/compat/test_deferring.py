import gc
import sys

import pytest

from seas_mm.checkpoints.checkpoint import describe
from seas_mm.checkpoints.files import write_tensors
from seas_mm.compat.collector import importing
from seas_mm.compat.deferring import import_deferring
from seas_mm.compat.installation import release
from seas_mm.configs import load_config
from tests.builders import TINY, run, tiny_model

_SEARCH = """
import sys, numpy
from seas_mm.inference.embedder import load_embedder
model = load_embedder(sys.argv[1], "cpu")
model.detect([model.prepare(numpy.zeros((96, 160, 3), "uint8"), "black")])
from importlib.util import find_spec
if find_spec("timm"):
    from seas_mm.models import TimmEmbedder
    TimmEmbedder("test_resnet")
print(*sys.modules)
"""


def test_running_a_model_imports_neither_plots_nor_the_compiler(tmp_path):
    content = {"seas_mm": describe(load_config(TINY)), "state_dict": tiny_model().state_dict()}
    write_tensors(content, tmp_path / "a.pth")
    loaded = run(sys.executable, "-c", _SEARCH, tmp_path / "a.pth").split()
    assert "mmdet.models" in loaded and "matplotlib" not in loaded
    assert "torch._dynamo" not in loaded or release("torchvision") < (0, 19)


@pytest.mark.parametrize("wanted", ["double", "double, TWO"])
def test_a_deferred_module_loads_when_it_is_needed(wanted, tmp_path, monkeypatch):
    (tmp_path / "costly.py").write_text("TWO = 2\ndef double(x): return TWO * x")
    (tmp_path / "wanting.py").write_text(f"from costly import {wanted}")
    monkeypatch.syspath_prepend(tmp_path)
    import_deferring("wanting", "costly", "double")
    assert ("costly" in sys.modules) == ("TWO" in wanted)
    assert sys.modules.pop("wanting").double(x=4) == 8 and sys.modules.pop("costly").TWO == 2


def test_a_callers_collector_is_left_as_it_was():
    frozen = gc.get_freeze_count()
    with pytest.raises(ImportError), importing():
        assert not gc.isenabled()
        import no_such_module  # noqa: F401
    assert gc.isenabled() and gc.get_freeze_count() == frozen
