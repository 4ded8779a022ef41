import contextlib
import io
import os
import socket
import tarfile
from importlib.util import find_spec
from pathlib import Path
from types import SimpleNamespace

import pytest
from hypothesis import settings

from seas_mm import PersonSearchInferencer
from seas_mm.cli.main import main
from seas_mm.demo.dataset import write_dataset

pytest_plugins = ["tests.indexes"]

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def real_data():
    """The folder with `data/` and `protocol/`: other people's data, never committed."""
    if not os.environ.get("SEAS_TEST_DATA"):
        pytest.skip("SEAS_TEST_DATA is not set, so real footage and annotations are absent")
    return Path(os.environ["SEAS_TEST_DATA"]).resolve()


@pytest.fixture(scope="session")
def annotations(real_data, tmp_path_factory):
    """PRW and CUHK-SYSU without images."""
    folder = tmp_path_factory.mktemp("annotations")
    with tarfile.open(real_data / "protocol" / "annotations.tar.gz") as archive:
        archive.extractall(folder, filter="data")
    return folder


@pytest.fixture(scope="session", autouse=True)
def _own_cache(tmp_path_factory):
    """No test finds the user's models, or reaches the makers' server: its mirror refuses all."""
    with pytest.MonkeyPatch.context() as patch, socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        patch.setenv("XDG_CACHE_HOME", str(tmp_path_factory.mktemp("cache")))
        patch.setenv("SEAS_MODELS_URL", f"http://127.0.0.1:{deaf.getsockname()[1]}")
        patch.delenv("SEAS_MODELS", raising=False)
        yield


@pytest.fixture
def zoo_models(real_data, monkeypatch):
    """The real files of the default model, as the user's folder of models."""
    if not find_spec("openvino"):  # importing it here would send its usage report
        pytest.skip("the two-step extra is not installed")
    monkeypatch.setenv("SEAS_MODELS", str(real_data / "models"))
    return real_data / "models"


@pytest.fixture(scope="session")
def small_data(tmp_path_factory):
    """A few synthetic frames in PRW's layout. The test frames do not divide by two."""
    root = tmp_path_factory.mktemp("small") / "PRW"
    write_dataset(root, train_frames=18, test_frames=13)
    return root


@pytest.fixture(scope="session")
def demo(tmp_path_factory):
    """One whole run of `seas demo`, whose model the other tests use."""
    folder = tmp_path_factory.mktemp("demo")
    with contextlib.redirect_stdout(io.StringIO()) as printed:
        assert main(["demo", "--work-dir", str(folder)]) == 0
    return SimpleNamespace(
        folder=folder,
        data=folder / "data",
        checkpoint=folder / "model.pth",
        frames=sorted((folder / "data" / "frames").glob("c?s2_*.jpg")),
        printed=printed.getvalue(),
    )


@pytest.fixture(scope="session")
def model(demo):
    return PersonSearchInferencer(demo.checkpoint, "cpu", "fp32")


@pytest.fixture
def seas(capsys):
    """Run the command in this process, and check its exit status."""

    def run(*args, status=0):
        capsys.readouterr()
        returned = main([str(arg) for arg in args])
        printed = capsys.readouterr()
        assert returned == status, printed.err
        return printed

    return run


@pytest.fixture
def refused(seas):
    """Run a command that must fail with one line, and return that line."""

    def run(*args):
        lines = seas(*args, status=1).err.strip().splitlines()
        assert len(lines) == 1, "\n".join(lines)
        return lines[0]

    return run
