"""The Python API of the search commands."""

from collections.abc import Callable, Generator, Iterable, Sequence
from contextlib import AbstractContextManager, closing, nullcontext
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from seas_mm.cluster.crew import Crew
from seas_mm.cluster.options import RayOptions
from seas_mm.datasets.formats import find_format
from seas_mm.datasets.problems import Problems
from seas_mm.errors import InputError
from seas_mm.footage.describing import Stated
from seas_mm.footage.moments import Moment
from seas_mm.footage.video import parse_aspect
from seas_mm.handover.clips import Clip, Cutter
from seas_mm.handover.playback import Playback
from seas_mm.handover.report import write_report
from seas_mm.images import ImageLike
from seas_mm.index import forgetting, rebuilding
from seas_mm.index.fitting import refit_before_calibrating
from seas_mm.index.folder import IndexFolder
from seas_mm.index.indexing import Run
from seas_mm.index.manifest import Calibration
from seas_mm.index.own_model import OwnModel
from seas_mm.index.planning import Settings
from seas_mm.index.report import IndexReport
from seas_mm.index.snapshot import Snapshot
from seas_mm.index.summary import summary
from seas_mm.index.watching import Watcher, check_interval
from seas_mm.inference.embedder import Embedder, model_source
from seas_mm.limits import MARGIN, check_count, check_margin, check_question, check_rate
from seas_mm.paths import check_output_folder
from seas_mm.search import browsing, calibration
from seas_mm.search.answering import answer, marked_stays
from seas_mm.search.cases import Cases
from seas_mm.search.query import Query, as_queries, embed_queries
from seas_mm.search.results import Question, SearchResult, Sighting
from seas_mm.search.scope import Scope
from seas_mm.search.stays import stays_named

Paths = str | Path | Iterable[str | Path]
Texts = str | Iterable[str]
Sightings = str | Sighting | Iterable[str | Sighting]


class Result(SearchResult):
    def __init__(self, found: SearchResult, playback: Playback) -> None:
        super().__init__(**vars(found))
        self._playback = playback

    def write_html(
        self, path: str | Path, clips: bool = False, title: str = "Person search"
    ) -> None:
        """Write a report that holds its own pictures. ``clips`` go into a folder beside it."""
        write_report(self, self._playback, Path(path), clips, title)


class PersonIndex:
    """The people in some footage, kept in a folder with a copy of the model that found them.

    Args:
        checkpoint, config, model: the model of a new index: a file, a two-step config, or the name
            ``openvino``, the default, or ``detr``. Another model than the index's is refused.
        device, precision, scale: as for ``PersonSearchInferencer``. The scale is part of the model.
            Without one, a new index doubles the model's own, if any, where its first footage gains.
    """

    def __init__(
        self,
        folder: str | Path,
        checkpoint: str | Path | Embedder | None = None,
        device: str | None = None,
        precision: str | None = None,
        scale: Sequence[int] | None = None,
        config: str | Path | None = None,
        model: str | None = None,
    ) -> None:
        self.folder = IndexFolder(folder)
        source = model_source(checkpoint, config, model)
        self._model = OwnModel(self.folder, source, device, precision, scale)
        self._playback = Playback(self.folder)
        if self.folder.exists():
            self.folder.open(self._model.vet)

    @property
    def model(self) -> Embedder:
        """The index's model, loaded at first use."""
        if self.folder.exists():
            self._model.loaded()  # which may complete the manifest
            return self._model.fitting(self.folder.manifest())
        return self._model.loaded()

    def add(
        self,
        paths: Paths,
        fps: float = 1.0,
        stream_fps: float | None = None,
        skip_unchanged: bool = True,
        include_forgotten: bool = False,
        progress: bool = False,
        *,
        camera: str | None = None,
        start: Moment | None = None,
        timezone: str | None = None,
        aspect: str | float | None = None,
        exclude: Texts = (),
        keep: float | None = None,
        keyframes: bool = False,
        ray: bool | RayOptions = False,
    ) -> IndexReport:
        """Index what is new among images, videos and folders. Check the report's ``problems``.

        ``keep`` then forgets all of the index that was both recorded and indexed more days ago.
        ``keyframes`` samples new videos only at their key frames, however rare those are.
        ``ray`` has Ray's workers read the files: on this machine, or as its options say.
        """
        stated, upkeep = Stated.parse(camera, start, timezone), self._upkeep(keep)
        settings = Settings(
            fps, stream_fps, _shape(aspect), skip_unchanged, include_forgotten, stated, keyframes
        )
        run = Run(_listed(paths), _texts(exclude), settings, progress)
        model, crew = self._hands(ray)
        with crew() as hired:
            self._add(run, model, hired)
        upkeep(run.report)
        return run.report

    def watch(
        self,
        paths: Paths,
        fps: float = 1.0,
        stream_fps: float | None = None,
        skip_unchanged: bool = True,
        progress: bool = False,
        *,
        camera: str | None = None,
        timezone: str | None = None,
        aspect: str | float | None = None,
        exclude: Texts = (),
        keep: float | None = None,
        interval: float = 10.0,
        keyframes: bool = False,
        ray: bool | RayOptions = False,
    ) -> Generator[IndexReport, None, None]:
        """Add what is new every ``interval`` seconds, for as long as the reports are taken.

        With ``ray``, the workers stay until the iterator is closed or dropped.
        """
        check_interval(interval)
        stated, upkeep = Stated.parse(camera, None, timezone), self._upkeep(keep)
        settings = Settings(
            fps, stream_fps, _shape(aspect), skip_unchanged, False, stated, keyframes
        )
        sought = _listed(paths), _texts(exclude), settings, progress
        model, crew = self._hands(ray)

        def passes() -> Generator[IndexReport, None, None]:
            with crew() as hired:
                add = partial(self._add, model=model, crew=hired)
                watcher = Watcher(lambda: Run(*sought, is_watching=True), add, upkeep)
                yield from watcher.passes(interval)

        return passes()

    def search(
        self,
        query: ImageLike | Query | Sequence[ImageLike | Query] | None = None,
        box: Sequence[float] | None = None,
        person: int | None = None,
        top_k: int = 10,
        source: Paths = (),
        after: Moment | None = None,
        before: Moment | None = None,
        exact: bool = False,
        plain_cosine: bool = False,
        *,
        like: Sightings = (),
        unlike: Sightings = (),
        camera: Texts = (),
        order: str = "similarity",
    ) -> Result:
        """Find the person of some pictures, or of the sightings ``like``, and not those ``unlike``.

        ``plain_cosine`` leaves out the metric that the index has fitted to its footage.

        Raises ``SeveralPeopleError`` where a picture needs a ``box`` or a ``person``.
        """
        queries = as_queries(query, box, person)
        question = Question((), _ids(like), _ids(unlike), top_k, order, exact, plain_cosine)
        check_question(top_k, order, [*question.like, *question.unlike])
        if not (queries or question.like):
            raise InputError("there is nobody to search for; give a picture, or --like ID")
        limits = _listed(source), after, before, _texts(camera)
        scope = Scope(snapshot := self._occupied(), *limits)
        if not queries:
            return self.answer(scope, question)
        marked_stays(question, snapshot)  # bad ids, too, fail before a model loads
        question.pictures = embed_queries(queries, lambda: self.model, snapshot)
        if self.folder.snapshot() is not snapshot:  # somebody may have been forgotten
            scope = Scope(self._occupied(), *limits)
        result = self.answer(scope, question)
        if self.model.needs_scene and any(picture.from_crop for picture in question.pictures):
            result.notes.append("The query was taken as a tight crop; its whole scene does better.")
        return result

    def answer(self, scope: Scope, question: Question) -> Result:
        """The second half of ``search``, for a caller who holds on to embedded pictures."""
        with self.folder.recogniser() as recogniser:
            return Result(answer(scope, question, recogniser.state), self._playback)

    def browse(
        self,
        camera: Texts = (),
        after: Moment | None = None,
        before: Moment | None = None,
        source: Paths = (),
        limit: int = 100,
        newest_first: bool = False,
    ) -> Result:
        """List who was seen, in the order of time. The result says if there are ``more``."""
        check_count("the limit", limit)
        scope = Scope(self._snapshot(), _listed(source), after, before, _texts(camera))
        with self.folder.recogniser() as recogniser:
            found = browsing.browse(scope, limit, newest_first, recogniser.state)
        return Result(found, self._playback)

    def frame(self, sighting: Sighting) -> np.ndarray:
        """Return the whole frame of a sighting, in BGR, from its source."""
        return self._playback.frame(sighting.origin.id, sighting.time)

    def clip(
        self, sightings: Sightings, out: str | Path, margin: float = MARGIN, box: bool = False
    ) -> list[Clip]:
        """Write an MP4 of each sighting into a folder. Check each clip's ``problems``.

        ``margin`` is the seconds before and after it, and ``box`` draws one round the person.
        """
        check_margin(margin)
        check_output_folder(folder := Path(out).expanduser())
        stays = stays_named(snapshot := self._snapshot(), _ids(sightings))
        return [Cutter(self._playback, snapshot, stay, box).save(folder, margin) for stay in stays]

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
        check_rate(rate)
        self._occupied()
        problems = Problems()
        split = find_format(dataset).read(data_root, "test", problems, **options)
        problems.check_images(split.scenes)
        problems.raise_errors()
        calibration.check_support(rate, len(split.people))
        model = self.model
        with self.folder.writing() as committer:
            snapshot = refit_before_calibrating(committer)
            found = calibration.calibrate(snapshot, model, split, rate, progress)
            committer.manifest = replace(committer.manifest, calibration=found)
            committer.commit()
        return found

    def info(self) -> dict[str, Any]:
        """Return what the index holds, as plain data."""
        self.folder.open(self._model.vet)
        return summary(self.folder)

    def plan_forgetting(
        self, sources: Paths = (), before: Moment | None = None
    ) -> forgetting.Removal:
        """Return what ``forget`` would remove: sources, or all recorded before a date."""
        self.folder.open(self._model.vet)
        # Asked again after a kill, it may find nothing left to name.
        self.folder.tidy()
        Cases(self.folder).prune()
        with self.folder.ledger() as ledger:
            return forgetting.plan(self.folder.snapshot(), ledger, _listed(sources), before)

    def forget(self, removal: forgetting.Removal) -> None:
        """Remove what was planned from the index and its saved searches, for good.

        The footage is not touched.
        """
        with self.folder.writing() as committer:
            before = self.folder.snapshot()
            forgetting.forget(committer, removal)
            Cases(self.folder).prune(before)
        self.folder.snapshot()  # lets go of the deleted files

    def has_model(
        self,
        checkpoint: str | Path | Embedder | None = None,
        config: str | Path | None = None,
        scale: Sequence[int] | None = None,
        model: str | None = None,
    ) -> bool:
        """Tell whether the index was built with this model."""
        manifest = self._snapshot().manifest
        return self._other_model(checkpoint, config, model, scale).could_have_built(manifest)

    def plan_rebuilding(self) -> rebuilding.Rebuild:
        """Return what ``rebuild`` could not carry over to another model."""
        self.folder.open(self._model.vet)
        marked = [case.name or "(no name)" for case in Cases(self.folder).all() if case.marks]
        return rebuilding.plan(self.folder, marked)

    def rebuild(
        self,
        plan: rebuilding.Rebuild,
        checkpoint: str | Path | Embedder | None = None,
        config: str | Path | None = None,
        scale: Sequence[int] | None = None,
        progress: bool = False,
        ray: bool | RayOptions = False,
        model: str | None = None,
    ) -> IndexReport:
        """Read the index's footage again with another model, and lose what was planned.

        The old index answers until the new one is whole. After a kill, the same call goes on.
        """
        new = self._other_model(checkpoint, config, model, scale)
        with self.folder.rebuilding() as place:
            if (old := self.folder.snapshot()).state.commit != plan.commit:
                raise InputError(f"{self.folder.path}: has changed meanwhile; rebuild it again")
            draft = IndexFolder(place)
            if not (draft.is_whole() and new.could_have_built(draft.manifest())):
                self.folder.drop_draft()
            filled = PersonIndex(place, checkpoint, new.device, new.precision, scale, config, model)
            report = filled._refill(self.folder, old, plan, progress, ray)
        self._model = new
        Cases(self.folder).prune()
        return report

    def _other_model(
        self, checkpoint: Any, config: Any, model: str | None, scale: Sequence[int] | None
    ) -> OwnModel:
        if (source := model_source(checkpoint, config, model)) is None:
            raise InputError("name the model: a checkpoint, a config or model=")
        return OwnModel(self.folder, source, self._model.device, self._model.precision, scale)

    def _refill(
        self,
        before: IndexFolder,
        old: Snapshot,
        plan: rebuilding.Rebuild,
        progress: bool,
        ray: bool | RayOptions,
    ) -> IndexReport:
        """Make this index, a draft, hold the sources of another."""
        (run := Run([], (), Settings(), progress)).take(list(plan.files.values()), True)
        own, crew = self._hands(ray)
        if not self.folder.exists():
            own.create_index()
        own.loaded()
        with crew() as hired, self.folder.writing() as committer, before.ledger() as ledger:
            model = own.ready_for(run, committer)
            if not committer.manifest.rebuilds:
                rebuilding.carry_over(committer, old, ledger)
            for files, skip_unchanged in rebuilding.readings(old, plan):
                run.take(files, skip_unchanged)
                run.add_to(committer, model, hired)
            rebuilding.finish(committer, old, plan)
        return run.report

    def _hands(
        self, ray: bool | RayOptions
    ) -> tuple[OwnModel, Callable[[], AbstractContextManager[Crew | None]]]:
        """Return the model to index with, and what starts and ends the workers, if any."""
        if not ray:
            return self._model, nullcontext
        if not isinstance(options := RayOptions() if ray is True else ray, RayOptions):
            raise InputError(f"ray is True, False or a RayOptions, unlike {ray!r}")
        own = self._model
        options.check_usable(device := own.device and str(own.device))
        if own.is_openvino():  # its workers want every core, and none of Ray's GPUs
            return own, lambda: closing(Crew(options, "cpu", own.precision))
        return own.for_driver(), lambda: closing(Crew(options, device, own.precision))

    def _add(self, run: Run, model: OwnModel, crew: Crew | None) -> None:
        is_new = not self.folder.exists()
        if is_new and model.source is None and not run.files:  # no download for nothing
            return
        check_output_folder(self.folder.path)
        if crew:
            crew.wait_for_ray()  # a wrong address shows before a model is loaded
        if is_new:
            model.create_index()
        model.loaded()
        with self.folder.writing() as committer:
            run.add_to(committer, model.ready_for(run, committer), crew)

    def _upkeep(self, days: float | None) -> Callable[[IndexReport], None]:
        def expire(report: IndexReport) -> None:
            if days is not None and self.folder.exists():
                self.forget(removal := forgetting.plan_expiry(self._snapshot(), days))
                report.expired = removal

        if days is not None:
            forgetting.check_days(days)
        return expire

    def _snapshot(self) -> Snapshot:
        self.folder.open(self._model.vet)
        return self.folder.snapshot()

    def _occupied(self) -> Snapshot:
        if not (snapshot := self._snapshot()).count:
            raise InputError(
                f"{self.folder.path}: the index holds nobody; add footage with seas index"
            )
        return snapshot


def _listed(paths: Paths) -> list[str | Path]:
    return [paths] if isinstance(paths, str | Path) else list(paths)


def _texts(texts: Texts | None) -> list[str]:
    return [] if texts is None else list(map(str, _listed(texts)))


def _ids(sightings: Sightings) -> list[str]:
    given = [sightings] if isinstance(sightings, str | Sighting) else sightings
    return [one.id if isinstance(one, Sighting) else one for one in given]


def _shape(aspect: str | float | None) -> float | None:
    return None if aspect is None else parse_aspect(aspect)
