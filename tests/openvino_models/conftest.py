from functools import cache

import pytest

from seas_mm.datasets.formats import find_format
from seas_mm.datasets.problems import Problems
from seas_mm.images import read_image
from seas_mm.inference.embedder import NamedModel, load_embedder


@cache
def _loaded(precision):
    return load_embedder(NamedModel("openvino"), precision=precision)


@pytest.fixture
def pair(zoo_models):
    return _loaded("auto")


@pytest.fixture
def exact_pair(zoo_models):
    return _loaded("fp32")


@pytest.fixture(scope="session")
def scenes(real_data):
    """Thirty of PRW's training frames, each with its pixels."""
    split = find_format("prw").read(real_data / "data" / "prw_c6", "train", Problems())
    return [(read_image(scene.path), scene) for scene in split.scenes[10::20][:30]]


@pytest.fixture(scope="session")
def pets(real_data):
    return real_data / "data" / "pets09" / "vtest.avi"
