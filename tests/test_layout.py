"""Imports run one way, and each room knows only the libraries of its job."""

import ast
import sys

import pytest

from tests.builders import ROOT, run

PACKAGE = ROOT / "seas_mm"
LEAVES = ["errors", "limits", "paths", "atomic", "boxes", "motion", "heif", "images", "drawing"]
LEAVES += ["spreadsheets", "changes"]
PLUGIN = [
    "compat",
    "datasets",
    "evaluation",
    "openvino_models",
    "models",
    "backends",
    "checkpoints",
    "engine",
]
SEARCHING = ["footage", "ingest", "cluster", "index", "search", "handover", "api", "web"]
ORDER = [*LEAVES, *PLUGIN, "plugin", "configs", "inference", *SEARCHING]
ORDER += ["adapt", "demo", "cli", "__main__"]
OPENMMLAB = ("torch", "torchvision", "mmcv", "mmdet", "mmengine", "mmpretrain")


def imports():
    """Yield (file, its room, a module that it imports), within functions too."""
    for path in sorted(set(PACKAGE.rglob("*.py")) - {PACKAGE / "__init__.py"}):
        room = path.relative_to(PACKAGE).parts[0].removesuffix(".py")
        for node in ast.walk(ast.parse(path.read_text())):
            if isinstance(node, ast.Import | ast.ImportFrom):
                start = f"{node.module}." if isinstance(node, ast.ImportFrom) else ""
                yield from ((path, room, start + name.name) for name in node.names)


def offenders(breaks_rule):
    return [f"{path}: {name}" for path, room, name in imports() if breaks_rule(room, name)]


def room_of(name):
    package, _, rest = name.partition(".")
    return rest.partition(".")[0] if package == "seas_mm" and rest != "__version__" else None


def test_imports_run_one_way():
    assert not offenders(lambda room, name: room_of(name) in ORDER[ORDER.index(room) + 1 :])
    assert not offenders(lambda room, name: room_of(name) not in [None, *ORDER])


def test_the_rooms_that_search_see_a_model_only_as_an_embedder():
    def reaches_in(room, name):
        is_model = room_of(name) in [*PLUGIN[3:], "plugin", "configs", "inference"]
        is_embedder = name.startswith("seas_mm.inference.embedder.") and room != "footage"
        return (is_model and not is_embedder) or name.partition(".")[0] in OPENMMLAB

    assert not offenders(lambda room, name: room in SEARCHING and reaches_in(room, name))


def test_only_the_foreman_imports_ray():
    users = {path.stem for path, _, name in imports() if name.partition(".")[0] == "ray"}
    assert users == {"foreman", "starting"}


def test_openvino_is_imported_only_without_its_usage_report():
    assert not offenders(lambda _, name: name.partition(".")[0] == "openvino")


def test_the_source_has_no_mocks():
    assert not offenders(lambda _, name: name.startswith(("unittest", "mock")))


@pytest.mark.parametrize(
    "module", ["seas_mm.api", "seas_mm.inference.openvino_pair", "seas_mm.evaluation.scoring"]
)
def test_the_index_and_scoring_load_no_torch(module):
    loaded = run(sys.executable, "-c", f"import sys, {module}; print(*sys.modules)").split()
    assert module in loaded and not {*OPENMMLAB, "lancedb"} & set(loaded)
