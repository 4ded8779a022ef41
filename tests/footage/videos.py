"""Videos for the tests."""

import zlib
from fractions import Fraction
from pathlib import Path

import av
import cv2
import numpy as np

SAMPLES = Path(__file__).parent / "samples"  # generated; none shows a person


def write_video(path, frames, fps=5, times=None, codec="libx264", options=None, prepare=None):
    with av.open(str(path), "w", options=options or {}) as container:
        stream = container.add_stream(codec, fps, options={"g": "10"})
        stream.height, stream.width = frames[0].shape[:2]
        stream.pix_fmt = "yuvj420p" if codec == "mjpeg" else "yuv420p"
        stream.bit_rate = 1_000_000
        if times is not None:
            stream.codec_context.time_base = Fraction(1, 1000)
        if prepare:
            prepare(container, stream)
        for number, pixels in enumerate(frames):
            frame = av.VideoFrame.from_ndarray(pixels, "bgr24")
            frame.pts = number if times is None else round(1000 * times[number])
            container.mux(stream.encode(frame))
        container.mux(stream.encode())
    return path


def recorded_at(moment):
    return lambda container, stream: container.metadata.update(creation_time=moment)


def textured(count, shape=(96, 128)):
    """Return frames that all differ, and in which a decoder's every slip shows."""
    noise = np.random.default_rng(0).integers(0, 255, (shape[0], shape[1] + count, 3), np.uint8)
    wall = cv2.blur(noise, (3, 3))
    return [np.ascontiguousarray(wall[:, n : n + shape[1]]) for n in range(count)]


def remux(source, path, options=None, tags=None, shift=None, repeats=1, unfinished=None):
    """Copy a video, with ``shift(number)`` seconds added to each packet's time.

    A transport stream's packets fit every container.
    ``unfinished`` is called while the file is as a recorder has it before closing it.
    """
    with av.open(str(source)) as old:
        picture = old.streams.video[0]
        packets = [p for p in old.demux() if p.size]
        with av.open(str(path), "w", options={"flush_packets": "1"} | (options or {})) as new:
            new.metadata.update(tags or {})
            stream = new.add_stream_from_template(picture)
            stream.time_base = 1 / picture.average_rate
            for number, packet in enumerate(packets * repeats):
                offset = number // len(packets) * picture.duration - picture.start_time
                offset += int(shift(number) / picture.time_base) if shift else 0
                copy = av.Packet(bytes(packet))
                copy.stream, copy.time_base = stream, picture.time_base
                copy.pts, copy.dts = packet.pts + offset, packet.dts + offset
                copy.duration, copy.is_keyframe = packet.duration, packet.is_keyframe
                new.mux(copy)
            if unfinished:
                unfinished()
    return path


def packets_of(path):
    """Return each picture packet's position and size."""
    with av.open(str(path)) as container:
        return [(packet.pos, packet.size) for packet in container.demux(video=0) if packet.size]


def checksums(video, start=0.0, into=None):
    """Return each frame's time and a checksum of its pixels."""
    found = [] if into is None else into
    found.extend((time, zlib.crc32(video.pixels(frame))) for time, frame in video.frames(start))
    return found
