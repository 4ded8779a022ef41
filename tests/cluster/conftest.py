import os
import shutil
import subprocess
import sys
import tempfile
from contextlib import suppress
from importlib.util import find_spec

import pytest

from seas_mm import PersonIndex
from seas_mm.cluster.environment import ray_environment
from tests.cluster.processes import family_of, is_running, wait_until
from tests.cluster.worlds import write_site
from tests.fakes import FakeEmbedder
from tests.indexes import contents_of


@pytest.fixture(scope="session")
def gate(tmp_path_factory):
    return write_site(tmp_path_factory.mktemp("gate"))


@pytest.fixture(scope="session")
def expected(gate, tmp_path_factory):
    """What one process makes of ``gate``."""
    index = PersonIndex(tmp_path_factory.mktemp("alone") / "index", FakeEmbedder())
    assert not index.add(gate).problems
    spans = sorted(match.span[1] - match.span[0] for match in index.browse().matches if match.span)
    assert spans == [35, 35]
    return contents_of(index)


@pytest.fixture(scope="session")
def needs_ray():
    if find_spec("ray") is None:
        pytest.skip("Ray is not installed; it comes with the ray extra")


class Cluster:
    """Nodes of one core, each with a working folder of its own, named as the node is."""

    def __init__(self, folder):
        self.folder, self._scratch, self._nodes = folder, tempfile.mkdtemp(dir="/tmp"), {}
        self._variables = ray_environment(is_local=True) | {"RAY_OVERRIDE_RESOURCES": '{"CPU": 1}'}
        self.token, self.address = self._variables["RAY_AUTH_TOKEN"], None

    def add(self, name):
        (self.folder / name).mkdir()
        arguments = filter(None, [self._scratch, self.address])
        self._nodes[name] = node = subprocess.Popen(
            [sys.executable, "-m", "tests.cluster.node", *arguments],
            env=self._variables | {"SEAS_TEST_NODE": name},
            cwd=self.folder / name,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
        )
        self.address = node.stdout.readline().strip()
        assert self.address.startswith("127.0.0.1:")

    def kill(self, name):
        with self._nodes.pop(name) as node:
            for pid in (family := family_of(node.pid)):
                with suppress(ProcessLookupError):
                    os.kill(pid, 9)
        wait_until(lambda: not any(map(is_running, family)))

    def close(self):
        for name in list(self._nodes):
            self.kill(name)
        shutil.rmtree(self._scratch)


@pytest.fixture(scope="module")
def cluster(needs_ray, tmp_path_factory):
    cluster = Cluster(tmp_path_factory.mktemp("nodes"))
    try:
        cluster.add("head")
        cluster.add("second")
        with pytest.MonkeyPatch.context() as patch:
            patch.setenv("RAY_AUTH_MODE", "token")
            patch.setenv("RAY_AUTH_TOKEN", cluster.token)
            yield cluster
    finally:
        cluster.close()
