"""Compare fetching a late frame of a 1080p video by seeking and by reading through."""

import argparse
import re
import tempfile
import zlib
from collections.abc import Callable
from fractions import Fraction
from pathlib import Path
from typing import Any

import av
import cv2
import numpy as np

from benchmarks.measure import in_new_process, machine, timed
from seas_mm.footage.packets import open_packets
from seas_mm.footage.video import Video

FPS, GROUP = 30, 60  # a recorder's usual key frame every two seconds
BIT_RATE = 4_000_000


def write_group(path: Path) -> None:
    """Encode one key frame and the frames that depend on it."""
    noise = np.random.default_rng(0).integers(0, 255, (135, 270, 3), np.uint8)
    wall = cv2.resize(noise, (2160, 1080), interpolation=cv2.INTER_CUBIC)
    with av.open(str(path), "w") as container:
        options = {"g": str(GROUP), "bf": "0", "preset": "veryfast", "sc_threshold": "0"}
        stream = container.add_stream("libx264", FPS, options, width=1920, height=1080)
        stream.bit_rate = BIT_RATE
        for number in range(GROUP):
            pixels = np.ascontiguousarray(wall[:, 3 * number : 3 * number + 1920], np.uint8)
            container.mux(stream.encode(av.VideoFrame.from_ndarray(pixels, "bgr24")))
        container.mux(stream.encode())


def repeat(group: Path, path: Path, seconds: int) -> None:
    with av.open(str(group)) as old, av.open(str(path), "w") as new:
        payloads = [bytes(packet) for packet in old.demux() if packet.size]
        stream = new.add_stream_from_template(old.streams.video[0])
        stream.time_base = Fraction(1, FPS)
        for number in range(seconds * FPS):
            packet = av.Packet(payloads[number % GROUP])
            packet.stream, packet.time_base = stream, Fraction(1, FPS)
            packet.pts, packet.dts, packet.duration = number, number, 1
            packet.is_keyframe = number % GROUP == 0
            new.mux(packet)


def read_through(path: Path, time: float) -> np.ndarray:
    """Pass every packet, but decode only the last group, which is all that the frame needs."""
    with open_packets(path) as packets:
        frames = (f for p in packets.from_key_frame(time) for f in packets.stream.decode(p))
        packets.stream.thread_type = "AUTO"
        shown = packets.timeline.shown(frames, 0)
        return Video(path).pixels(next(frame for at, frame in shown if at > time - 0.5 / FPS))


def seek(path: Path, time: float) -> np.ndarray:
    return Video(path).at(time)


def costs(work: Callable[[Path, float], np.ndarray], path: Path, time: float) -> list[Any]:
    """Return the seconds, megabytes and checksum of a first call, and of a second. Linux only."""

    def megabytes() -> float:
        return int(re.findall(r"rchar: (\d+)", Path("/proc/self/io").read_text())[0]) / 1e6

    results = []
    for _ in range(2):
        before = megabytes()
        seconds, pixels = timed(lambda: work(path, time))
        results.append((seconds, megabytes() - before, zlib.crc32(pixels.tobytes())))
    return results


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--minutes", type=int, nargs="+", default=[3, 30])
    parser.add_argument("--containers", nargs="+", default=["mp4", "mkv", "avi", "ts"])
    args = parser.parse_args()
    print(machine())
    print(
        "| file | reading through | seeking | seeking again | same frame |\n|---|---|---|---|---|"
    )
    with tempfile.TemporaryDirectory() as folder:
        write_group(group := Path(folder, "group.ts"))
        for suffix in args.containers:
            for minutes in args.minutes:
                repeat(group, path := Path(folder, f"video.{suffix}"), 60 * minutes)
                time = 60 * minutes - 0.2  # late in its group, which costs the most
                rows = in_new_process(costs, read_through, path, time)[:1]
                rows += in_new_process(costs, seek, path, time)
                cells = [f"{seconds:.2f} s, {megabytes:.0f} MB" for seconds, megabytes, _ in rows]
                same = "yes" if len({checksum for *_, checksum in rows}) == 1 else "NO"
                print(f"| {minutes} min {suffix}", *cells, f"{same} |", sep=" | ", flush=True)
                path.unlink()


if __name__ == "__main__":
    main()
