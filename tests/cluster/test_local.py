"""The Ray that seas index starts for itself."""

import os
import re
import signal
import socket
import subprocess
from pathlib import Path

import pytest

from seas_mm import InputError, PersonIndex, RayOptions
from tests.builders import environment
from tests.cluster.processes import addresses_of, command_of, family_of, is_running, wait_until
from tests.cluster.worlds import Scripted
from tests.fakes import C, FakeEmbedder, walking
from tests.indexes import contents_of, record, with_fake_model

pytestmark = pytest.mark.usefixtures("needs_ray")


def scratch_of(pids):
    (folder,) = {f for p in pids for f in re.findall(r"=(/\S*/seas-\w+)/r/", command_of(p))}
    return Path(folder)


def test_it_keeps_to_itself_and_goes_with_a_killed_driver(checkpoint, gate, expected, tmp_path):
    (home := tmp_path / "home").mkdir()
    arguments = "index", gate, "--checkpoint", checkpoint, "--index", tmp_path / "i", "--watch"
    with socket.create_server(("127.0.0.1", 0)) as other:
        address = f"127.0.0.1:{other.getsockname()[1]}"
        variables = dict.fromkeys(["RAY_ADDRESS", "RAY_REDIS_ADDRESS"], address)
        variables |= {"RAY_AUTH_MODE": "disabled", "RAY_USAGE_STATS_ENABLED": "1", "HOME": home}
        with subprocess.Popen(
            [*with_fake_model(), *arguments, "--ray-workers", "1"],
            env=environment(**variables),
            stdout=subprocess.PIPE,
            text=True,
            start_new_session=True,
        ) as driver:
            try:
                assert any(line.startswith("Added 75 detections") for line in driver.stdout)
                family = family_of(driver.pid)
                addresses, scratch = addresses_of(family), scratch_of(family)
                commands = " ".join(map(command_of, family))
                (raylet,) = (pid for pid in family if "--raylet_socket_name" in command_of(pid))
                given = Path(f"/proc/{raylet}/environ").read_text().split("\0")
                assert scratch.stat().st_mode & 0o077 == 0
            finally:
                os.killpg(driver.pid, signal.SIGKILL)
        other.setblocking(False)
        with pytest.raises(BlockingIOError):
            other.accept()
    assert len(addresses) > 5 and all(address.is_loopback for address in addresses)
    assert commands.count("ray::SeasWorker") == 1 and "dashboard.py" not in commands
    assert {"RAY_AUTH_MODE=token", "RAY_USAGE_STATS_ENABLED=0"} <= set(given)
    wait_until(lambda: not any(map(is_running, family)))
    assert not scratch.exists() and not list(home.iterdir())
    assert contents_of(PersonIndex(tmp_path / "i")) == expected


def test_each_gpu_gets_a_worker_that_a_watch_keeps_until_ray_is_lost(gate, tmp_path, monkeypatch):
    monkeypatch.setenv("RAY_OVERRIDE_RESOURCES", '{"CPU": 6, "GPU": 2}')
    monkeypatch.delenv("CUDA_VISIBLE_DEVICES", raising=False)
    (later := tmp_path / "later").mkdir()
    model, before = Scripted(tmp_path / "notes", together=2), set(family_of(os.getpid()))
    passes = PersonIndex(tmp_path / "index", model).watch([gate, later], interval=0, ray=True)
    assert next(passes).detections == 75
    record(later / "a.mp4", walking(C, 2))
    assert next(passes).detections == 2
    workers = {(n["CUDA_VISIBLE_DEVICES"], n["OMP_NUM_THREADS"], n["pid"]) for n in model.notes()}
    assert sorted(worker[:2] for worker in workers) == [("0", "3"), ("1", "3")]

    family = set(family_of(os.getpid())) - before
    scratch = scratch_of(family)
    (foreman,) = (pid for pid in family if "cluster.foreman" in command_of(pid))
    os.kill(foreman, signal.SIGKILL)
    record(later / "b.mp4", walking(C, 3))
    with pytest.raises(InputError, match="Ray has stopped"):
        next(passes)
    wait_until(lambda: not any(map(is_running, family)))
    assert not scratch.exists()


def test_an_address_with_no_cluster_is_refused_before_an_index_is_made(gate, tmp_path):
    with socket.socket() as silent:
        silent.bind(("127.0.0.1", 0))
        ray = RayOptions(f"127.0.0.1:{silent.getsockname()[1]}")
        with pytest.raises(InputError, match="no Ray cluster answers there"):
            PersonIndex(tmp_path / "index", FakeEmbedder()).add(gate, ray=ray)
    assert not (tmp_path / "index").exists()
