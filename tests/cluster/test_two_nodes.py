"""A real Ray cluster of two nodes, on this machine's loopback."""

import shutil
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from seas_mm import InputError, PersonIndex, RayOptions
from seas_mm.images import to_picture
from tests.builders import environment
from tests.cluster.processes import family_of, is_running, wait_until
from tests.cluster.worlds import Scripted
from tests.fakes import C, FakeEmbedder, street
from tests.indexes import contents_of, rows_of

DRIVER = """
import sys
from seas_mm import PersonIndex, RayOptions
from seas_mm.index import committer
from tests.cluster.worlds import Scripted
committer.COMMIT_SECONDS = 0
folder, notes, footage, address = sys.argv[1:]
PersonIndex(folder, Scripted(notes, 2, stalls_on="second")).add(footage, ray=RayOptions(address))
"""


@pytest.fixture
def ray(cluster):
    return RayOptions(cluster.address)


def test_both_nodes_read_one_camera_and_a_killed_worker_costs_nothing(
    ray, gate, expected, tmp_path
):
    model = Scripted(tmp_path / "notes", together=2, dies_once="14-00-12")
    report = (index := PersonIndex(tmp_path / "index", model)).add(gate, ray=ray)
    assert not report.problems and (report.files, report.frames) == (10, 40)
    assert contents_of(index) == expected
    assert {note["node"] for note in model.notes() if "gate/" in note["file"]} == {"head", "second"}
    split = [note["pid"] for note in model.notes() if "14-00-12" in note["file"]]
    assert len(set(split)) == 2 and len(split) == 7  # only the frame that it died on is read twice


def test_a_file_that_kills_every_worker_is_named_and_the_rest_is_indexed(
    ray, gate, expected, tmp_path
):
    model = Scripted(tmp_path / "notes", dies_always="14-00-12")
    (problem,) = (index := PersonIndex(tmp_path / "index", model)).add(gate, ray=ray).problems
    assert "14-00-12.mp4: 3 workers in a row died" in problem
    assert len(rows_of(index)) == len(expected[0]) - 6
    PersonIndex(index.folder.path, FakeEmbedder()).add(gate)
    assert contents_of(index) == expected


def test_a_file_is_read_where_it_is_and_named_where_it_is_not(ray, cluster, tmp_path, monkeypatch):
    for name in ("footage", "driver"):
        (tmp_path / name).mkdir()
    monkeypatch.chdir(tmp_path / "driver")
    for number, name in enumerate(["absent.png", "longer.png", "other.png", "second.png"]):
        to_picture(street((C, 10 * number))).save(name)
        # Each process finds its own working folder there, as each machine finds its own disk.
        (tmp_path / "footage" / name).symlink_to(f"/proc/self/cwd/{name}")
    shutil.copy("second.png", cluster.folder / "second")
    for node in ("head", "second"):
        content = (tmp_path / "driver" / "other.png").read_bytes()
        (cluster.folder / node / "other.png").write_bytes(content[:-1] + b"?")
        content = (tmp_path / "driver" / "longer.png").read_bytes()
        (cluster.folder / node / "longer.png").write_bytes(content + b"more")
    model = Scripted(tmp_path / "notes")
    report = PersonIndex(tmp_path / "index", model).add(tmp_path / "footage", ray=ray)
    absent, longer, other = sorted(report.problems)
    assert "absent.png: the workers cannot see this file" in absent and "No such file" in absent
    assert "longer.png: " in longer and "other.png: " in other
    assert "has other content" in longer and "has other content" in other
    assert [note["node"] for note in model.notes()] == ["second"] and report.detections == 1


def test_a_killed_driver_leaves_no_worker_and_its_run_goes_on(ray, gate, expected, tmp_path):
    folder, model = tmp_path / "index", Scripted(tmp_path / "notes")
    command = sys.executable, "-c", DRIVER, folder, model.folder, gate, ray.address
    with subprocess.Popen(command, env=environment()) as driver:
        try:
            wait_until((model.folder / "stalled").exists)
            wait_until(lambda: len(rows_of(PersonIndex(folder))) == len(expected[0]) - 6)
            started = family_of(driver.pid) + [note["pid"] for note in model.notes()]
        finally:
            driver.send_signal(signal.SIGKILL)
    wait_until(lambda: not any(map(is_running, started)))
    assert (index := PersonIndex(folder, FakeEmbedder())).add(gate, ray=ray).frames == 3
    assert contents_of(index) == expected


def test_what_a_cluster_lacks_gets_one_line(cluster, checkpoint, gate, refused, tmp_path):
    command = "index", gate, "--checkpoint", checkpoint, "--index", tmp_path / "i"
    line = refused(*command, "--ray-address", cluster.address, "--device", "cuda")
    assert "no machine with a GPU" in line and not (tmp_path / "i").exists()
    lacking = RayOptions(cluster.address, workers=1, imports=["seas_test_absent"])
    with pytest.raises(InputError, match=r"^the worker on 127.0.0.1 .* seas_test_absent;[^\n]*$"):
        PersonIndex(tmp_path / "i", checkpoint).add(gate, ray=lacking)


def test_a_killed_node_costs_nothing(ray, cluster, gate, expected, tmp_path):
    """It comes last, since the node stays dead."""
    model = Scripted(tmp_path / "notes", together=2, stalls_on="second")

    def kill_node():
        try:
            wait_until((model.folder / "stalled").exists)
        finally:
            cluster.kill("second")

    with ThreadPoolExecutor(1) as pool:
        killing = pool.submit(kill_node)
        report = (index := PersonIndex(tmp_path / "index", model)).add(gate, ray=ray)
        killing.result()
    assert not report.problems and contents_of(index) == expected
