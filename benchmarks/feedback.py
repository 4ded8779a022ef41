"""Measure what one round of keeping and rejecting the top five does for the other results."""

import argparse
import tempfile
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np

from benchmarks.sightings import Labels
from seas_mm.api import PersonIndex
from seas_mm.boxes import iou
from seas_mm.datasets.formats import find_format
from seas_mm.datasets.problems import Problems
from seas_mm.evaluation.ranking import average_precision
from seas_mm.limits import MAX_COUNT
from seas_mm.search.query import Query, embed_query
from seas_mm.search.results import Question, Sighting
from seas_mm.search.scope import Scope
from seas_mm.search.stays import find_stays, rows_of

JUDGED, MOMENTS = 5, 6
Who = Callable[[str, float, np.ndarray], int | None]
Queries = Iterator[tuple[int, Query]]


def in_frames(index: PersonIndex, root: Path) -> tuple[Who, Queries]:
    split = find_format("prw").read(root, "test", Problems())
    scenes = {str(scene.path.resolve()): scene for scene in split.scenes}
    index.add(list(scenes))

    def who(path: str, time: float, box: np.ndarray) -> int | None:
        overlaps = iou(scenes[path].boxes, box)
        return (
            scenes[path].identities[overlaps.argmax()] if overlaps.max(initial=0) >= 0.5 else None
        )

    return who, (
        (q.identity, Query(split.scenes[q.scene].path, q.box.tolist())) for q in split.queries
    )


def in_video(index: PersonIndex, video: Path, labels: Labels) -> tuple[Who, Queries]:
    def queries() -> Queries:
        between_samples = np.isclose(labels.times % 1, 0.5, atol=0.05)
        for person in np.unique(labels.people):
            rows = np.flatnonzero((labels.people == person) & between_samples)
            for row in np.unique(
                rows[np.linspace(0, len(rows) - 1, MOMENTS + 2).astype(int)[1:-1]]
            ):
                yield person, Query(video, labels.boxes[row], at=float(labels.times[row]))

    index.add(video)
    return lambda path, time, box: labels.who(time, box.tolist()), queries()


def main_people(index: PersonIndex, who: Who) -> dict[str, int | None]:
    """Return whom most of each sighting's detections show."""
    snapshot, ids = index.folder.snapshot(), [s.id for s in index.browse(limit=MAX_COUNT).matches]
    return {
        id: Counter(
            who(leg.source.path, shard.times[row], shard.boxes[row])
            for leg in stay
            for shard, rows in rows_of(snapshot, leg)
            for row in rows
        ).most_common(1)[0][0]
        for id, stay in find_stays(snapshot, ids).items()
    }


def one_round(index: PersonIndex, question: Question, right: set[str]) -> list[float] | None:
    """Return the AP of the unjudged sightings before and after, if the person is among them."""
    scope = Scope(index.folder.snapshot())
    before = [m for m in index.answer(scope, question).matches if not (m.is_query or m.kept)]
    judged, rest = [m.id for m in before[:JUDGED]], {m.id for m in before[JUDGED:]}
    if not rest & right:
        return None
    question.like = [*question.like, *(id for id in judged if id in right)]
    question.unlike = [id for id in judged if id not in right]

    def precision(matches: list[Sighting]) -> float:
        scores, hits = zip(
            *((m.similarity, m.id in right) for m in matches if m.id in rest), strict=True
        )
        return average_precision(np.array(scores)[list(hits)], np.array(scores))

    return [precision(before), precision(index.answer(scope, question).matches)]


def report(name: str, by_person: dict[int, list[list[float]]]) -> None:
    groups, stream = [100 * np.array(own) for own in by_person.values()], np.random.default_rng(0)
    before, after = np.vstack(groups).mean(0)
    draws = stream.integers(len(groups), size=(2000, len(groups)))
    gains = [np.diff(np.vstack([groups[n] for n in draw]).mean(0)) for draw in draws]
    low, high = np.percentile(gains, [2.5, 97.5])
    print(
        f"{name}: mAP {before:.1f} to {after:.1f}, {after - before:+.1f} "
        f"({low:+.1f} to {high:+.1f}); {sum(map(len, groups))} queries of {len(groups)} people"
    )


def measure(index: PersonIndex, who: Who, queries: Queries) -> None:
    people, snapshot = main_people(index, who), index.folder.snapshot()
    found: dict[str, dict[int, list]] = defaultdict(lambda: defaultdict(list))
    asked = [
        ("from a picture", person, Question([embed_query(query, index.model, snapshot)]))
        for person, query in queries
    ]
    sought = {person for _, person, _ in asked}
    for id, person in people.items():
        if person is not None and person in sought:
            asked.append(("from a sighting", person, Question(like=[id])))
    for name, person, question in asked:
        question.top_k, question.exact = MAX_COUNT, True
        if pair := one_round(index, question, {id for id in people if people[id] == person}):
            found[name][person].append(pair)
    for name, by_person in found.items():
        report(name, by_person)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("footage", type=Path, help="a folder in PRW's layout, or a video")
    parser.add_argument("--labels", type=Path, help="the video's gt.txt")
    parser.add_argument("--video-fps", type=float, default=10)
    parser.add_argument("--checkpoint", type=Path, help="default: the openvino model")
    parser.add_argument("--index", type=Path, help="keep the index here, for another run")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        index = PersonIndex(args.index or folder, args.checkpoint)
        if args.labels:
            measure(index, *in_video(index, args.footage, Labels(args.labels, args.video_fps)))
        else:
            measure(index, *in_frames(index, args.footage))


if __name__ == "__main__":
    main()
