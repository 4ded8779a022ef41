"""Keep OpenMP's waiting threads from spinning on cores that other programs need.

A thread that spins uses up its share of a shared core, and its team then waits for it at every
operation. A thread that sleeps at once is slow to wake, which costs a tenth on an idle machine.
"""

import ctypes
import os
from collections.abc import Callable, Iterator
from pathlib import Path
from threading import Thread
from time import monotonic, process_time, sleep

import torch

from seas_mm.compat.openmp import openmp_runtime

_STATISTICS = Path("/proc/stat")
_SECONDS_BETWEEN_LOOKS = 0.5
_NOISE = 0.2  # in cores


def limit_spinning() -> None:
    """Act on the loaded OpenMP library, unless the user has told it how to wait.

    The libraries read their variables when torch is imported, which may be long before this.
    """
    runtime = openmp_runtime()
    if runtime is None or "OMP_WAIT_POLICY" in os.environ:
        return
    if hasattr(runtime, "kmp_set_defaults"):  # LLVM's or Intel's
        if not {"KMP_BLOCKTIME", "KMP_LIBRARY"} & set(os.environ):
            runtime.kmp_set_defaults(b"KMP_BLOCKTIME=1")  # milliseconds, in place of 200
    elif "GOMP_SPINCOUNT" not in os.environ and _STATISTICS.exists():
        _start(sleep_while, runtime, _crowding())


def sleep_while(runtime: ctypes.CDLL, crowding: Iterator[bool]) -> None:
    """Make GNU's threads sleep after a short spin, for as long as ``crowding`` yields True.

    No fixed ``GOMP_SPINCOUNT`` suits both a busy and an idle machine, and no function changes it.
    But the library hardly spins while it has more threads than cores, so a spare team is the
    switch. That team sleeps, and ends with the thread that started it.
    """

    def hold_spare_team() -> None:
        size = len(os.sched_getaffinity(0)) + 1
        runtime.GOMP_parallel(runtime.omp_get_thread_num, None, size, 0)
        while next(crowding, False):
            pass

    for crowded in crowding:
        if crowded:
            _start(hold_spare_team).join()


def _crowding() -> Iterator[bool]:
    """Yield, twice a second, whether other programs leave fewer cores than torch has threads."""
    while True:
        cores = os.sched_getaffinity(0)
        start, before = monotonic(), _seconds_of_others(cores)
        sleep(_SECONDS_BETWEEN_LOOKS)
        taken = (_seconds_of_others(cores) - before) / (monotonic() - start)
        torch.init_num_threads()  # tells this thread of any set_num_threads since
        yield taken > _NOISE + max(len(cores) - torch.get_num_threads(), 0)


def _seconds_of_others(cores: set[int]) -> float:
    """Return the CPU time spent on these cores, less that of this process."""
    names, ticks = {f"cpu{core}" for core in cores}, 0
    for name, *counts in map(str.split, _STATISTICS.read_text().splitlines()):
        if name in names:
            ticks += sum(map(int, counts[:3]))  # user, nice and system
    return ticks / os.sysconf("SC_CLK_TCK") - process_time()


def _start(work: Callable[..., None], *args: object) -> Thread:
    thread = Thread(target=work, args=args, name="seas-spinning", daemon=True)
    thread.start()
    return thread
