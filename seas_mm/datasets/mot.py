"""MOTChallenge folders, with MOT15's columns or those of MOT16 and later."""

import configparser
import re
from collections import defaultdict
from pathlib import Path
from typing import Any

import numpy as np

from seas_mm.boxes import corners
from seas_mm.datasets.footage import Footage, Rules
from seas_mm.datasets.problems import Problems
from seas_mm.datasets.structures import Scene, Split
from seas_mm.datasets.text_table import Row, read_bytes, read_rows
from seas_mm.errors import InputError
from seas_mm.images import upright_size

MAX_FRAMES = 10_000_000
PEDESTRIAN = 1
# On a vehicle, static, distractor, reflection, crowd: neither to be found nor background.
_LIKE_PEOPLE = (2, 7, 8, 12, 13)
_PARTS = {"train": "train", "val": "test", "test": "test"}


def is_mot(folder: Path) -> bool:
    return bool(_sequences(folder))


def _sequences(root: Path) -> list[Path]:
    if (root / "gt" / "gt.txt").is_file():
        return [root]
    patterns = ["*/gt/gt.txt", *(f"{part}/*/gt/gt.txt" for part in _PARTS)]
    return sorted(path.parents[1] for pattern in patterns for path in root.glob(pattern))


def read_mot(
    root: Path,
    split: str,
    problems: Problems,
    min_visibility: float = 0.25,
    fps: float = 25.0,
    **rules: Any,
) -> Split:
    """Read a split. ``fps`` stands in where no ``seqinfo.ini`` gives the frame rate."""
    footage = Footage()
    cameras = set()
    for folder in _sequences(root):
        # MOT17 holds each video three times, once for each public detector.
        place = folder.relative_to(root).as_posix()
        camera = re.sub(r"-(DPM|FRCNN|SDP)$", "", place)
        if camera in cameras:
            problems.notes.append(f"{folder}: a copy of {camera}, left out")
            continue
        cameras.add(camera)
        with problems.caught():
            sequence = _Sequence(root, folder, fps)
            sequence.read(footage, problems, min_visibility)
    for folder in sorted(root.glob("*/img1")):
        if not (folder.parent / "gt" / "gt.txt").is_file():
            problems.notes.append(f"{folder.parent}: has no gt/gt.txt, left out")
    return Rules(**rules).apply(footage, root, split, problems)


class _Sequence:
    def __init__(self, root: Path, folder: Path, fps: float) -> None:
        self.root, self.folder = root, folder
        self.camera = folder.relative_to(root).as_posix()
        path = folder / "seqinfo.ini"
        parser = configparser.ConfigParser(interpolation=None)
        try:
            if path.exists():
                parser.read_string(read_bytes(path).decode("utf-8-sig"))
            info = {k: v for name in parser.sections() for k, v in parser[name].items()}
            self.fps = float(info.get("framerate", fps))
            self.length = int(info.get("seqlength", 0))
            size = int(info.get("imwidth", 0)), int(info.get("imheight", 0))
        except (configparser.Error, ValueError) as error:
            raise InputError(f"{path}: {' '.join(str(error).split())}") from error
        if not self.fps > 0 or self.length > MAX_FRAMES:
            raise InputError(f"{path}: needs frameRate over 0 and seqLength up to {MAX_FRAMES:,}")
        self.images = folder / info.get("imdir", "img1")
        self.extension = info.get("imext", ".jpg")
        files = sorted(self.images.glob("[0-9]*.*"))
        self.files = {int(file.stem): file for file in files if file.stem.isdecimal()}
        self.size = size if all(size) else upright_size(files[0]) if self.files else None

    def read(self, footage: Footage, problems: Problems, min_visibility: float) -> None:
        path = self.folder / "gt" / "gt.txt"
        rows = list(read_rows(path, ("frame", "id", "x", "y", "w", "h")))
        if not rows:
            raise InputError(f"{path}: holds no boxes")
        has_classes = _has_classes(rows)
        limit = self.length or max(self.files, default=MAX_FRAMES)
        people: dict[int, dict[tuple, bool]] = defaultdict(dict)
        for row in rows:
            with problems.caught():
                frame, box = row.integer(0), tuple(row.number(column) for column in range(2, 6))
                if not 1 <= frame <= limit:
                    raise InputError(f"{row.place}: frame {frame} is not among frames 1 to {limit}")
                if min(box[2:]) < 0:
                    raise InputError(f"{row.place}: the box has a negative width or height")
                kind = abs(row.integer(7)) if has_classes else PEDESTRIAN
                ignored = kind != PEDESTRIAN or (len(row.fields) > 6 and row.number(6) == 0)
                ignored |= (
                    has_classes and len(row.fields) > 8 and 0 <= row.number(8) < min_visibility
                )
                if kind == PEDESTRIAN or kind in _LIKE_PEOPLE:
                    people[frame][row.fields[1], box] = ignored
        for frame in range(1, (self.length or max(self.files or people, default=0)) + 1):
            self._add(footage, frame, people[frame])

    def _add(self, footage: Footage, frame: int, people: dict[tuple, bool]) -> None:
        path = self.files.get(frame, self.images / f"{frame:06}{self.extension}")
        # Sorted, so that the order of the file's rows decides nothing.
        rows = sorted(people, key=lambda row: row[1])
        scene = Scene(
            name=path.relative_to(self.root).as_posix(),
            path=path,
            boxes=corners([box for _, box in rows]),
            identities=np.array([footage.identity(label, self.camera) for label, _ in rows]),
            ignored=np.array([people[row] for row in rows]),
            camera=self.camera,
            time=(frame - 1) / self.fps,
        )
        footage.add(_PARTS.get(self.camera.rpartition("/")[0], "unsplit"), scene, self.size)


def _has_classes(rows: list[Row]) -> bool:
    """Tell MOT16's class and visibility from MOT15's world coordinates."""
    width = len(rows[0].fields)
    if width < 10:
        return width > 7
    return all(
        row.number(7).is_integer() and 1 <= row.number(7) <= 13 and 0 <= row.number(8) <= 1
        for row in rows
    )
