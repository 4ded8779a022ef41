"""From footage to a checkpoint: pick frames, label them, and train."""

import sys
from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from tqdm import tqdm

from seas_mm.adapt import training
from seas_mm.adapt.folder import WorkFolder
from seas_mm.adapt.identities import identities_of
from seas_mm.adapt.labels import write_labels
from seas_mm.adapt.reels import Reel, rate_for, reels_of
from seas_mm.adapt.watching import Watcher
from seas_mm.errors import InputError
from seas_mm.footage.files import find_footage
from seas_mm.footage.video import parse_aspect
from seas_mm.inference.embedder import (
    Embedder,
    ModelConfig,
    ModelSource,
    NamedModel,
    default_model,
    is_loaded,
    load_embedder,
)
from seas_mm.ingest.scaling import are_many_tiny, at_best_scale, spread_frames
from seas_mm.limits import (
    CPU_FRAMES,
    GPU_FRAMES,
    MIN_FRAMES,
    MODELS,
    check_adapting,
    check_model_choice,
)

MIN_PEOPLE, _SIGHTS = 10, 3
_STUDENT_SCALE = 1024, 576  # for a teacher that has none
_ADVICE = "give videos, or numbered frames of videos, in which more people pass"


@dataclass
class Adapted:
    """What a model was trained on.

    Attributes:
        labels: the folder with the frames and their model-labelled COCO file.
        seen: how many frames the teacher looked at. ``frames`` of them show somebody.
        problems: a line for each file that could not be read, or not whole.
    """

    checkpoint: Path
    labels: Path
    seen: int
    frames: int
    boxes: int
    people: int
    problems: list[str]


def adapt_model(
    paths: str | Path | Iterable[str | Path],
    out: str | Path,
    *,
    frames: int | None = None,
    epochs: int | None = None,
    config: str | Path | None = None,
    teacher: str | Path | Embedder | None = None,
    model: str | None = None,
    exclude: Sequence[str] = (),
    stream_fps: float | None = None,
    aspect: str | float | None = None,
    progress: bool = False,
) -> Adapted:
    """Train a model on unlabelled footage, and write it to ``out``. The same call resumes.

    Args:
        frames: the most that the teacher looks at.
        config: the model to train. The default is the small one, or on a GPU the paper's.
        teacher: a checkpoint or a two-step config that labels the frames, in place of the default.
        model: or the name of a public teacher: ``openvino``, the default, or ``detr``.
        stream_fps: the rate of bare streams, and the one at which pictures are numbered.
    """
    check_adapting(frames, epochs)
    check_model_choice(None, None, model)
    if teacher and model:
        raise InputError("give a teacher or a model's name, not both")
    teacher = teacher or model
    given = [paths] if isinstance(paths, str | Path) else list(paths)
    folder = WorkFolder(Path(out).expanduser().resolve())
    # When a run is repeated, a shell's * also names what it wrote.
    footage = {Path(path).expanduser().resolve() for path in given} - {folder.out, folder.path}
    if not footage:
        raise InputError(f"{out}: no footage is named to train it on")
    asked = {
        "paths": sorted(map(str, footage)),
        "frames": frames,
        "epochs": epochs,
        "config": config and str(config),
        "teacher": teacher and str(teacher if isinstance(teacher, str | Path) else teacher.name),
        "exclude": [exclude] if isinstance(exclude, str) else list(exclude),
        "stream_fps": stream_fps,
        "aspect": None if aspect is None else parse_aspect(aspect),
    }
    folder.check(asked)
    run = _Run(folder, asked, progress)
    if not folder.state():
        run.look_for_footage()
    with folder.taken():
        if not folder.labels.exists():
            run.label(_source_of(teacher))
        if not folder.out.exists():
            folder.deliver(training.train(folder, progress).publish)
        folder.tidy()
    state = folder.state()
    return Adapted(folder.out, folder.path, **state["counts"], problems=state["problems"])


class _Run:
    """The footage is listed once, so that files which a recorder adds do not upset a resume."""

    def __init__(self, folder: WorkFolder, asked: dict[str, Any], progress: bool) -> None:
        self._folder, self._asked, self._progress = folder, asked, progress
        state, on_gpu = folder.state(), training.has_gpu()
        self._budget = (
            state.get("budget") or asked["frames"] or (GPU_FRAMES if on_gpu else CPU_FRAMES)
        )
        self._reels = [Reel(**reel) for reel in state.get("reels", ())]
        self._problems: list[str] = state.get("problems", [])
        name = asked["config"] or (training.LARGE if on_gpu else training.SMALL)
        self._student = training.student(name, asked["epochs"])

    def look_for_footage(self) -> None:
        asked = self._asked
        files = find_footage(asked["paths"], self._complain, asked["exclude"]).files
        self._reels = reels_of(files, asked["stream_fps"], asked["aspect"], self._complain)
        if not self._reels:
            raise InputError(f"{asked['paths'][0]}: holds no pictures or videos that can be read")
        fps = rate_for(self._reels, self._budget)
        if (count := sum(reel.samples(fps) for reel in self._reels)) < MIN_FRAMES:
            raise InputError(
                f"{asked['paths'][0]}: too short to show enough people, with {count} frames to "
                f"look at where training needs {MIN_FRAMES}; {_ADVICE}"
            )

    def label(self, source: ModelSource | None) -> None:
        folder = self._folder
        training.fetch_first_weights(self._student)
        teacher = self._teacher(source)
        scale = [side * folder.state()["zoom"] for side in _STUDENT_SCALE]
        watcher = Watcher(teacher, folder.images, folder.found, self._complain, scale)
        found, seen = watcher.watch(self._reels, self._budget, self._progress)
        identities = identities_of(found, folder.images)
        sights = np.bincount(identities[identities >= 0])
        known, frames = int((sights >= _SIGHTS).sum()), len(found.frames())
        if known < MIN_PEOPLE or frames < MIN_FRAMES:
            folder.delete()
            more = ", or raise --frames" * (seen >= self._budget)
            raise InputError(
                f"{self._asked['paths'][0]}: too few people to train on: {known} are seen "
                f"{_SIGHTS} times or more, in {frames} of {seen} frames, and training needs "
                f"{MIN_PEOPLE} in {MIN_FRAMES} frames; {_ADVICE}{more}"
            )
        counts = {"seen": seen, "frames": frames, "boxes": len(identities), "people": len(sights)}
        folder.note(counts=counts, problems=self._problems)
        training.write_config(self._student, folder, folder.state()["zoom"])
        write_labels(found, identities, folder.images, folder.labels)

    def _teacher(self, source: ModelSource | None) -> Embedder:
        """Load the teacher at the scale that the footage needs, which a first run finds out."""
        asked, state = self._asked, self._folder.state()
        if source is None:  # a resumed run keeps the one that it began with
            source = NamedModel(state.get("default_teacher", "detr")) if state else default_model()
        load = partial(load_embedder, source, None, None)
        if state:
            return load(state["scale"])
        own = model = load(None)
        zoom = 1.0
        if not is_loaded(source):
            files = [Path(file) for reel in self._reels for file in reel.files]
            trials = list(spread_frames(files, asked["stream_fps"], asked["aspect"]))
            model = at_best_scale(own, trials, load, self._progress)
            if model.scale and own.scale:
                zoom = model.scale[0] / own.scale[0]
            elif are_many_tiny(model, trials, _STUDENT_SCALE):
                zoom = 2.0
        self._folder.note(
            asked=asked,
            budget=self._budget,
            reels=list(map(asdict, self._reels)),
            scale=model.scale,
            zoom=zoom,
            default_teacher=source.name if isinstance(source, NamedModel) else None,
        )
        return model

    def _complain(self, problem: str) -> None:
        if problem not in self._problems:
            self._problems.append(problem)
            if self._progress:
                tqdm.write(f"skipped: {problem}", sys.stderr)


def _source_of(teacher: str | Path | Embedder | None) -> ModelSource | None:
    if teacher in MODELS:
        return NamedModel(str(teacher))
    if isinstance(teacher, str | Path) and Path(teacher).suffix == ".py":
        return ModelConfig(teacher)
    return teacher or None
