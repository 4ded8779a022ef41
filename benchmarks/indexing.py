"""Compare indexing with the bare model, and its memory over ten times the footage."""

import argparse
import statistics
import tempfile
from pathlib import Path

import av

from benchmarks.measure import in_new_process, machine, peak_gb, timed
from seas_mm.api import PersonIndex
from seas_mm.footage.sampling import sample
from seas_mm.footage.video import Video
from seas_mm.inference.inferencer import PersonSearchInferencer


def rates(checkpoint: Path, video: Path, folder: Path) -> str:
    frames = [frame.pixels for frame in sample(Video(video), 1, 0, False)]
    model = PersonSearchInferencer(checkpoint)
    model(frames[:5])
    pairs = []
    for turn in range(5):
        index = PersonIndex(folder / f"rate{turn}", checkpoint)
        index.add([])  # loads the model
        bare, _ = timed(lambda: model(frames))
        whole, _ = timed(lambda index=index: index.add(video, skip_unchanged=False))  # type: ignore[misc]
        pairs.append((len(frames) / bare, len(frames) / whole, bare / whole))
    bare, whole, ratio = map(statistics.median, zip(*pairs, strict=True))
    return f"bare model {bare:.2f} frames/s, indexing {whole:.2f} frames/s: {100 * ratio:.0f}%"


def memory(checkpoint: Path, video: Path, folder: Path, times: int) -> str:
    with av.open(str(folder / f"{times}.mkv"), "w") as longer:
        with av.open(str(video)) as original:
            stream = longer.add_stream_from_template(original.streams.video[0])
        length = Video(video).duration or 0
        for turn in range(times):
            with av.open(str(video)) as original:
                for packet in original.demux(video=0):
                    if packet.dts is not None and packet.pts is not None:
                        shift = round(turn * length / packet.time_base)
                        packet.dts, packet.pts = packet.dts + shift, packet.pts + shift
                        packet.stream = stream
                        longer.mux(packet)
    report = PersonIndex(folder / f"memory{times}", checkpoint).add(folder / f"{times}.mkv")
    return f"{report.frames} frames, {report.detections} detections: peak {peak_gb():.2f} GB"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("checkpoint", type=Path)
    parser.add_argument("video", type=Path)
    args = parser.parse_args()
    print(machine())
    with tempfile.TemporaryDirectory() as folder:
        print(in_new_process(rates, args.checkpoint, args.video, Path(folder)), flush=True)
        for times in (1, 10):
            print(in_new_process(memory, args.checkpoint, args.video, Path(folder), times))


if __name__ == "__main__":
    main()
