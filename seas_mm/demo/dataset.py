"""A synthetic multi-camera dataset in PRW's layout, and a video of its test people."""

from itertools import cycle
from pathlib import Path

import av
import numpy as np
from PIL import Image
from scipy.io import savemat

from seas_mm.demo.people import SIZE, Camera, Person, standing

TRAIN_PEOPLE, TEST_PEOPLE = range(1, 121), range(121, 151)
VIDEO_FPS = 10
WALK_SECONDS = 4
_STRANGER = -2


def person(identity: int) -> Person:
    return Person.random(np.random.default_rng([0, identity]))


def camera(number: int) -> Camera:
    return Camera(np.random.default_rng([1, number]))


def write_dataset(root: Path, train_frames: int = 300, test_frames: int = 75) -> None:
    """Write frames of three cameras. No test person is in a training frame."""
    stream = np.random.default_rng(2)
    cameras = {number: camera(number) for number in (1, 2, 3)}
    for folder in ("frames", "annotations"):
        (root / folder).mkdir(parents=True, exist_ok=True)
    queries = {}
    parts = ("train", TRAIN_PEOPLE, train_frames, 1), ("test", TEST_PEOPLE, test_frames, 2)
    for split, people, frames, sequence in parts:
        names = []
        for number, place in zip(range(frames), cycle(cameras)):
            name = f"c{place}s{sequence}_{number:06}"
            rows = _annotations(people, stream)
            shown = [
                (
                    Person.random(stream) if who == _STRANGER else person(int(who)),
                    (x, y, x + w, y + h),
                )
                for who, x, y, w, h in rows
            ]
            Image.fromarray(cameras[place].shoot(shown, stream)).save(
                root / "frames" / f"{name}.jpg", quality=92
            )
            savemat(root / "annotations" / f"{name}.jpg.mat", {"box_new": rows})
            names.append(name)
            for who, *box in rows[rows[:, 0] >= TEST_PEOPLE.start]:
                queries[int(who), place] = f"{who:.0f} {' '.join(f'{x:g}' for x in box)} {name}\n"
        listing = np.array(names, object)[:, None]
        savemat(root / f"frame_{split}.mat", {f"img_index_{split}": listing})
        savemat(root / f"ID_{split}.mat", {"ID_train" if split == "train" else "ID_test2": people})
    (root / "query_info.txt").write_text("".join(line for _, line in sorted(queries.items())))


def _annotations(people: range, stream: np.random.Generator) -> np.ndarray:
    count = stream.integers(2, 5)
    rows = []
    for lane, who in enumerate(stream.choice(people, count, replace=False)):
        height, room = stream.uniform(56, 88), SIZE[0] / count
        left = lane * room + stream.uniform(0, room - 0.4 * height)
        x1, y1, x2, y2 = standing(left, stream.uniform(height + 2, SIZE[1] - 2), height)
        rows.append([_STRANGER if stream.random() < 0.1 else who, x1, y1, x2 - x1, y2 - y1])
    return np.round(rows)


def write_video(path: Path, walkers: list[int | None]) -> None:
    """Let each person in turn cross a camera for ``WALK_SECONDS``; None leaves the street empty."""
    stream, street = np.random.default_rng(3), camera(2)
    steps = WALK_SECONDS * VIDEO_FPS
    with av.open(str(path), "w") as container:
        video = container.add_stream("mpeg4", VIDEO_FPS)
        video.width, video.height, video.bit_rate = *SIZE, 2_000_000
        for who in walkers:
            for step in range(steps):
                box = standing(4 + (SIZE[0] - 40) * step / steps, 112, 72)
                pixels = street.shoot([] if who is None else [(person(who), box)], stream)
                container.mux(video.encode(av.VideoFrame.from_ndarray(pixels, "rgb24")))
        container.mux(video.encode())
