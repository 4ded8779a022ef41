"""Time searches in a large generated index, and compare them with exact ones."""

import argparse
import json
import os
import tempfile
from collections.abc import Sequence
from dataclasses import asdict, fields
from datetime import timedelta
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.generated import (
    DAYS,
    FIRST_DAY,
    PEOPLE_IN_A_GROUP,
    Crowd,
    RandomModel,
    build_index,
)
from benchmarks.measure import in_new_process, machine, own_gb, peak_gb, timed
from seas_mm.api import PersonIndex

TOP, FILES_IN_A_GROUP, WARM_UP, QUERIES, OTHER_QUERIES = 20, 10, 20, 100, 11
PICTURE, BOX = np.zeros((64, 128, 3), np.uint8), (0, 0, 32, 64)
OPTIONS: dict[str, dict[str, Any]] = {
    "one camera": {"camera": "gate"},
    "one day": {"after": FIRST_DAY + timedelta(DAYS - 1)},
    "half of the days": {"after": FIRST_DAY + timedelta(DAYS / 2)},
    "the plain cosine": {"plain_cosine": True},
}


class Searcher(RandomModel):
    """Searches for further visits of indexed people, as the model that is shown them."""

    def __init__(self, folder: Path, groups: int, crowd: Crowd) -> None:
        super().__init__(crowd.dims)
        stream = np.random.default_rng([2, crowd.seed])
        chosen = stream.integers(groups, size=QUERIES + WARM_UP)
        people = np.array([crowd.people(n)[n % PEOPLE_IN_A_GROUP] for n in chosen])
        self._queries, self._number = crowd.seen_again(people, stream), 0
        self.index = PersonIndex(folder / "index", self)

    def embed_boxes(self, prepared: Any, boxes: np.ndarray) -> np.ndarray:
        return self._queries[self._number, None]

    def search(self, number: int, **options: Any) -> tuple[float, list[str]]:
        self._number = number
        seconds, result = timed(lambda: self.index.search(PICTURE, BOX, top_k=TOP, **options))
        return seconds, [match.id for match in result.matches]

    def searches(self, count: int, **options: Any) -> tuple[Sequence[float], Sequence[list[str]]]:
        seconds, found = zip(*(self.search(n, **options) for n in range(count)), strict=True)
        return seconds, found


def build(folder: Path, groups: int, crowd: Crowd) -> None:
    recipe, wanted = folder / "recipe.json", json.dumps([groups, asdict(crowd)])
    if not recipe.exists() and not (folder / "index").exists():
        size = groups * FILES_IN_A_GROUP, crowd.group_rows // FILES_IN_A_GROUP
        seconds, _ = timed(lambda: build_index(folder, *size, crowd, merging=False))
        recipe.write_text(wanted)
        print(f"made up and stored in {seconds:.0f} s")
    elif not recipe.exists() or recipe.read_text() != wanted:
        raise SystemExit(f"{folder}: holds another index than these options make")
    parts, rows = list((folder / "index").rglob("*.arrow")), groups * crowd.group_rows
    whole, fitted = (
        sum(path.stat().st_size for path in parts if kind in path.name) / rows
        for kind in (".arrow", ".fitted.")
    )
    print(
        f"{rows:,} detections in {len(parts):,} parts: {whole:.0f} bytes each, {fitted:.0f} of "
        "them for the fitted metric",
        flush=True,
    )


def exact(folder: Path, groups: int, crowd: Crowd, count: int) -> Sequence[list[str]]:
    """This also brings the vectors into the system's cache."""
    seconds, found = Searcher(folder, groups, crowd).searches(count, exact=True)
    print(f"exact: {_times(seconds)}; {_memory()}", flush=True)
    return found


def measure(folder: Path, groups: int, crowd: Crowd, right: Sequence[list[str]]) -> None:
    searcher = Searcher(folder, groups, crowd)
    first, *_ = (searcher.search(QUERIES + n)[0] for n in range(WARM_UP))
    seconds, found = searcher.searches(QUERIES)
    recall = np.mean([len({*a} & {*b}) / len(a) for a, b in zip(right, found, strict=False)])
    print(f"{TOP} sightings: {_times(seconds)}; the first, with loading, {first:.2f} s")
    print(f"recall@{TOP} {recall:.4f} over {len(right)} searches; {_memory()}")
    marks = {"two kept and two rejected": {"like": found[0][:2], "unlike": found[0][-2:]}}
    for name, options in (marks | OPTIONS).items():
        print(f"{name}: {_times(searcher.searches(OTHER_QUERIES, **options)[0][1:])}", flush=True)
    print(f"after those, {_memory()}")


def from_disk(folder: Path, groups: int, crowd: Crowd) -> None:
    """As on a machine whose memory holds the codes, but not the detections."""
    _uncache(folder, "*.arrow")
    searcher = Searcher(folder, groups, crowd)
    first, seconds = searcher.search(QUERIES)[0], []
    for number in range(OTHER_QUERIES):
        _uncache(folder, "*.detections.arrow")
        seconds.append(searcher.search(number)[0])
    print(f"detections read from disk: {_times(seconds)}; the first, all from disk, {first:.1f} s")


def _uncache(folder: Path, pattern: str) -> None:
    for path in folder.rglob(pattern):
        with path.open("rb") as file:
            os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)


def _times(seconds: Sequence[float]) -> str:
    median, slow = np.percentile(seconds, [50, 95]) * 1000
    return f"{median:.0f} ms (95%: {slow:.0f} ms)"


def _memory() -> str:
    status = Path("/proc/self/status").read_text()
    mapped = int(status.partition("RssFile:")[2].split()[0]) * 1024 / 1e9
    return f"peak {peak_gb():.2f} GB; now {own_gb():.2f} GB anonymous and {mapped:.2f} GB mapped"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, epilog=Crowd.__doc__)
    add = parser.add_argument
    add("--vectors", type=int, default=1_000_000)
    add("--keep", type=Path, help="a folder in which the index is kept, and found the next time")
    add("--checked", type=int, default=QUERIES, help="how many searches are also made exactly")
    add("--from-disk", action="store_true", help="also time searches without the file cache")
    for field in fields(Crowd):
        add(f"--{field.name.replace('_', '-')}", type=type(field.default), default=field.default)
    args = parser.parse_args()
    crowd = Crowd(**{field.name: getattr(args, field.name) for field in fields(Crowd)})
    print(machine(), flush=True)
    with tempfile.TemporaryDirectory() as scratch:
        case = (args.keep or Path(scratch)).resolve(), args.vectors // crowd.group_rows, crowd
        in_new_process(build, *case)
        in_new_process(measure, *case, in_new_process(exact, *case, args.checked))
        if args.from_disk:
            in_new_process(from_disk, *case)


if __name__ == "__main__":
    main()
