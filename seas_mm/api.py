"""The Python API of the search commands."""

from collections.abc import Iterable, Sequence
from dataclasses import asdict, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from seas_mm.datasets.formats import find_format
from seas_mm.datasets.problems import Problems
from seas_mm.errors import InputError
from seas_mm.footage.moments import Moment, iso_date
from seas_mm.footage.video import Video
from seas_mm.images import ImageLike, read_image
from seas_mm.index import forgetting
from seas_mm.index.folder import IndexFolder
from seas_mm.index.indexing import add_footage
from seas_mm.index.manifest import FORMAT_VERSION, MODEL, Calibration, Manifest
from seas_mm.index.reading import IndexReport
from seas_mm.index.store import Store
from seas_mm.inference.embedder import Embedder, load_embedder
from seas_mm.search import calibration, ranking
from seas_mm.search.query import Query, embed_query, usual_height
from seas_mm.search.results import SearchResult, Sighting

Paths = str | Path | Iterable[str | Path]


class PersonIndex:
    """The people in some footage, kept in a folder with a copy of the model that found them.

    Args:
        checkpoint: needed only to make a new index. Another model than the index's is refused.
        device, precision, scale: as for ``PersonSearchInferencer``. The scale is part of the model.
    """

    def __init__(
        self,
        folder: str | Path,
        checkpoint: str | Path | None = None,
        device: str | None = None,
        precision: str | None = None,
        scale: Sequence[int] | None = None,
    ) -> None:
        self.folder = IndexFolder(folder)
        self._checkpoint, self._scale = checkpoint, scale
        self._device, self._precision = device, precision
        if checkpoint is None or self.folder.exists():
            Manifest.read(self.folder.path)

    @cached_property
    def model(self) -> Embedder:
        """The index's model, loaded at first use."""
        manifest = Manifest.read(self.folder.path) if self.folder.exists() else None
        checkpoint = self._checkpoint or self.folder.path / MODEL
        scale = self._scale or (manifest.scale if manifest else None)
        model = load_embedder(checkpoint, self._device, self._precision, scale)
        if manifest:
            self._check_model(model, manifest)
        return model

    def add(
        self,
        paths: Paths,
        fps: float = 1.0,
        stream_fps: float | None = None,
        skip_unchanged: bool = True,
        include_forgotten: bool = False,
        progress: bool = False,
    ) -> IndexReport:
        """Index what is new among images, videos and folders. Check the report's ``problems``."""
        model = self.model
        if not self.folder.exists():
            scale = list(model.scale) if model.scale else None
            self.folder.create(Manifest(model.identity, model.embed_dims, scale), model.save)
        self._check_model(model, Manifest.read(self.folder.path))
        options = fps, stream_fps, skip_unchanged, include_forgotten, progress
        return add_footage(self.folder, model, _listed(paths), *options)

    def search(
        self,
        query: ImageLike | Query | Sequence[ImageLike | Query],
        box: Sequence[float] | None = None,
        person: int | None = None,
        top_k: int = 10,
        source: Paths = (),
        after: Moment | None = None,
        before: Moment | None = None,
        exact: bool = False,
    ) -> SearchResult:
        """Find the person of one picture, or of several; similarity is then the mean over them.

        Raises ``SeveralPeopleError`` where a picture needs a ``box`` or a ``person``.
        """
        given = [query] if isinstance(query, str | Path | np.ndarray | Query) else list(query)
        queries = [q if isinstance(q, Query) else Query(q) for q in given]
        if box is not None or person is not None:
            if len(queries) != 1:
                raise InputError("for several pictures, give each a Query with its box or person")
            queries = [replace(queries[0], box=box, person=person)]
        if not queries:
            raise InputError("there is no picture to search for")
        scope = ranking.Scope(_listed(source), after, before)

        def survey(manifest: Manifest, store: Store) -> float:
            self._refuse_empty(store)
            scope.resolve(store.sources())  # a bad scope fails before the model loads
            return usual_height(store, manifest.scale)

        height = self.folder.read(survey)
        embedded = [embed_query(q, self.model, height) for q in queries]
        vector = np.mean([one.vector for one in embedded], axis=0)
        crops = sum(one.from_crop for one in embedded)

        def rank(manifest: Manifest, store: Store) -> SearchResult:
            self._check_model(self.model, manifest)
            return ranking.search(
                store, vector, top_k, scope, manifest.calibration, crops > 0, exact
            )

        result = self.folder.read(rank)
        result.queries = [one.picture for one in embedded]
        if crops:
            result.notes.append("The query was taken as a tight crop; its whole scene does better.")
        return result

    def frame(self, sighting: Sighting) -> np.ndarray:
        """Return the whole frame of a sighting, in BGR, from its source."""
        if (state := sighting.origin.state()) != "present":
            raise InputError(f"{sighting.source}: {state}, so only its thumbnail is left")
        if sighting.time is None:
            return read_image(sighting.source)
        return Video(sighting.source, sighting.origin.stream_fps).at(sighting.time)

    def calibrate(
        self,
        dataset: str,
        data_root: str | Path,
        rate: float,
        progress: bool = False,
        **options: Any,
    ) -> Calibration:
        """Store the threshold that a search for an absent person passes with the chance ``rate``.

        The people are those of the dataset's test split; ``options`` go to its reader.
        """
        problems = Problems()
        split = find_format(dataset).read(data_root, "test", problems, **options)
        problems.check_images(split.scenes)
        problems.raise_errors()
        calibration.check_support(rate, len(split.people))
        with self.folder.writing() as (manifest, store):
            self._refuse_empty(store)
            found = calibration.calibrate(store, self.model, split, rate, progress)
            replace(manifest, calibration=found).write(self.folder.path)
        return found

    def info(self) -> dict[str, Any]:
        """Return what the index holds, as plain data."""

        def describe(manifest: Manifest, store: Store) -> dict[str, Any]:
            known, count = store.sources().values(), store.count()
            kept = sorted((s for s in known if not s.forgotten), key=lambda source: source.path)
            facts = "fps", "duration", "frames", "skipped", "detections", "problem"
            threshold = manifest.calibration
            return {
                "format_version": FORMAT_VERSION,
                "model": manifest.model,
                "embed_dims": manifest.embed_dims,
                "scale": manifest.scale,
                "detections": count,
                "calibration": threshold and asdict(threshold) | {"holds": threshold.covers(count)},
                "forgotten": len(known) - len(kept),
                "sources": [
                    {"path": s.path, "state": s.state(), "recorded": iso_date(s.recorded)}
                    | {"finished": s.resume_at is None}
                    | {name: getattr(s, name) for name in facts}
                    for s in kept
                ],
            }

        return self.folder.read(describe)

    def plan_forgetting(
        self, sources: Paths = (), before: Moment | None = None
    ) -> forgetting.Removal:
        """Return what ``forget`` would remove: sources, or all recorded before a date."""
        patterns = _listed(sources)
        return self.folder.read(lambda _, store: forgetting.plan(store, patterns, before))

    def forget(self, removal: forgetting.Removal) -> None:
        """Remove what was planned from the index's files, for good. The footage is not touched."""
        forgetting.forget(self.folder, removal)

    def _refuse_empty(self, store: Store) -> None:
        if not store.count():
            raise InputError(
                f"{self.folder.path}: the index holds nobody; add footage with seas index"
            )

    def _check_model(self, model: Embedder, manifest: Manifest) -> None:
        if model.identity != manifest.model:
            raise InputError(
                f"{model.name}: not the model or scale that built {self.folder.path}, "
                "so their vectors cannot be compared; use the index's own, or start a new index"
            )


def _listed(paths: Paths) -> list[str | Path]:
    return [paths] if isinstance(paths, str | Path) else list(paths)
