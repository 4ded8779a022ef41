"""Score a checkpoint on the footage that recipes are chosen on, which holds no test frame.

PRW's training frames are cut by time. ``--write`` saves the earlier part as COCO, to train on.
"""

import argparse
import json
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np

from seas_mm.boxes import area, clip, corners, sides
from seas_mm.datasets.formats import find_format
from seas_mm.datasets.problems import Problems
from seas_mm.datasets.structures import Query, Scene, Split, camera_protocols
from seas_mm.evaluation.predictions import Predictions
from seas_mm.evaluation.scoring import evaluate
from seas_mm.footage.video import Video
from seas_mm.images import read_image
from seas_mm.inference.inferencer import PersonSearchInferencer

Frames = list[tuple[np.ndarray, Scene]]
CUT, HELD_OUT = 1129, 160  # the second that divides camera 6's training frames; frames after it
PETS_STEP, PETS_ZOOM = 15, 2.8


def prw_parts(root: Path) -> tuple[list[Scene], list[Scene]]:
    """Return the earlier frames, in which the later ones' people are ignored, and the later."""
    scenes = find_format("prw").read(root, "train", Problems()).scenes
    later = [scene for scene in scenes if scene.time >= CUT]
    hidden = list(Split(later).people)
    earlier = [replace(s, ignored=np.isin(s.identities, hidden)) for s in scenes if s.time < CUT]
    return earlier, later


def pets(folder: Path) -> Frames:
    table, video, frames = (
        np.loadtxt(folder / "gt.txt", delimiter=","),
        Video(folder / "vtest.avi"),
        [],
    )
    for number, (_, frame) in enumerate(video.frames()):
        if number % PETS_STEP == 0:
            rows = table[table[:, 0] == number + 1]
            boxes = clip(corners(rows[:, 2:6]) - 1, (frame.width, frame.height))
            scene = Scene(str(number), folder, boxes, rows[:, 1], rows[:, 6] == 0)
            frames.append((video.pixels(frame), scene))
    return frames


def zoomed(pixels: np.ndarray, scene: Scene, zoom: float, shift: float) -> tuple[np.ndarray, Scene]:
    """Enlarge a window round the tallest person, who is ``shift`` of its width off centre."""
    full = np.array(pixels.shape[1::-1])
    size, tallest = (full / zoom).astype(int), scene.boxes[sides(scene.boxes)[:, 1].argmax()]
    start = (tallest[:2] + tallest[2:] - size) / 2 + [shift * size[0], 0]
    left, top = start.clip(0, full - size).astype(int)
    boxes = clip(scene.boxes - [left, top] * 2, tuple(size))
    kept = (visible := area(boxes) / area(scene.boxes)) > 0.02
    picture = cv2.resize(pixels[top : top + size[1], left : left + size[0]], tuple(full))
    people = boxes[kept] * full[0] / size[0], scene.identities[kept], (visible < 0.6)[kept]
    return picture, Scene(scene.name, scene.path, *people)


def tuning_sets(prw: Path, pets_folder: Path) -> dict[str, Frames]:
    later = [(read_image(scene.path), scene) for scene in prw_parts(prw)[1]]
    uniform, near, far = np.random.default_rng(0).uniform, [], pets(pets_folder)
    for pixels, scene in later[HELD_OUT::2]:
        zoom = np.clip(uniform(380, 560) / sides(scene.boxes)[:, 1].max(), 1, 3.2)
        near.append(zoomed(pixels, scene, zoom, uniform(-0.2, 0.2)))
    closer = [zoomed(*frame, PETS_ZOOM, uniform(-0.2, 0.2)) for frame in far]
    return {"held out": later[:HELD_OUT], "near": near, "PETS": far, "PETS, near": closer}


def predicted(model: PersonSearchInferencer, frames: Frames) -> Predictions:
    found = [model(pixels)[0].pred_instances for pixels, _ in frames]
    asked = [model.embed(pixels, scene.boxes[_is_asked(scene)]) for pixels, scene in frames]
    boxes, scores, vectors = (
        np.concatenate([one[key] for one in found]) for key in ("bboxes", "scores", "embeddings")
    )
    images = np.repeat(np.arange(len(found)), list(map(len, found)))
    return Predictions(images, boxes, scores, vectors, np.concatenate(asked))


def figures(predictions: Predictions, scenes: list[Scene]) -> str:
    """Every labelled person of every frame is a query."""
    queries = [
        Query(number, scene.boxes[row], int(scene.identities[row]))
        for number, scene in enumerate(scenes)
        for row in np.flatnonzero(_is_asked(scene))
    ]
    found = evaluate(predictions, Split(scenes, queries, camera_protocols(scenes, queries))).figures
    search, detection = found["all"] or {}, found["detection"] or {}
    return f"{100 * search['mAP']:.1f} / {100 * detection['AP']:.1f}"


def _is_asked(scene: Scene) -> np.ndarray:
    return ~scene.ignored & (scene.identities >= 0)


def write_coco(scenes: Iterable[Scene], folder: Path) -> None:
    images, people = [], []
    for number, scene in enumerate(scenes):
        images.append({"id": number, "file_name": str(scene.path.resolve())})
        for box, who, ignored in zip(scene.boxes, scene.identities, scene.ignored, strict=True):
            labels = {"person_id": int(who), "iscrowd": int(ignored)}
            people.append({"image_id": number, "bbox": [*box[:2], *sides(box)], **labels})
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "labels.json").write_text(json.dumps({"images": images, "annotations": people}))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("checkpoints", nargs="*", type=Path)
    parser.add_argument("--data-root", type=Path, required=True, help="camera 6 of PRW")
    parser.add_argument("--pets", type=Path, help="a folder with vtest.avi and gt.txt")
    parser.add_argument("--write", type=Path, metavar="DIR")
    args = parser.parse_args()
    if args.write:
        write_coco(prw_parts(args.data_root)[0], args.write)
    sets = tuning_sets(args.data_root, args.pets) if args.checkpoints else {}
    for checkpoint in args.checkpoints:
        model = PersonSearchInferencer(checkpoint)
        for name, frames in sets.items():
            scored = figures(predicted(model, frames), [scene for _, scene in frames])
            print(f"{checkpoint}, {name}: mAP / detection AP {scored}", flush=True)


if __name__ == "__main__":
    main()
