"""What the page does with saved searches: begin one, choose the person, mark, and rank."""

import logging
import os
import shutil
from collections.abc import Callable
from dataclasses import replace
from functools import lru_cache, partial
from pathlib import Path

import numpy as np

from seas_mm.api import PersonIndex, Result
from seas_mm.boxes import checked_boxes, iou
from seas_mm.errors import InputError
from seas_mm.handover.playback import Playback
from seas_mm.images import as_jpeg, read_image, thumbnail, to_picture
from seas_mm.limits import MAX_MARKS
from seas_mm.search.cases import FOLDER, KEPT, REJECTED, Case, Cases, Picture
from seas_mm.search.query import Embedded, Query, embed_query, in_words, looks_like_crop, people_in
from seas_mm.search.results import Question, Sighting
from seas_mm.search.scope import Scope
from seas_mm.search.sightings import Describer
from seas_mm.search.stays import id_of, stays_named
from seas_mm.search.trails import Spot
from seas_mm.web.uploads import Upload

_SAME_PERSON_IOU = 0.6
_REMEMBERED = 32


class Desk:
    """Changes are quick and run no model, so they count in the order in which they are made.

    Only ``people`` and ``embedded`` run the model. Call them one at a time.
    """

    def __init__(self, index: PersonIndex, scratch: Path) -> None:
        self.index, self.playback, self.cases = index, Playback(index.folder), Cases(index.folder)
        if not os.access(index.folder.path, os.W_OK):
            logging.getLogger("seas_mm").warning(
                f"{index.folder.path} is read-only, so searches last only until the server stops."
            )
            self.cases = Cases(index.folder, scratch / FOLDER)
        self._people = lru_cache(_REMEMBERED)(self._detect)
        self._embedded: dict[tuple, Embedded] = {}
        self._thumbnail = lru_cache(1024)(_thumbnail)

    def from_sighting(self, id: str) -> Case:
        id = self._current_id(id)
        return self.cases.add(Case(origin=id, marks={id: KEPT}))

    def from_source(self, id: str, time: float | None) -> Case:
        pixels, source = self.playback.frame(id, time), self.playback.source(id)
        name = (
            f"{self.index.folder.snapshot().camera_names[source.camera]}: {Path(source.path).name}"
        )
        return self._with_picture(name, pixels, id, (time or 0) if source.fps else None)

    def from_upload(self, upload: Upload, time: float | None) -> Case:
        time, source = None if upload.end is None else time or 0, upload.source
        id = source.id if source and (time or 0) >= source.forgotten_until else None
        copy = partial(shutil.copyfile, upload.path) if time is None else None
        return self._with_picture(upload.name, upload.frame(time), id, time, copy)

    def choose(self, id: str, box: list[float] | None, crop: bool) -> Case:
        """Marks belong to one person, so choosing another after marking begins a new search."""
        with self.cases.changing(id) as case:
            path, old = self.cases.picture_of(case), case.picture
            assert old is not None
            whole = [0, 0, old.width, old.height]
            if box or crop:
                box = checked_boxes(box or whole, (old.width, old.height), old.name)[0].tolist()
            chosen = replace(old, box=box, crop=crop)
            if not (case.marks and _is_someone_else(old, chosen)):
                case.picture = chosen
                return case
        fresh = Case(picture=chosen, cameras=case.cameras, after=case.after, before=case.before)
        return self.cases.add(fresh, partial(shutil.copyfile, path))

    def mark(self, id: str, sighting: str, mark: str | None) -> Case:
        with self.cases.changing(id) as case:
            case.marks.pop(sighting := self._current_id(sighting), None)
            case.marks |= {sighting: mark} if mark else {}
            if not (case.picture or case.marked(KEPT)):
                raise InputError("This search rests on that sighting. Keep another one first.")
            if len(case.marks) > MAX_MARKS:
                raise InputError(f"At most {MAX_MARKS:,} sightings can be kept or rejected.")
        return case

    def scope(self, case: Case) -> Scope:
        return Scope(self.index.folder.snapshot(), (), case.after, case.before, case.cameras)

    def people(self, case: Case) -> list[list[float]]:
        return self._people(self.cases.picture_of(case))

    def needs_model(self, case: Case) -> bool:
        return bool(case.picture and case.picture.box) and self._key(case) not in self._embedded

    def embedded(self, case: Case) -> list[Embedded]:
        if not ((picture := case.picture) and picture.box):
            return []
        if (found := self._embedded.get(self._key(case))) is None:
            query = Query(read_image(self.cases.picture_of(case)), picture.box, crop=picture.crop)
            found = embed_query(query, self.index.model, self.index.folder.snapshot())
            found.description = in_words(picture.name, picture.time, picture.box)
            if picture.source:
                found.spot = Spot(picture.source, picture.time, np.array(picture.box))
            remembered = [*self._embedded.items(), (self._key(case), found)]
            self._embedded = dict(remembered[-_REMEMBERED:])
        return [found]

    def rank(self, case: Case, pictures: list[Embedded], limit: int) -> Result:
        """Return the most similar of the sightings that are yet to be checked."""
        if not (pictures or case.marked(KEPT)):
            raise InputError("Choose the person in the picture first.")
        marks = case.marked(KEPT), case.marked(REJECTED)
        result = self.index.answer(
            self.scope(case), Question(pictures, *marks, limit, lists_kept=False)
        )
        for sighting in [*result.kept, *result.rejected, *result.matches]:
            sighting.is_query |= sighting.id == case.origin
        return result

    def sighting(self, id: str) -> Sighting:
        (stay,) = stays_named(snapshot := self.index.folder.snapshot(), [id])
        return Describer(Scope(snapshot), lambda source: "").without_query(stay)

    def label(self, case: Case) -> tuple[str, bytes]:
        """Return words and a JPEG by which a case is told from others."""
        if picture := case.picture:
            box = tuple(picture.box or (0, 0, picture.width, picture.height))
            return picture.name, self._thumbnail(self.cases.picture_of(case), box)
        first = self.sighting(case.origin or case.marked(KEPT)[0])
        when = first.first_seen[:19].replace("T", " ") if first.first_seen else first.when()
        return f"{first.camera}, {when}", first.thumbnail

    def _current_id(self, id: str) -> str:
        (stay,) = stays_named(snapshot := self.index.folder.snapshot(), [id])
        return id_of(snapshot, stay)

    def _with_picture(
        self,
        name: str,
        pixels: np.ndarray,
        source: str | None,
        time: float | None,
        write: Callable[[Path], object] | None = None,
    ) -> Case:
        height, width = pixels.shape[:2]
        picture = Picture(name, width, height, source, time)
        if time is None and looks_like_crop(pixels):
            picture.crop, picture.box = True, [0, 0, width, height]
        write = write or partial(to_picture(pixels).save, format="PNG", compress_level=1)
        return self.cases.add(Case(picture=picture), write)

    def _detect(self, path: Path) -> list[list[float]]:
        return people_in(read_image(path), "the picture", self.index.model)[0].tolist()

    def _key(self, case: Case) -> tuple:
        picture, rebuilds = case.picture, self.index.folder.manifest().rebuilds
        return (rebuilds, case.id, picture.crop, *(picture.box or ())) if picture else ()


def _thumbnail(path: Path, box: tuple[float, ...]) -> bytes:
    return as_jpeg(thumbnail(read_image(path), np.array(box)))


def _is_someone_else(old: Picture, new: Picture) -> bool:
    return not (
        old.box and new.box and iou(np.array(old.box), np.array(new.box)) >= _SAME_PERSON_IOU
    )
