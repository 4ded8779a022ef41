"""Clocks, memory readings and fresh processes."""

import multiprocessing
import platform
import re
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import Any, TypeVar

Result = TypeVar("Result")


def timed(work: Callable[[], Result]) -> tuple[float, Result]:
    start = time.perf_counter()
    result = work()
    return time.perf_counter() - start, result


def peak_gb() -> float:
    """Return this process's peak resident memory. Linux only."""
    return int(re.findall(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[0]) * 1024 / 1e9


def own_gb() -> float:
    """Return this process's resident memory without mapped files, which are only cached."""
    status = Path("/proc/self/status").read_text()
    return int(re.findall(r"RssAnon:\s*(\d+)", status)[0]) * 1024 / 1e9


def megabytes_moved(work: Callable[[], object]) -> tuple[float, float]:
    """Return how much the work reads and writes, through system calls."""

    def counters() -> list[int]:
        return list(map(int, re.findall(r"[rw]char: (\d+)", Path("/proc/self/io").read_text())))

    before = counters()
    work()
    read, written = ((now - then) / 1e6 for then, now in zip(before, counters(), strict=True))
    return read, written


def new_process() -> ProcessPoolExecutor:
    """Return one process, which has its own peak memory and keeps its state between calls."""
    return ProcessPoolExecutor(1, multiprocessing.get_context("spawn"))


def in_new_process(function: Callable[..., Result], *args: Any) -> Result:
    with new_process() as process:
        return process.submit(function, *args).result()


def machine() -> str:
    names = re.findall(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    return f"{len(names)} x {names[0]}" if names else platform.machine()
