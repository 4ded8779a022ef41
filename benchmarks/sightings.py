"""Judge the sightings in a labelled video, or in a later part of it that a model never saw."""

import argparse
import tempfile
from collections import Counter
from pathlib import Path

import numpy as np

from benchmarks.measure import timed
from seas_mm.api import PersonIndex
from seas_mm.boxes import corners, iou
from seas_mm.datasets.text_table import read_rows
from seas_mm.footage.sampling import sample
from seas_mm.footage.video import Video


class Labels:
    """MOTChallenge rows, which count frames and pixels from 1."""

    def __init__(self, path: Path, fps: float) -> None:
        rows = read_rows(path, ("frame", "id", "x", "y", "w", "h"))
        table = np.array([[row.number(column) for column in range(6)] for row in rows])
        self.times, self.people = (table[:, 0] - 1) / fps, table[:, 1].astype(int)
        self.boxes = corners(table[:, 2:]) - 1

    def who(self, time: float, box: list[float]) -> int | None:
        overlaps = iou(self.boxes, np.array(box)) * np.isclose(self.times, time, atol=0.01)
        return self.people[overlaps.argmax()] if overlaps.max() >= 0.5 else None


def judge(index: PersonIndex, video: Video, labels: Labels, start: float) -> None:
    shards = (
        shard.rows.select(["track", "time", "box"]) for shard in index.folder.snapshot().shards
    )
    rows = [row for shard in shards for row in shard.to_pylist() if row["time"] >= start]
    shown = [(row["track"], labels.who(row["time"], row["box"])) for row in rows]
    tracks: dict[int, Counter] = {}
    for track, person in shown:
        tracks.setdefault(track, Counter())[person] += person is not None
    on_people = sum(person is not None for _, person in shown)
    pure = sum(max(people.values()) for people in tracks.values()) / on_people
    print(f"{on_people} of {len(rows)} detections lie on a labelled person at their timestamp")
    print(f"{len(tracks)} sightings; {100 * pure:.0f}% of those are of their sighting's person")
    tallies: dict[str, Counter] = {"new": Counter(), "trained on": Counter()}
    for person in np.unique(labels.people[labels.times >= start]):
        own = np.flatnonzero((labels.people == person) & (labels.times >= start))
        tally = tallies["trained on" if person in labels.people[labels.times < start] else "new"]
        theirs = [t for t, people in tracks.items() if people[person] == max(people.values()) > 0]
        # Between two samples, so that the query's own frame is not in the index.
        own = own[np.isclose(labels.times[own] % 1, 0.5, atol=0.05)]
        for row in own[[len(own) // 4, len(own) // 2, 3 * len(own) // 4]] if len(own) else ():
            result = index.search(video.at(labels.times[row]), labels.boxes[row], after=start)
            right = [labels.who(m.time or 0, m.box) == person for m in result.matches]
            wanted = right[: max(len(theirs), 1)]
            tally.update(queries=1, first=int(right[0]), listed=len(wanted), right=int(sum(wanted)))
    for kind, tally in filter(lambda item: item[1], tallies.items()):
        print(
            "{kind} people: first sighting right for {first} of {queries} queries; {right} of "
            "{listed} right among as many as the person has".format(kind=kind, **tally)
        )


def lost_to_skipping(video: Video, labels: Labels, fps: float) -> None:
    """Count labelled people in skipped frames whom the frame standing for them does not show."""
    frames = lost = skipped = 0
    for frame in sample(video, fps, 0, True):
        frames, skipped = frames + 1, skipped + frame.skipped
        shown = labels.people[np.isclose(labels.times, frame.time or 0, atol=0.01)]
        covered = (labels.times > (frame.time or 0)) & (labels.times < (frame.until or 0) + 0.01)
        lost += len(set(labels.people[covered]) - set(shown))
    print(f"at {fps:g} fps, {skipped} of {frames + skipped} frames skipped, {lost} people lost")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--checkpoint", type=Path, help="default: the openvino model")
    parser.add_argument("video", type=Path)
    parser.add_argument("labels", type=Path, help="its gt.txt")
    parser.add_argument("--video-fps", type=float, required=True)
    parser.add_argument("--start", type=float, default=0, help="where training footage ends")
    args = parser.parse_args()
    video, labels = Video(args.video), Labels(args.labels, args.video_fps)
    with tempfile.TemporaryDirectory() as folder:
        index = PersonIndex(folder, args.checkpoint)
        seconds, report = timed(lambda: index.add(args.video))
        print(f"{report.frames} frames in {seconds:.0f} s, at the scale {index.info()['scale']}")
        judge(index, video, labels, args.start)
    for fps in (1, args.video_fps):
        lost_to_skipping(video, labels, fps)


if __name__ == "__main__":
    main()
