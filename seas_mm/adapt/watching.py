"""Show frames to the teacher, and keep those with people and what it found in them."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np
from tqdm import tqdm

from seas_mm.adapt.reels import Complain, Picked, Reel, rate_for, spread
from seas_mm.atomic import replacing
from seas_mm.boxes import zoom_of
from seas_mm.errors import InputError, one_line
from seas_mm.images import as_jpeg, to_picture
from seas_mm.inference.embedder import Embedder

_PATIENCE = 3  # frames with nobody, after which the budget is better spent elsewhere
_MAX_ZOOM = 2  # training enlarges a frame to at most about twice the model's scale


@dataclass
class Detections:
    """One row for each box, in the pixels of the kept frame."""

    reels: np.ndarray
    times: np.ndarray
    boxes: np.ndarray
    vectors: np.ndarray

    def frames(self) -> list[np.ndarray]:
        """Return each frame's rows, by reel and time."""
        order = np.lexsort((self.times, self.reels))
        changes = (np.diff(self.reels[order]) != 0) | (np.diff(self.times[order]) != 0)
        return np.split(order, np.flatnonzero(changes) + 1) if len(order) else []


def frame_number(time: float) -> int:
    """Count at 25 a second, which the COCO reader assumes."""
    return round(time * 25)


def frame_name(reel: int, time: float) -> str:
    return f"video{reel + 1:04d}_frame{frame_number(time):07d}.jpg"


@dataclass
class Watcher:
    """Each stretch's result is a file in ``found``, so a later run goes on from there.

    ``scale`` bounds the size of the kept frames, if the teacher has none.
    """

    teacher: Embedder
    images: Path
    found: Path
    complain: Complain
    scale: Sequence[int] | None = None

    def watch(self, reels: Sequence[Reel], budget: int, progress: bool) -> tuple[Detections, int]:
        """Return the people in at most ``budget`` frames, and how many frames that were."""
        fps, order = rate_for(reels, budget), spread(reels)
        frames = sum(reel.samples(fps) for reel in reels)
        patience = _PATIENCE if frames > budget else budget
        files = [self.found / f"{reel}-{stretch}.npz" for reel, stretch in order]
        parts = [dict(np.load(path)) for path in files[: len(list(self.found.glob("*.npz")))]]
        seen = sum(int(part["seen"]) for part in parts)
        label, total = "Step 1 of 2, finding people", min(frames, budget)
        with tqdm(None, label, total, initial=seen, unit="frame", disable=not progress) as bar:
            for (reel, stretch), path in zip(order[len(parts) :], files[len(parts) :], strict=True):
                if seen >= budget:
                    break
                rows: list[tuple] = []
                count = empty = 0
                for picked in reels[reel].frames(stretch, fps, self.complain):
                    rows += (people := self._people(reel, picked))
                    count, empty = count + 1, 0 if people else empty + 1
                    bar.update()
                    if empty >= patience or seen + count >= budget:
                        break
                parts.append(_saved(rows, count, path))
                seen += count
            bar.total = bar.n
        filled = [part for part in parts if len(part["times"])] or [_columns([])]
        columns = {name: np.concatenate([part[name] for part in filled]) for name in _FIELDS}
        return Detections(**columns), seen

    def _people(self, reel: int, picked: Picked) -> list[tuple]:
        pixels, teacher = picked.pixels, self.teacher
        try:
            (found,) = teacher.detect([teacher.prepare(pixels, picked.file)])
        except (InputError, MemoryError) as error:
            self.complain(one_line(picked.file, error))
            return []
        if not len(found.boxes):
            return []
        zoom = min(_MAX_ZOOM * zoom_of(pixels.shape[:2], teacher.scale or self.scale), 1)
        small = cv2.resize(pixels, None, fx=zoom, fy=zoom, interpolation=cv2.INTER_AREA)
        with replacing(self.images / frame_name(reel, picked.time)) as scratch:
            scratch.write_bytes(as_jpeg(to_picture(small), quality=95))
        people = zip(found.boxes * zoom, found.vectors, strict=True)
        return [(reel, picked.time, *person) for person in people]


_FIELDS = tuple(Detections.__annotations__)


def _columns(rows: list[tuple]) -> dict[str, np.ndarray]:
    return {name: np.array([row[place] for row in rows]) for place, name in enumerate(_FIELDS)}


def _saved(rows: list[tuple], seen: int, path: Path) -> dict[str, np.ndarray]:
    part = _columns(rows) | {"seen": np.array(seen)}
    with replacing(path) as scratch, scratch.open("wb") as file:
        np.savez(file, **part)  # type: ignore[arg-type]
    return part
