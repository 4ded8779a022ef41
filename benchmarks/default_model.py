"""Time whole commands of the openvino model against detr, and against its two bare networks.

The bare networks are the makers' files in float32, at the sizes and for as many requests as the
run made, in OpenVINO's own queue, with whichever batch of crops is fastest.
"""

import argparse
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
from collections import Counter
from functools import partial
from pathlib import Path
from typing import Any
from unittest.mock import patch

import numpy as np

from benchmarks.measure import in_new_process, machine, timed
from seas_mm.api import PersonIndex
from seas_mm.compat.telemetry import import_openvino
from seas_mm.openvino_models import zoo
from seas_mm.openvino_models.runtime import Compiled


def seas(*arguments: object) -> float:
    command = [sys.executable, "-m", "seas_mm", *map(str, arguments)]
    # As after an installation, the package's bytecode is cached.
    variables = os.environ | {"PYTHONDONTWRITEBYTECODE": ""}
    return timed(lambda: subprocess.run(command, env=variables, check=True, capture_output=True))[0]


def indexing(footage: Path, folder: Path, *options: str) -> float:
    shutil.rmtree(folder, ignore_errors=True)
    return seas("index", footage, "--index", folder, *options)


def count_requests(footage: Path, folder: Path) -> Counter[tuple[str, int, int]]:
    """Return how often indexing runs each network at each height and width."""
    made, run = [], Compiled.__call__

    def counted(compiled: Any, picture: np.ndarray, size: tuple[int, int]) -> np.ndarray:
        made.append((compiled._network.name, size[1], size[0]))
        return run(compiled, picture, size)

    with patch.object(Compiled, "__call__", counted):
        PersonIndex(folder, model="openvino").add(footage)
    return Counter(made)


def bare(name: str, height: int, width: int, count: int, batch: int) -> float:
    openvino, model = import_openvino(), zoo.fetch(name)[0].model()
    model.reshape([batch, 3, height, width])
    settings = {"PERFORMANCE_HINT": "THROUGHPUT", "INFERENCE_PRECISION_HINT": "f32"}
    queue = openvino.AsyncInferQueue(openvino.compile_model(model, "CPU", settings))
    for request in queue:
        request.infer(np.random.default_rng(0).uniform(0, 255, (batch, 3, height, width)))

    def work() -> None:
        for _ in range(count // batch):
            queue.start_async()
        queue.wait_all()

    return timed(work)[0]


def bare_networks(requests: Counter[tuple[str, int, int]]) -> float:
    return sum(
        min(bare(*kind, count, batch) for batch in ((1, 4) if kind[0] == zoo.EMBEDDER else (1,)))
        for kind, count in requests.items()
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("footage", type=Path, help="a file or a folder")
    parser.add_argument("--picture", type=Path, help="also time a search for its first person")
    parser.add_argument("--without-detr", action="store_true")
    parser.add_argument("--turns", type=int, default=3, help="detr indexes only once")
    args = parser.parse_args()
    print(machine())
    with tempfile.TemporaryDirectory() as scratch:
        ours, theirs, counted = (Path(scratch, name) for name in ("openvino", "detr", "counted"))
        requests = in_new_process(count_requests, args.footage, counted)
        print(*(f"{n} of {name} at {w}x{h}" for (name, h, w), n in requests.items()), sep="\n")
        whole = partial(indexing, args.footage, ours, "--model", "openvino")
        turns = [(whole(), in_new_process(bare_networks, requests)) for _ in range(args.turns)]
        own, alone, share = np.median([(a, b, b / a) for a, b in turns], 0)
        print(f"index {own:.1f} s, bare networks {alone:.1f} s: {share:.0%}", flush=True)
        if args.without_detr:
            return
        detr = indexing(args.footage, theirs, "--model", "detr")
        print(f"index with detr {detr:.1f} s: {detr / own:.1f}x", flush=True)
        if args.picture:
            search = partial(seas, "search", args.picture, "--person", 1, "--index")
            pairs = [(search(ours), search(theirs)) for _ in range(args.turns + 2)]
            own, detr = map(statistics.median, zip(*pairs, strict=True))
            print(f"cold search {own:.2f} s, with detr {detr:.2f} s: {detr / own:.1f}x")


if __name__ == "__main__":
    main()
