"""Compare sampling 1080p30 video once a second with decoding all of its frames."""

import argparse
import tempfile
import time
import zlib
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import av
import cv2
import numpy as np

from benchmarks.measure import machine, timed
from seas_mm.footage.sampling import sample
from seas_mm.footage.video import Video

FPS, SIZE, BIT_RATE = 30, (1920, 1080), 4_000_000
CASES = {  # the codec, the frames from one key frame to the next, and B-frames in a row
    "H.264, a key frame every second": ("libx264", 30, 0),
    "H.264, every 25 frames, B-frames": ("libx264", 25, 3),
    "H.265, every second": ("libx265", 30, 0),
    "H.264, every 2 s": ("libx264", 60, 0),
    "H.264, every 4 s, B-frames": ("libx264", 120, 3),
}


def pictures(footage: Path | None) -> Iterator[np.ndarray]:
    """Yield real footage, enlarged, or else a wall that pans; both with a sensor's noise."""
    stream = np.random.default_rng(0)
    grain = stream.integers(0, 6, (SIZE[1] + 256, SIZE[0], 3), np.uint8)
    if footage:
        video = Video(footage)
        scenes = (video.pixels(frame) for _, frame in video.frames())
    else:
        wall = stream.integers(0, 255, (135, 270, 3), np.uint8)
        wall = cv2.resize(wall, (2400, 1080), interpolation=cv2.INTER_CUBIC)
        scenes = (wall[:, left : left + SIZE[0]] for left in range(0, 480, 3))
    for scene in scenes:
        yield cv2.add(cv2.resize(scene, SIZE), grain[stream.integers(256) :][: SIZE[1]])


def write(path: Path, footage: Path | None, seconds: int, case: tuple[str, int, int]) -> None:
    """Encode one key frame and the frames that depend on it, and repeat them."""
    codec, group, b_frames = case
    options = {"g": str(group), "bf": str(b_frames), "preset": "veryfast", "sc_threshold": "0"}
    options |= {"x265-params": "log-level=0:scenecut=0"} if codec == "libx265" else {}
    with av.open(str(path), "w") as container:
        stream: Any = container.add_stream(codec, FPS, options, width=SIZE[0], height=SIZE[1])
        stream.bit_rate = BIT_RATE
        packets: list[Any] = []
        for number, pixels in zip(range(group), pictures(footage), strict=False):
            frame = av.VideoFrame.from_ndarray(pixels, "bgr24")
            frame.pts = number
            packets += stream.encode(frame)
        packets += stream.encode()
        for offset in range(0, seconds * FPS, group):
            for packet in packets:
                copy = av.Packet(bytes(packet))
                copy.stream, copy.time_base, copy.duration = stream, packet.time_base, 1
                copy.pts, copy.dts = packet.pts + offset, packet.dts + offset
                copy.is_keyframe = packet.is_keyframe
                container.mux(copy)


class Unskimmed(Video):
    """Decodes every frame, and keeps those at the given times."""

    times: set[float]

    def samples(self, *_: object) -> Iterator[tuple[float, av.VideoFrame]]:
        return (shown for shown in self.frames() if shown[0] in self.times)


def sampled(video: Video, keyframes: bool = False) -> dict[float, int]:
    frames = sample(video, 1, 0, False, keyframes)
    return {frame.time or 0: zlib.crc32(frame.pixels[::16].tobytes()) for frame in frames}


def costs(work: Callable[[], object]) -> np.ndarray:
    """Return the seconds of all cores together, and those on the clock."""
    before = time.process_time()
    seconds, _ = timed(work)
    return np.array([time.process_time() - before, seconds])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--footage", type=Path, help="a video to encode (default: generated)")
    parser.add_argument("--seconds", type=int, default=20)
    parser.add_argument("--keep", type=Path, metavar="DIR", help="keep the videos, and use them")
    args = parser.parse_args()
    print(f"{machine()}. CPU minutes for an hour, and the gain in CPU time and on the clock.")
    print("| video | every frame | samples | --keyframes | same pixels |\n|---|---|---|---|---|")
    with tempfile.TemporaryDirectory() as folder:
        for number, (name, case) in enumerate(CASES.items()):
            if not (path := Path(args.keep or folder, f"{number}.mp4")).exists():
                write(path, args.footage, args.seconds, case)
            video, whole = Video(path), Unskimmed(path)
            found, expected = sampled(video), {}
            whole.times, per_hour = set(found), 60 / (video.duration or args.seconds)
            slow = costs(lambda: expected.update(sampled(whole)))  # noqa: B023
            cells = [f"{slow[0] * per_hour:.1f}"]
            for keyframes in (False, True):
                fast = costs(partial(sampled, video, keyframes))
                cells.append("{:.1f}: {:.1f}x, {:.1f}x".format(fast[0] * per_hour, *slow / fast))
            same = "yes" if found == expected else "NO"
            print(f"| {name}", *cells, f"{same} |", sep=" | ", flush=True)


if __name__ == "__main__":
    main()
