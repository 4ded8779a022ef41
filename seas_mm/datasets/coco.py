"""COCO JSON with an identity for each box, as CVAT and FiftyOne export tracks."""

import json
import math
import re
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import pairwise
from pathlib import Path, PurePosixPath
from typing import Any

import numpy as np

from seas_mm.boxes import corners, iou
from seas_mm.datasets.footage import Footage, Rules, canonical_label
from seas_mm.datasets.problems import Problems
from seas_mm.datasets.structures import Scene, Split
from seas_mm.datasets.text_table import read_bytes
from seas_mm.errors import InputError

PERSON_KEYS = ("person_id", "identity", "pid")
TRACK_KEYS = ("track_id", "instance_id", "index")
_PERSON_NAMES = ("person", "people", "pedestrian", "human")


def is_coco(folder: Path) -> bool:
    return bool(_annotation_files(folder))


def _annotation_files(root: Path) -> list[Path]:
    for pattern in ("annotations/*.[jJ][sS][oO][nN]", "*.[jJ][sS][oO][nN]"):
        if files := sorted(root.glob(pattern)):
            return files
    parts = ("train", "val", "validation", "test")
    return sorted(path for part in parts for path in root.glob(f"{part}/*.json"))


def read_coco(
    root: Path,
    split: str,
    problems: Problems,
    identity_key: str | None = None,
    category: str | None = None,
    fps: float = 25.0,
    **rules: Any,
) -> Split:
    """Read a split. ``identity_key`` and ``category`` overrule what the files suggest."""
    footage = Footage()
    files = _annotation_files(root)
    seen: dict[Path, Path] = {}
    for path in files:
        with problems.caught(), _named(f"{path}"):
            content = json.loads(read_bytes(path))
            if len(files) > 1 and "images" not in content:
                problems.notes.append(f"{path}: not a COCO file, left out")
                continue
            file = _CocoFile(root, path, _lower_keys(content), problems)
            for scene, size in file.scenes(footage, identity_key, category, fps):
                if scene.path.exists() and seen.setdefault(scene.path, path) != path:
                    raise InputError(f"{path}: {scene.name} is also in {seen[scene.path]}")
                if len(files) > 1:  # each export may start again at frame_000000
                    scene.name = f"{path.relative_to(root).with_suffix('').as_posix()}/{scene.name}"
                footage.add(file.part, scene, size)
    return Rules(**rules).apply(footage, root, split, problems)


@contextmanager
def _named(place: str) -> Iterator[None]:
    try:
        yield
    except InputError:
        raise
    except KeyError as error:
        raise InputError(f"{place}: {error} is missing") from error
    except (ValueError, TypeError, AttributeError, RecursionError) as error:
        raise InputError(f"{place}: not valid COCO JSON ({error})") from error


def _lower_keys(record: dict[str, Any]) -> dict[str, Any]:
    return {key.strip().lower(): value for key, value in record.items()}


def _natural(name: str) -> list[int | str]:
    return [int(part) if part.isdecimal() else part for part in re.split(r"(\d+)", name)]


class _CocoFile:
    def __init__(self, root: Path, path: Path, content: dict[str, Any], problems: Problems) -> None:
        self.root, self.path, self.problems = root, path, problems
        words = re.findall(r"[a-z]+", path.relative_to(root).as_posix().lower())
        tested = {"test", "testing", "val", "valid", "validation"} & set(words)
        trained = {"train", "training"} & set(words)
        self.part = "test" if tested else "train" if trained else "unsplit"
        self.images = [_lower_keys(image) for image in content["images"]]
        self.categories = [_lower_keys(entry) for entry in content.get("categories") or []]
        self.boxes = [_lower_keys(box) for box in content["annotations"]]
        for box in self.boxes:
            box.update(_lower_keys(box.get("attributes") or {}))
        if not self.images:
            raise InputError(f"{path}: lists no images")
        self.folder = self._image_folder()

    def scenes(
        self, footage: Footage, identity_key: str | None, category: str | None, fps: float
    ) -> Iterator[tuple[Scene, tuple[int, int] | None]]:
        """Yield each camera's scenes in order of time, with their sizes."""
        key = self._identity_key(identity_key)
        by_image = self._people_by_image(category)
        videos = defaultdict(list)
        for image in self.images:
            name = PurePosixPath(image["file_name"].strip().replace("\\", "/"))
            # FiftyOne exports every video's frames into one folder, as NAME-000001.jpg.
            video = image.get("video_id", re.sub(r"\d+$", "", str(name.parent / name.stem)))
            videos[f"{self.path.relative_to(self.root)}:{video}"].append((name, image))
        for camera, frames in sorted(videos.items()):
            frames.sort(key=lambda pair: (_frame_number(*pair) or 0, _natural(str(pair[0]))))
            scenes = [
                self._scene(str(name), camera, by_image[str(image["id"])], key, footage)
                for name, image in frames
            ]
            is_video = _moves_smoothly(scenes)
            for position, (scene, (name, image)) in enumerate(zip(scenes, frames, strict=True)):
                number = _frame_number(name, image)
                if is_video:
                    scene.time = (position if number is None else number) / fps
                size = int(float(image.get("width") or 0)), int(float(image.get("height") or 0))
                yield scene, size if all(size) else None

    def _identity_key(self, wanted: str | None) -> str:
        used = {key for box in self.boxes for key, value in box.items() if value not in (None, "")}
        if wanted and wanted.lower() not in used:
            raise InputError(f"{self.path}: no annotation has the identity_key {wanted!r}")
        key = next((key for key in PERSON_KEYS + TRACK_KEYS if key in used), "")
        if not (wanted or key):
            self.problems.notes.append(
                f"{self.path}: no annotation has any of {', '.join(PERSON_KEYS + TRACK_KEYS)}, so "
                "everybody is unlabelled; identity_key names another field"
            )
        return (wanted or key).lower()

    def _people_by_image(self, category: str | None) -> dict[str, list[dict[str, Any]]]:
        names = {str(entry["id"]): str(entry["name"]).strip().lower() for entry in self.categories}
        wanted = (category.lower(),) if category else _PERSON_NAMES
        kinds = {number for number, name in names.items() if name in wanted}
        if not kinds and (category or len(names) > 1):
            raise InputError(
                f"{self.path}: no category is called {' or '.join(wanted)}; "
                f"set category to one of {', '.join(names.values())}"
            )
        by_image: dict[str, list[dict[str, Any]]] = {str(image["id"]): [] for image in self.images}
        if len(by_image) < len(self.images):
            raise InputError(f"{self.path}: two images have the same id")
        for position, box in enumerate(self.boxes, 1):
            place = f"{self.path}, annotation {position}"
            with self.problems.caught(), _named(place):
                if kinds and str(box["category_id"]) not in names:
                    raise InputError(f"{place}: no category has the id {box['category_id']!r}")
                if kinds and str(box["category_id"]) not in kinds:
                    continue
                if str(box["image_id"]) not in by_image:
                    raise InputError(f"{place}: no image has the id {box['image_id']!r}")
                box["bbox"] = numbers = [float(number) for number in box["bbox"]]
                if len(numbers) != 4 or not math.isfinite(sum(numbers)) or min(numbers[2:]) < 0:
                    raise InputError(f"{place}: bbox {numbers} is not x, y, width, height")
                by_image[str(box["image_id"])].append(box)
        people = [box["bbox"] for boxes in by_image.values() for box in boxes]
        if people and np.max(people) <= 1:
            raise InputError(f"{self.path}: boxes are fractions of the image; COCO's are in pixels")
        return by_image

    def _image_folder(self) -> Path:
        subset = self.path.stem.removeprefix("instances_")
        beside = self.path.parent
        options = [self.root / "images" / subset, self.root / subset, self.root / "images"]
        options += [beside / "data", beside / "images", beside, self.root / "data", self.root]
        names = [image["file_name"].strip().replace("\\", "/") for image in self.images[:50]]
        return next((f for f in options if any((f / name).exists() for name in names)), self.root)

    def _scene(
        self, name: str, camera: str, people: list[dict[str, Any]], key: str, footage: Footage
    ) -> Scene:
        people = sorted(people, key=lambda box: box["bbox"])
        identities = []
        for box in people:
            # Trackers count afresh in each video, whereas a name holds everywhere.
            local = key in TRACK_KEYS and (canonical_label(box.get(key)) or "").isdecimal()
            identities.append(footage.identity(box.get(key), camera if local else None))
        flags = [[box.get(flag) for flag in ("iscrowd", "ignore")] for box in people]
        ignored = [
            any(str(flag).lower() in ("1", "1.0", "true") for flag in pair) for pair in flags
        ]
        boxes = corners([box["bbox"] for box in people])
        return Scene(
            name, self.folder / name, boxes, np.array(identities), np.array(ignored), camera
        )


def _frame_number(name: PurePosixPath, image: dict[str, Any]) -> int | None:
    for key in ("frame_id", "frame_index"):
        if image.get(key) is not None:
            return int(image[key])
    digits = re.findall(r"\d+", name.stem)
    return int(digits[-1]) if digits else None


def _moves_smoothly(scenes: list[Scene]) -> bool:
    """Tell a video from stills: most people overlap their own box in the next image."""
    overlaps = [
        float(iou(a.boxes[a.identities == person][0], b.boxes[b.identities == person][0]))
        for a, b in pairwise(scenes)
        for person in a.people & b.people
    ]
    return bool(overlaps) and float(np.median(overlaps)) > 0.3
