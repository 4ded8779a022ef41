"""COCO JSON with an identity for each box, as CVAT, FiftyOne and Roboflow lay it out."""

import json
import re
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from seas_mm.boxes import corners
from seas_mm.datasets.classes import Category, listed
from seas_mm.datasets.coco_file import CocoFile, Record, field_name, fields, named
from seas_mm.datasets.footage import Footage, Rules
from seas_mm.datasets.layout import flag_unread, is_hidden, part_folders
from seas_mm.datasets.problems import Problems
from seas_mm.datasets.structures import Scene, Split
from seas_mm.datasets.text_table import read_bytes
from seas_mm.datasets.tracks import Frame, Joins, moves_smoothly
from seas_mm.datasets.videos import by_names, by_pattern, cut_by_roboflow, in_order, number_frames
from seas_mm.errors import InputError

PERSON_KEYS = ("person_id", "identity", "pid")
TRACK_KEYS = ("track_id", "instance_id", "index")
MODEL_LABELLED = "model_labelled"
_OTHER_TASKS = re.compile(r"^(person_keypoints|captions|labels|image_info|panoptic|stuff)_")


def is_coco(folder: Path) -> bool:
    return bool(_json_files(folder))


def _json_files(root: Path) -> list[Path]:
    return sorted(
        path
        for folder in (root, *part_folders(root))
        for pattern in ("*.[jJ][sS][oO][nN]", "[aA]nnotations/*.[jJ][sS][oO][nN]")
        for path in folder.glob(pattern)
        if not is_hidden(path.name)
    )


def read_coco(
    root: Path,
    split: str,
    problems: Problems,
    identity_key: str | None = None,
    category: Category = None,
    unlabelled: Category = None,
    video_pattern: str | None = None,
    video_starts: Category = None,
    fps: float = 25.0,
    **rules: Any,
) -> Split:
    """Read a split. The options overrule what the files suggest; docs/datasets.md has them."""
    paths = _json_files(root)
    flag_unread(root, paths, problems)
    files = list(_open(root, paths, category, problems))
    footage, joins = Footage(listed(unlabelled)), Joins(video_starts)
    # A field that a tool offers but nobody has filled in gives way to the next.
    filled = {
        key
        for key in PERSON_KEYS + TRACK_KEYS
        if any(footage.label(box.get(key)) for file in files for box in file.boxes())
    }
    seen: dict[Path, Path] = {}
    for file in files:
        with problems.caught(), named(file.path):
            key = _identity_key(file, identity_key, filled, problems)
            source = file.path.relative_to(root)
            # Each export may start again at frame_000000.
            alone = len(files) == [path.parent for path in paths].count(file.path.parent) == 1
            prefix = "" if alone else f"{source.with_suffix('').as_posix()}/"
            for scene, size in _Scenes(file, key, footage).read(source, video_pattern, joins, fps):
                if scene.path.exists() and seen.setdefault(scene.path, file.path) != file.path:
                    raise InputError(f"{file.path}: {scene.name} is also in {seen[scene.path]}")
                scene.name = prefix + scene.name
                footage.add(file.part, scene, size)
    if problems.errors and not footage.parts:
        return Split([])
    joins.check_all_found(root)
    return Rules(**rules).apply(footage, root, split, problems)


def _open(
    root: Path, paths: list[Path], category: Category, problems: Problems
) -> Iterator[CocoFile]:
    for path in paths:
        main = path.with_name(_OTHER_TASKS.sub("instances_", path.name))
        if main != path and main in paths:
            problems.notes.append(f"{path}: left out, as {main.name} has the boxes")
            continue
        with problems.caught(), named(path):
            content = json.loads(read_bytes(path))
            content = fields(content) if isinstance(content, dict) else {}
            if len(paths) > 1 and not (content.get("images") and "annotations" in content):
                problems.notes.append(f"{path}: lists no annotated images, left out")
                continue
            if isinstance(info := content.get("info"), dict) and info.get(MODEL_LABELLED):
                note = "model-labelled, so a score on it only measures agreement with that model"
                problems.notes.append(f"{path}: {note}")
            yield CocoFile(root, path, content, category, problems)


def _identity_key(file: CocoFile, wanted: str | None, filled: set[str], problems: Problems) -> str:
    present = {key for box in file.boxes() for key, value in box.items() if value is not None}
    if wanted:
        if present and field_name(wanted) not in present:
            raise InputError(f"{file.path}: no annotation has the identity_key {wanted!r}")
        return field_name(wanted)
    key = next((key for key in PERSON_KEYS + TRACK_KEYS if key in present & filled), "")
    if not key:
        problems.notes.append(
            f"{file.path}: no annotation has any of {', '.join(PERSON_KEYS + TRACK_KEYS)}, so "
            "everybody is unlabelled; identity_key names another field, and FiftyOne exports "
            'its index only with extra_attrs=["index"]'
        )
    return key


class _Scenes:
    """Turns a file's images into scenes, with ``key`` as the field of identities."""

    def __init__(self, file: CocoFile, key: str, footage: Footage) -> None:
        self.file, self.key, self.footage = file, key, footage
        self.images = {self._frame(image): image for image in file.images}
        self.counts_tracks = any(self._is_local(box) for box in file.boxes())

    def read(
        self, source: Path, pattern: str | None, joins: Joins, fps: float
    ) -> Iterator[tuple[Scene, tuple[int, int] | None]]:
        """Yield each camera's scenes in order of time, with their sizes."""
        for video, frames in sorted(self._videos(pattern).items()):
            # Roboflow deals the frames of one video out to all its splits.
            name = video if cut_by_roboflow(frames[0]) else f"{source}:{video}"
            known = pattern is not None or self.images[frames[0]].get("video_id") is not None
            runs = joins.cut(name, frames, self.counts_tracks, known, self.file.path)
            for camera, run in runs.items():
                is_video = moves_smoothly(run)
                for position, frame in enumerate(run):
                    scene = self._scene(frame, camera)
                    if frame.seconds is not None and is_video:
                        scene.time = frame.seconds - (run[0].seconds or 0)
                    elif is_video:
                        scene.time = (position if frame.number is None else frame.number) / fps
                    yield scene, frame.size

    def _videos(self, pattern: str | None) -> dict[str, list[Frame]]:
        stated, unstated = defaultdict(list), []
        for frame, image in self.images.items():
            if image.get("video_id") is None or pattern is not None:
                unstated.append(frame)
            else:
                stated[str(image["video_id"])].append(frame)
        if pattern is not None:
            stated.update(by_pattern(unstated, pattern, self.file.path))
            unstated = []
        for frames in stated.values():
            number_frames(frames)
        videos = by_names(unstated, self.counts_tracks, self.file.path) | stated
        for frame, image in self.images.items():
            numbers = [image[k] for k in ("frame_id", "frame_index") if image.get(k) is not None]
            if numbers:
                frame.number, frame.seconds = int(numbers[0]), None
        return {name: in_order(frames) for name, frames in videos.items()}

    def _frame(self, image: Record) -> Frame:
        size = int(float(image.get("width") or 0)), int(float(image.get("height") or 0))
        frame = Frame(image["file_name"], size if all(size) else None)
        for box in self.file.people[image["id"]]:
            if not box["ignore"] and (label := self.footage.label(box.get(self.key))):
                frame.tracks.setdefault(label, corners(box["bbox"])[0])
        return frame

    def _is_local(self, box: Record) -> bool:
        """Trackers count afresh in each video, whereas a name holds everywhere."""
        return self.key in TRACK_KEYS and (self.footage.label(box.get(self.key)) or "").isdecimal()

    def _scene(self, frame: Frame, camera: str) -> Scene:
        people = sorted(self.file.people[self.images[frame]["id"]], key=lambda box: box["bbox"])
        identities = [
            self.footage.identity(box.get(self.key), camera if self._is_local(box) else None)
            for box in people
        ]
        return Scene(
            str(frame.name),
            self.file.folder / frame.name,
            corners([box["bbox"] for box in people]),
            np.array(identities),
            np.array([box["ignore"] for box in people]),
            camera,
        )
