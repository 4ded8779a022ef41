"""Turn a picture, a crop or a moment of a video into the vector of one person."""

import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from numbers import Integral
from pathlib import Path

import numpy as np
from PIL import Image

from seas_mm.boxes import checked_boxes, sides, zoom_of
from seas_mm.errors import InputError
from seas_mm.footage.files import is_video
from seas_mm.footage.moments import Moment, clock, parse_seconds
from seas_mm.footage.source import Source
from seas_mm.footage.video import Video, parse_aspect
from seas_mm.images import ImageLike, as_image, name_of, thumbnail, upright_size
from seas_mm.index.snapshot import Snapshot
from seas_mm.inference.embedder import Embedder
from seas_mm.paths import check_input
from seas_mm.search.trails import Spot

_HEIGHTS = 2000


@dataclass
class Query:
    """One picture of the person sought.

    Attributes:
        image: a picture's or a video's path, or a BGR uint8 array.
        box: x1, y1, x2, y2 in the upright picture.
        person: their number, from 1, among the people detected from left to right.
        at: the moment of a video.
        crop: whether the picture is a tight crop; by default its shape tells.
        stream_fps: the rate of a video stream without timestamps.
        aspect: the shape of a half-width video, such as ``16:9``. An indexed file needs neither.
    """

    image: ImageLike
    box: Sequence[float] | None = None
    person: int | None = None
    at: Moment | None = None
    crop: bool | None = None
    stream_fps: float | None = None
    aspect: str | float | None = None

    def check(self) -> None:
        """Refuse what is wrong with any index and any model."""
        name = name_of(self.image)
        if self.box is not None and self.person is not None:
            raise InputError(f"{name}: give a box or a person's number, not both")
        if self.person is not None and not (isinstance(self.person, Integral) and self.person >= 1):
            raise InputError(f"{name}: has no person {self.person!r}; they are numbered from 1")
        if self.aspect is not None:
            parse_aspect(self.aspect)
        if self.stream_fps is not None and not 0 < self.stream_fps < math.inf:
            raise InputError(f"a frame rate must lie above 0, unlike {self.stream_fps}")
        if self._is_video():
            if self.at is None:
                Video(Path(name), stream_fps=1)  # it may be no video either
                raise InputError(f"{name}: say which moment of this video, with --at TIME")
            parse_seconds(self.at)
            return
        is_path = isinstance(self.image, str | Path)
        size = upright_size(name) if is_path else as_image(self.image).shape[1::-1]
        if self.at is not None:
            raise InputError(f"{name}: not a video, so it has no moment {self.at}")
        if self.box is not None:
            self.box_within(size)

    def box_within(self, size: Sequence[int]) -> np.ndarray:
        """Return the box, or else the whole picture of this (width, height)."""
        name, (width, height) = name_of(self.image), size
        wanted = (0, 0, width, height) if self.box is None else self.box
        if len(boxes := checked_boxes(wanted, (width, height), name)) != 1:
            raise InputError(f"{name}: give one box for each picture")
        return boxes[0]

    def indexed_as(self, snapshot: Snapshot) -> Source | None:
        if isinstance(self.image, np.ndarray):
            return None
        return next((s for s in snapshot.names.at(self.image) if not s.overwritten), None)

    def pixels(self, snapshot: Snapshot) -> np.ndarray:
        self.check()
        if self.at is None:
            return as_image(self.image)
        stream_fps, aspect = self.stream_fps, self.aspect
        if source := self.indexed_as(snapshot):
            stream_fps, aspect = stream_fps or source.stream_fps, aspect or source.aspect
        shape = None if aspect is None else parse_aspect(aspect)
        pixels = Video(name_of(self.image), stream_fps, shape).at(parse_seconds(self.at))
        self.box_within(pixels.shape[1::-1])
        return pixels

    def _is_video(self) -> bool:
        if not isinstance(self.image, str | Path):
            return False
        check_input(self.image)
        return is_video(Path(self.image))


def as_queries(
    query: ImageLike | Query | Sequence[ImageLike | Query] | None,
    box: Sequence[float] | None,
    person: int | None,
) -> list[Query]:
    given = [query] if isinstance(query, str | Path | np.ndarray | Query) else query or ()
    queries = [q if isinstance(q, Query) else Query(q) for q in given]
    if box is not None or person is not None:
        if not queries:
            raise InputError("a box or a person's number needs a picture")
        if len(queries) > 1:
            raise InputError("for several pictures, give each a Query with its box or person")
        queries = [replace(queries[0], box=box, person=person)]
    for one in queries:
        one.check()
    return queries


class SeveralPeopleError(InputError):
    """The query shows several people; ``boxes`` are theirs in ``pixels``, from left to right."""

    def __init__(self, name: str, pixels: np.ndarray, boxes: np.ndarray) -> None:
        super().__init__(f"{name}: shows {len(boxes)} people; choose with --person N or --box")
        self.pixels, self.boxes = pixels, boxes


@dataclass
class Embedded:
    """The person of a query. ``spot`` is their place, if the picture is itself in the index.

    ``model`` is the identity of the one that gave the vector.
    """

    vector: np.ndarray
    picture: Image.Image
    from_crop: bool
    description: str = ""
    spot: Spot | None = None
    model: str = ""


def looks_like_crop(pixels: np.ndarray) -> bool:
    """Tell a cut-out person from a scene: upright and small, or narrower than any screen."""
    height, width = pixels.shape[:2]
    return (height >= 1.3 * width and width <= 320) or height >= 2.3 * width


def people_in(pixels: np.ndarray, name: str, model: Embedder) -> tuple[np.ndarray, np.ndarray]:
    """Return boxes and vectors, from left to right."""
    (found,) = model.detect([model.prepare(pixels, name)])
    order = (found.boxes[:, 0] + found.boxes[:, 2]).argsort()
    return found.boxes[order], found.vectors[order]


def embed_query(query: Query, model: Embedder, snapshot: Snapshot) -> Embedded:
    """Embed the one person that ``query`` means."""
    return _embedded(query, query.pixels(snapshot), model, snapshot)


def embed_queries(
    queries: Sequence[Query], load_model: Callable[[], Embedder], snapshot: Snapshot
) -> list[Embedded]:
    """Read every picture first, so that a bad one does not wait for the model."""
    pictures = [(query, query.pixels(snapshot)) for query in queries]
    model = load_model()
    return [_embedded(query, pixels, model, snapshot) for query, pixels in pictures]


def _embedded(query: Query, pixels: np.ndarray, model: Embedder, snapshot: Snapshot) -> Embedded:
    source = query.indexed_as(snapshot)
    vector, box, is_crop = _person_meant(query, pixels, model, snapshot)
    time = None if query.at is None else parse_seconds(query.at)
    description = in_words(name_of(query.image), time, box)
    spot = source and Spot(source.id, time, box)
    return Embedded(vector, thumbnail(pixels, box), is_crop, description, spot, model.identity)


def in_words(name: str, time: float | None, box: Iterable[float]) -> str:
    moment = "" if time is None else f" at {clock(time)}"
    return f"{name}{moment}, box {', '.join(f'{x:.0f}' for x in box)}"


def _person_meant(
    query: Query, pixels: np.ndarray, model: Embedder, snapshot: Snapshot
) -> tuple[np.ndarray, np.ndarray, bool]:
    """Return their vector and box, and whether the picture was taken as a crop."""
    name = name_of(query.image)
    is_crop = looks_like_crop(pixels) and not query.person if query.crop is None else query.crop
    if query.box is not None or is_crop:
        box = query.box_within(pixels.shape[1::-1])
        if is_crop:
            return model.embed_crop(pixels, box, usual_height(snapshot)), box, True
        return model.embed_boxes(model.prepare(pixels, name), box[None])[0], box, False
    boxes, vectors = people_in(pixels, name, model)
    if not len(boxes):
        raise InputError(
            f"{name}: nobody detected; give --box X1,Y1,X2,Y2, or --crop for a cut-out"
        )
    if query.person is None and len(boxes) > 1:
        raise SeveralPeopleError(name, pixels, boxes)
    number = 1 if query.person is None else query.person
    if number > len(boxes):
        raise InputError(f"{name}: has no person {number}, only 1 to {len(boxes)}")
    return vectors[number - 1], boxes[number - 1], False


def usual_height(snapshot: Snapshot) -> float:
    """Return the median height of indexed people, in the pixels that the model sees."""
    scale, step, heights = snapshot.manifest.scale, snapshot.count // _HEIGHTS + 1, []
    for shard in snapshot.shards:
        for row in range(0, len(shard), step):
            source = snapshot.sources[shard.value("source", row)]
            zoom = zoom_of((source.width, source.height), scale)
            heights.append(sides(shard.boxes[row])[1] * zoom)
    return float(np.median(heights))
