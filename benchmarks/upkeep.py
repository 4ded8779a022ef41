"""What a recorder's daily jobs cost, on indexes of two sizes ten times apart."""

import argparse
import contextlib
import io
import shutil
import tempfile
from collections.abc import Callable
from datetime import timedelta
from functools import partial
from pathlib import Path

import av
import numpy as np

from benchmarks.generated import DAYS, FIRST_DAY, RandomModel, build_index, path_at
from benchmarks.measure import machine, megabytes_moved, timed
from seas_mm.api import PersonIndex
from seas_mm.cli.main import main as seas

ROWS_IN_A_FILE = 50
PICTURE, BOX = np.zeros((64, 128, 3), np.uint8), (0, 0, 32, 64)


def record(root: Path, number: int, side: int = 128) -> Path:
    """Write the recorder's next 10 seconds, in which the model will find 50 people."""
    path = path_at(root, FIRST_DAY + timedelta(days=DAYS - 0.5, seconds=10 * number + 1))
    path.parent.mkdir(parents=True, exist_ok=True)
    with av.open(str(path), "w") as container:
        video = container.add_stream("mpeg4", 1)
        video.width, video.height = side, side // 2
        for noise in np.random.default_rng(number).integers(0, 255, (10, side // 2, side, 3), "u1"):
            container.mux(video.encode(av.VideoFrame.from_ndarray(noise, "bgr24")))
        container.mux(video.encode())
    return path


def search(index: PersonIndex, source: list[str] | None = None) -> None:
    index.search(PICTURE, BOX, top_k=20, source=source or ())


def alternated(first: Callable[[], None], second: Callable[[], None]) -> str:
    pairs = np.array([[timed(first)[0], timed(second)[0]] for _ in range(65)][5:])
    before, after = 1000 * np.median(pairs, axis=0)
    return f"{before:.1f} ms -> {after:.1f} ms: {np.median(pairs[:, 1] / pairs[:, 0]):.2f}x"


def megabytes_in(folder: Path) -> float:
    return sum(path.stat().st_size for path in folder.rglob("*")) / 1e6


def warm(folder: Path) -> None:
    """A system may have dropped older parts from its file cache, and one side would wait for it."""
    for path in folder.rglob("*.arrow"):
        path.read_bytes()


def searching(root: Path, detections: int) -> None:
    index = build_index(root, detections // ROWS_IN_A_FILE, ROWS_IN_A_FILE)
    paths = sorted(source.path for source in index.folder.snapshot().sources.values())
    filtered = partial(search, index, paths[::200])
    warm(root)
    print(f"  --source on 0.5% of the rows: {alternated(partial(search, index), filtered)}")
    untouched = PersonIndex(shutil.copytree(root / "index", root / "copy"), RandomModel())
    for number in range(runs := detections // 1000):
        index.add(record(root, number))
    warm(root)
    ratio = alternated(partial(search, untouched), partial(search, index))
    print(f"  search after {runs} one-file runs: {ratio}")


def adding(root: Path, detections: int) -> None:
    index = build_index(root, detections // ROWS_IN_A_FILE, ROWS_IN_A_FILE)
    written = [megabytes_moved(partial(index.add, record(root, n)))[1] for n in range(300)]
    print(f"  one file writes {np.mean(written):.2f} MB on average, {max(written):.0f} MB at most")


def forgetting(root: Path, detections: int) -> None:
    index = build_index(root, detections // ROWS_IN_A_FILE, ROWS_IN_A_FILE)
    a_day = megabytes_in(root / "index") / DAYS
    for hours in (24, 49):  # parts end at midnight UTC, so the second cuts through one
        removal = index.plan_forgetting(before=FIRST_DAY + timedelta(hours=hours))
        seconds, (_, written) = timed(partial(megabytes_moved, partial(index.forget, removal)))
        amount = f"{written / a_day:.2f} days' worth, of {a_day:.0f} MB"
        print(f"  up to hour {hours}: writes {amount}, in {seconds:.1f} s")


def naming(root: Path, files: int) -> None:
    index = build_index(root, files, 1)
    paths = sorted(s.path for s in index.folder.snapshot().sources.values())[: files * 432 // 1000]
    endings = ["/".join(path.split("/")[-2:]) for path in paths]
    for kind, names in (("path", paths), ("name", endings)):
        seconds, _ = timed(partial(search, PersonIndex(root / "index", RandomModel()), names))
        print(f"  search {len(names):,} files by {kind}: {seconds:.2f} s")
    with contextlib.redirect_stdout(io.StringIO()):
        seconds, _ = timed(
            lambda: seas(["forget", *paths, "--yes", "--index", str(root / "index")])
        )
    print(f"  forget {len(paths):,} files: {seconds:.2f} s")


def hashing(root: Path, files: int) -> None:
    index = PersonIndex(root / "index", RandomModel())
    paths = [record(root, number, side=1024) for number in range(files)]
    index.add(root / "gate")
    size = megabytes_in(root / "gate")

    def daily_use() -> None:
        index.info()
        search(index)
        index.add([folder for folder in root.iterdir() if folder.name != "index"], progress=True)

    changes: dict[str, Callable[[], object]] = {
        "unchanged": lambda: None,
        "chmod-ed": lambda: [path.chmod(0o600) for path in paths],  # type: ignore[func-returns-value]
        "copied": lambda: shutil.copytree(root / "gate", root / "copy"),
        "forgotten": lambda: index.forget(index.plan_forgetting(paths[1:])),
    }
    for name, change in changes.items():
        change()
        with contextlib.redirect_stderr(io.StringIO()):
            first, again = (megabytes_moved(daily_use)[0] / size for _ in range(2))
        print(f"  {name}: info, search and index read {first:.2f}x the footage, then {again:.2f}x")


def opening(root: Path, files: int) -> None:
    build_index(root, files, 1)
    for name, job in {"search": search, "add one file": lambda i: i.add(record(root, 0))}.items():
        seconds, _ = timed(lambda job=job: job(PersonIndex(root / "index", RandomModel())))  # type: ignore[misc]
        print(f"  open the index and {name}: {seconds:.2f} s")


JOBS = {
    "searching": (searching, 300_000, "detections"),
    "adding": (adding, 45_000, "detections"),
    "forgetting": (forgetting, 300_000, "detections"),
    "naming": (naming, 20_000, "files"),
    "hashing": (hashing, 100, "files"),
    "opening": (opening, 259_200, "files"),
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=JOBS, default=list(JOBS))
    print(machine())
    for name in parser.parse_args().only:
        job, size, unit = JOBS[name]
        for count in (size // 10, size):
            print(f"{name}, {count:,} {unit}", flush=True)
            with tempfile.TemporaryDirectory() as folder:
                job(Path(folder).resolve(), count)


if __name__ == "__main__":
    main()
