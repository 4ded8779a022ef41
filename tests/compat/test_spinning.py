"""How threads wait. ``benchmarks.contention`` measures what that gains."""

import os
import sys

import pytest
import torch

from seas_mm.compat import spinning
from seas_mm.compat.openmp import openmp_runtime
from tests.builders import run

RUNTIME = openmp_runtime()
IS_LLVM = hasattr(RUNTIME, "kmp_set_defaults")
VARIABLES = "OMP_WAIT_POLICY", "GOMP_SPINCOUNT", "KMP_BLOCKTIME", "KMP_LIBRARY"


@pytest.fixture(autouse=True)
def _nothing_set(monkeypatch):
    for name in (*VARIABLES, "OPENBLAS_THREAD_TIMEOUT"):
        monkeypatch.delenv(name, raising=False)


@pytest.mark.skipif(not RUNTIME, reason="this torch shows no OpenMP")
def test_the_plugin_limits_spinning_even_if_torch_has_run_already():
    script = """
import threading, torch
from concurrent.futures import ThreadPoolExecutor
torch.ones(1 << 20).sum()
import seas_mm.compat.openmmlab
from seas_mm.compat.openmp import openmp_runtime
if blocktime := getattr(openmp_runtime(), "kmp_get_blocktime", None):
    assert blocktime() == 1
    assert ThreadPoolExecutor(1).submit(blocktime).result() == 1, "a new thread spins longer"
else:
    assert "seas-spinning" in {thread.name for thread in threading.enumerate()}
"""
    run(sys.executable, "-c", script)


@pytest.mark.parametrize(
    ("library", "variable", "acts"),
    [
        ("gnu", "KMP_BLOCKTIME", True),
        ("gnu", "GOMP_SPINCOUNT", False),
        ("gnu", "OMP_WAIT_POLICY", False),
        ("llvm", "GOMP_SPINCOUNT", True),
        ("llvm", "KMP_BLOCKTIME", False),
        ("llvm", "KMP_LIBRARY", False),
        ("llvm", "OMP_WAIT_POLICY", False),
    ],
)
def test_the_users_own_setting_wins(library, variable, acts, monkeypatch):
    calls = []
    runtime = type(library, (), {"kmp_set_defaults": calls.append} if library == "llvm" else {})
    monkeypatch.setattr(spinning, "openmp_runtime", lambda: runtime)
    monkeypatch.setattr(spinning, "_start", lambda *work: calls.append(work))
    monkeypatch.setenv(variable, "5")
    spinning.limit_spinning()
    assert len(calls) == acts


@pytest.mark.skipif(
    not RUNTIME or IS_LLVM or len(os.sched_getaffinity(0)) < 2, reason="needs libgomp and 2 cores"
)
def test_gnus_threads_sleep_only_while_the_machine_is_crowded():
    script = """
import os, queue, threading, time, torch
from pathlib import Path
from seas_mm.compat.openmp import openmp_runtime
from seas_mm.compat.spinning import sleep_while

others, x = set(os.listdir("/proc/self/task")), torch.ones(1 << 20)
(worker,) = set(os.listdir("/proc/self/task")) - others
news = queue.Queue()
threading.Thread(None, sleep_while, None, (openmp_runtime(), iter(news.get, None))).start()

def comes_to(state):
    for _ in range(100):
        x.sum()
        time.sleep(0.05)
        if Path(f"/proc/self/task/{worker}/stat").read_text().split()[2] == state:
            return True

for crowded in (False, True, False, True):
    news.put(crowded)
    print(comes_to("S" if crowded else "R"), end=" ")
news.put(None)
"""
    # These threads would spin for ever, so one that sleeps shows the switch, on any machine.
    settings = dict(GOMP_SPINCOUNT="INFINITE", OMP_NUM_THREADS="2", MKL_NUM_THREADS="2")
    assert "True True True True" in run(sys.executable, "-c", script, **settings)


@pytest.mark.parametrize(
    ("threads", "own", "others", "crowded"),
    [(4, 4, 0.05, False), (4, 3, 1, True), (4, 0, 1, True), (2, 2, 2, False), (2, 1, 3, True)],
)
def test_only_others_on_the_cores_that_torch_needs_are_a_crowd(
    threads, own, others, crowded, monkeypatch, tmp_path
):
    statistics, clock = tmp_path / "stat", []

    def sleep(_):
        clock.append(100)
        ticks = round(sum(clock) * (own + others) / 4 * os.sysconf("SC_CLK_TCK"))
        lines = [f"cpu{core} {ticks} 0 0 {sum(clock)}" for core in ("", *range(16))]
        statistics.write_text("\n".join([*lines, "btime 7"]))

    monkeypatch.setattr(spinning, "sleep", sleep)
    monkeypatch.setattr(spinning, "monotonic", lambda: sum(clock))
    monkeypatch.setattr(spinning, "process_time", lambda: sum(clock) * own)
    monkeypatch.setattr(spinning, "_STATISTICS", statistics)
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: {1, 2, 3, 10})
    monkeypatch.setattr(torch, "get_num_threads", lambda: threads)
    sleep(0)
    assert next(spinning._crowding()) == crowded


@pytest.mark.parametrize(("given", "used"), [({}, "16"), ({"OPENBLAS_THREAD_TIMEOUT": "9"}, "9")])
def test_openblas_is_told_before_numpy_loads(given, used):
    script = "import os, sys, seas_mm; print('numpy' in sys.modules, os.environ[sys.argv[1]])"
    printed = run(sys.executable, "-c", script, "OPENBLAS_THREAD_TIMEOUT", **given)
    assert printed.split() == ["False", used]
