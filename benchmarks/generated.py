"""Large indexes of made-up people, and a model that costs nothing."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import pyarrow as pa

from seas_mm.api import PersonIndex
from seas_mm.evaluation.ranking import unit
from seas_mm.footage.describing import described
from seas_mm.footage.fingerprints import veiled
from seas_mm.footage.source import Source
from seas_mm.index.fitting import Learner
from seas_mm.index.ledger import Recording
from seas_mm.inference.embedder import People
from seas_mm.ingest.rows import as_lists, row_schema

DIMS, VISITS, PEOPLE_IN_A_GROUP, DAYS = 1024, 5, 100, 30
FIRST_DAY = datetime(2026, 3, 1)
_JPEG = cv2.imencode(".jpg", np.zeros((8, 4, 3), np.uint8))[1].tobytes()


@dataclass(frozen=True)
class Crowd:
    """People who pay several visits, alike by about 0.7, of some ``frames`` each.

    Attributes:
        decay: variance falls as rank ** -decay, along random axes. With 0, strangers share nothing.
        jitter: how far a frame lies from its visit. With 0.23, frames are alike by about 0.95.
    """

    dims: int = DIMS
    decay: float = 1.0
    frames: int = 10
    jitter: float = 0.23
    seed: int = 0
    cameras: int = 1
    thumbnail_bytes: int = 2500

    @property
    def group_rows(self) -> int:
        return PEOPLE_IN_A_GROUP * VISITS * self.frames

    def directions(self, stream: np.random.Generator, count: int) -> np.ndarray:
        spread = np.arange(1, self.dims + 1, dtype=np.float32) ** (-self.decay / 2)
        spectrum = stream.standard_normal((count, self.dims), np.float32) * spread
        return unit(np.fft.irfft(spectrum.view(np.complex64), self.dims))

    def people(self, group: int) -> np.ndarray:
        return self.directions(np.random.default_rng([0, group, self.seed]), PEOPLE_IN_A_GROUP)

    def seen_again(
        self, vectors: np.ndarray, stream: np.random.Generator, change: float = 0.65
    ) -> np.ndarray:
        return unit(vectors + change * self.directions(stream, len(vectors)))

    def detections(self, group: int) -> np.ndarray:
        stream = np.random.default_rng([1, group, self.seed])
        visits = self.seen_again(self.people(group).repeat(VISITS, 0), stream)
        return self.seen_again(visits.repeat(self.frames, 0), stream, self.jitter)


def path_at(root: Path, moment: datetime, camera: int = 0) -> Path:
    return root / f"gate{camera or ''}" / f"{moment:%Y-%m-%d}" / f"{moment:%H-%M-%S}.mp4"


def build_index(
    root: Path, files: int, rows_in_a_file: int, crowd: Crowd | None = None, merging: bool = True
) -> PersonIndex:
    """Index files of 30 days, which do not exist, straight through the committer.

    Without ``merging`` all is one commit, so each part is written once and holds about 32 MB.
    """
    crowd, stream = crowd or Crowd(), np.random.default_rng(3)
    index = PersonIndex(root / "index", RandomModel(crowd.dims))
    index.add([])
    places, frames = np.arange(rows_in_a_file), min(crowd.frames, rows_in_a_file)
    times = (places // (VISITS * frames) * frames + places % frames) * 1.0  # five in each frame
    padding = max(crowd.thumbnail_bytes - len(_JPEG), 0)
    with index.folder.writing() as committer:
        for file in range(files):
            numbers = file * rows_in_a_file + places
            if numbers[0] % crowd.group_rows == 0:
                vectors = crowd.detections(numbers[0] // crowd.group_rows)
                if merging:
                    committer.commit_and_merge()
            moment = FIRST_DAY + timedelta(days=DAYS * file / files)
            id = veiled(path := path_at(root, moment, file % crowd.cameras))[:32]
            source = described(Source(id, id, str(path), fps=1, resume_at=None), readable=False)
            committer.ledger.put(Recording(id, id, 0, veiled(path), id, stream.bytes(132)))
            duration = max(times[-1] + 1, crowd.frames)
            committer.put(source._replace(duration=duration, detections=len(numbers)))
            noise = stream.bytes(padding * len(numbers))
            columns = {
                "id": numbers,
                "source": [id] * len(numbers),
                "track": numbers // frames,
                "time": times,
                "until": times,
                "box": as_lists(np.ones((len(numbers), 4), np.float32)),
                "score": np.ones(len(numbers), np.float32),
                "vector": as_lists(vectors[numbers % crowd.group_rows]),
                "thumbnail": [_JPEG + noise[n * padding : (n + 1) * padding] for n in places],
            }
            committer.append(pa.table(columns, row_schema(crowd.dims)))
        committer.commit_and_merge()
        Learner(committer).finish()
    return index


class RandomModel:
    """An ``Embedder`` that sees five strangers in every frame."""

    name = identity = "random"
    batch_size, on_cpu, needs_scene = 1, True, False
    scale: tuple[int, int] | None = None

    def __init__(self, dims: int = DIMS) -> None:
        self.embed_dims, self._stream = dims, np.random.default_rng(4)

    def prepare(self, pixels: np.ndarray, name: str) -> Any:
        return pixels

    def detect(self, prepared: Sequence[Any]) -> list[People]:
        boxes = np.array([[20 * n, 0, 20 * n + 32, 64] for n in range(5)], np.float32)
        return [People(boxes, np.ones(5), self.embed_boxes(x, boxes)) for x in prepared]

    def embed_boxes(self, prepared: Any, boxes: np.ndarray) -> np.ndarray:
        return Crowd(self.embed_dims).directions(self._stream, len(boxes))

    def embed_crop(self, pixels: np.ndarray, box: np.ndarray, person_height: float) -> np.ndarray:
        return self.embed_boxes(pixels, box[None])[0]

    def save(self, path: Path) -> None:
        path.touch()
