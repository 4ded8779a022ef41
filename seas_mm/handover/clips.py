"""Cut the footage round a sighting, across a camera's files."""

import re
from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass, field
from pathlib import Path
from typing import IO, Any, NamedTuple

import cv2
import numpy as np

from seas_mm.atomic import replacing
from seas_mm.drawing import outlined
from seas_mm.errors import InputError, NotFoundError
from seas_mm.footage.encoding import write_mp4
from seas_mm.footage.frames import video_of
from seas_mm.footage.moments import wall_clock
from seas_mm.footage.source import Source
from seas_mm.handover.playback import Playback
from seas_mm.images import as_jpeg, to_picture
from seas_mm.index.joining import Timeline
from seas_mm.index.snapshot import Snapshot
from seas_mm.limits import MARGIN
from seas_mm.search.stays import Stay, extent_of, id_of
from seas_mm.search.trails import Trail

PREVIEW_SECONDS, _PREVIEW_SIDE, _PREVIEW_FPS = 12, 960, 15


class Piece(NamedTuple):
    source: Source
    start: float
    end: float


@dataclass
class Clip:
    """The file of one sighting. That of a still is a JPEG, and lasts no ``seconds``.

    Attributes:
        path: None if none of its footage could be read.
        problems: a line for each file that is left out of it, whole or in part.
    """

    id: str
    path: Path | None = None
    seconds: float = 0.0
    problems: list[str] = field(default_factory=list)


class Cutter:
    """Cuts one stay. Its times are seconds since 1970 or, without a date, into the one file."""

    def __init__(self, playback: Playback, snapshot: Snapshot, stay: Stay, box: bool) -> None:
        self._playback, self._snapshot, self._stay = playback, snapshot, stay
        self._trail = Trail(snapshot, stay) if box else None
        first, last = stay[0], stay[-1]
        self._came = _began(first.source) + np.nan_to_num(extent_of(snapshot, first).start)
        self._went = _began(last.source) + np.nan_to_num(extent_of(snapshot, last).end)
        self.is_still = first.source.fps is None
        self.clip = Clip(id_of(snapshot, stay))

    @property
    def name(self) -> str:
        """A file's name that sorts by time."""
        source = self._stay[0].source
        when = "undated" if source.recorded is None else wall_clock(self._came)
        camera = re.sub(r"[^\w-]+", "-", self._snapshot.camera_names[source.camera])[-40:]
        stem = "_".join([when.replace(" ", "_").replace(":", "-"), camera.strip("-"), self.clip.id])
        return stem + (".jpg" if self.is_still else ".mp4")

    def save(self, folder: Path, margin: float = MARGIN) -> Clip:
        try:
            with replacing(folder / self.name) as scratch, scratch.open("wb") as file:
                self.write(file, margin)
        except NotFoundError as error:
            self.clip.problems = self.clip.problems or [str(error)]
        else:
            self.clip.path = folder / self.name
        return self.clip

    def write(
        self, file: IO[bytes], margin: float = MARGIN, preview_at: float | None = None
    ) -> None:
        """``preview_at`` asks for a small, short clip round so many seconds into the stay."""
        if self.is_still:
            source = self._stay[0].source
            pixels = self._marked(self._playback.frame(source.id, None), source, 0, 1)
            file.write(as_jpeg(to_picture(pixels), quality=95))
            return
        start, end = self._came - margin, self._went + margin
        if is_preview := preview_at is not None:
            wanted = self._came + (preview_at or 0) - PREVIEW_SECONDS / 2
            start = max(min(wanted, end - PREVIEW_SECONDS), start)
            end = min(end, start + PREVIEW_SECONDS)
        pieces = self._pieces(start, end)
        self.clip.seconds = write_mp4(self._frames(pieces, is_preview), file, is_preview)
        for piece in pieces:
            self._playback.check_unforgotten(piece.source)
        if not self.clip.seconds:
            raise NotFoundError("; ".join(self.clip.problems) or f"{self.clip.id}: has no frames")

    def _pieces(self, start: float, end: float) -> list[Piece]:
        sources = [leg.source for leg in self._stay]
        same_camera = (s for s in self._snapshot.sources.values() if s.camera == sources[0].camera)
        timeline = Timeline({source.id: source for source in same_camera})
        while start < _began(sources[0]) and (more := timeline.neighbour(sources[0], later=False)):
            sources.insert(0, more)
        while end > _began(sources[-1]) + sources[-1].length and (
            more := timeline.neighbour(sources[-1], later=True)
        ):
            sources.append(more)
        pieces = []
        for source in sources:
            # Adding a date to a sample's time has rounded it.
            low, high = start - _began(source) - 1e-3, end - _began(source) + 1e-3
            if high >= source.forgotten_until and low <= source.length:
                pieces.append(Piece(source, max(low, source.forgotten_until), high))
        return pieces

    def _frames(self, pieces: list[Piece], is_preview: bool) -> Iterator[tuple[float, np.ndarray]]:
        """Yield the pieces back to back, as recorders' clocks do not tell their exact gaps."""
        now, step = 0.0, 1 / 25
        for piece in pieces:
            last = None
            try:
                for time, pixels in self._read(piece, is_preview):
                    step = step if last is None else time - last
                    now, last = now + step, time
                    yield now, pixels
            except (InputError, OSError) as error:
                self.clip.problems.append(str(error))

    def _read(self, piece: Piece, is_preview: bool) -> Iterator[tuple[float, np.ndarray]]:
        video, slot = video_of(self._playback.source(piece.source.id)), None
        frames: Any = video.frames(piece.start)
        with closing(frames):
            for time, frame in frames:
                if time > piece.end:
                    return
                if is_preview and slot == (slot := int(time * _PREVIEW_FPS)):
                    continue
                pixels = video.pixels(frame)
                zoom = min(_PREVIEW_SIDE / max(pixels.shape), 1) if is_preview else 1
                if zoom < 1:
                    pixels = cv2.resize(pixels, None, fx=zoom, fy=zoom)
                yield time, self._marked(pixels, piece.source, time, zoom)

    def _marked(self, pixels: np.ndarray, source: Source, time: float, zoom: float) -> np.ndarray:
        box = self._trail.box_at(source, time) if self._trail else None
        return pixels if box is None else outlined(pixels, box * zoom)


def _began(source: Source) -> float:
    return source.recorded or 0.0
