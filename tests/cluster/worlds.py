"""Footage, and a fake model that tells who read what, and dies on cue."""

import json
import os
import signal
import time
from pathlib import Path

from seas_mm.cluster import worker
from seas_mm.images import to_picture
from tests.cluster.processes import wait_until
from tests.fakes import A, B, C, FakeEmbedder, street
from tests.footage.videos import write_video


def write_site(folder):
    """A and B each walk through six consecutive files of one camera. There are pictures too."""
    (folder / "gate").mkdir(parents=True)
    frames = [street((A, 4 + 2 * n), (B, 150 + 2 * n)) for n in range(36)]
    for start in range(0, 36, 6):
        path = folder / "gate" / f"2026-03-01_14-00-{start:02}.mp4"
        write_video(path, frames[start : start + 6], fps=1)
    (folder / "copy.mp4").write_bytes(path.read_bytes())
    for number in range(3):
        to_picture(street((C, 20 + 40 * number))).save(folder / f"{number}.png")
    to_picture(street()).save(folder / "night.png")
    return folder


class Scripted(FakeEmbedder):
    """Notes each frame in ``folder``, and on a worker acts as its cues say.

    Args:
        together: how many workers must have a frame before any goes on.
        dies_once, dies_always: a text in a file's name; the worker dies at that file's 4th frame.
        stalls_on: a node's name. Its workers stop at a file's 4th frame.
    """

    def __init__(self, folder, together=1, dies_once=None, dies_always=None, stalls_on=None):
        super().__init__()
        self.folder, self.together, self.is_on_worker = Path(folder), together, False
        self.dies_once, self.dies_always, self.stalls_on = dies_once, dies_always, stalls_on
        self.folder.mkdir(exist_ok=True)

    def __setstate__(self, state):
        vars(self).update(state, is_on_worker=True)
        worker.PIECE_SECONDS = 0  # every frame comes back at once, so a death splits its file

    def notes(self):
        lines = (
            line for path in self.folder.glob("*.log") for line in path.read_text().split("\n")[:-1]
        )
        return list(map(json.loads, lines))

    def prepare(self, pixels, name):
        assert self.is_on_worker, "the driver read a file"
        note = {"file": name, "pid": os.getpid(), "node": os.environ.get("SEAS_TEST_NODE")}
        note |= {key: os.environ.get(key) for key in ("CUDA_VISIBLE_DEVICES", "OMP_NUM_THREADS")}
        with (self.folder / f"{os.getpid()}.log").open("a") as log:
            log.write(json.dumps(note) + "\n")
        wait_until(lambda: len(list(self.folder.glob("*.log"))) >= self.together)
        count, died = sum(seen["file"] == name for seen in self.notes()), self.folder / "died"
        if count >= 4:
            if self.stalls_on and self.stalls_on == note["node"]:
                (self.folder / "stalled").touch()
                time.sleep(600)
            if self.dies_once and self.dies_once in name and not died.exists():
                died.touch()
                os.kill(os.getpid(), signal.SIGKILL)
            if self.dies_always and self.dies_always in name:
                os.kill(os.getpid(), signal.SIGKILL)
        return pixels
