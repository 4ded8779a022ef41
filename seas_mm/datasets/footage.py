"""Users' own labelled footage, with the split and the queries that it may lack."""

import random
from collections import defaultdict
from collections.abc import Hashable
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np

from seas_mm.boxes import clip, sides
from seas_mm.datasets.problems import Problems
from seas_mm.datasets.query_file import QUERY_FILE, read_queries
from seas_mm.datasets.structures import (
    UNKNOWN,
    Appearances,
    CameraGalleries,
    Query,
    Scene,
    Split,
    camera_protocols,
)
from seas_mm.datasets.text_table import Row
from seas_mm.errors import InputError


def canonical_label(label: object) -> str | None:
    """Spell an identity one way, so that 7, 7.0 and " 7" agree. None means nobody known."""
    text = "" if label is None else str(label).strip()
    whole, _, fraction = text.partition(".")
    if whole.lstrip("+-").isdecimal() and not fraction.strip("0"):
        return str(int(whole)) if int(whole) >= 0 else None
    return None if text.casefold() in ("", "nan", "none", "null", "unknown") else text


@dataclass
class Footage:
    """What a reader found: each scene lies in ``train``, ``test`` or ``unsplit``."""

    parts: dict[str, list[Scene]] = field(default_factory=lambda: defaultdict(list))
    sizes: dict[str, tuple[int, int]] = field(default_factory=dict)
    identities: dict[Hashable, int] = field(default_factory=dict)

    def identity(self, label: object, camera: str | None) -> int:
        """Number a label that is local to ``camera``, or that holds everywhere if that is None."""
        name = canonical_label(label)
        if name is None:
            return UNKNOWN
        return self.identities.setdefault((camera, name), len(self.identities))

    def add(self, part: str, scene: Scene, size: tuple[int, int] | None) -> None:
        """Keep a scene, with its boxes cut to the frame."""
        if size:
            self.sizes[scene.name] = size
            scene.boxes = clip(scene.boxes, size)
        keep = sides(scene.boxes).min(1) >= 1
        scene.boxes, scene.identities = scene.boxes[keep], scene.identities[keep]
        scene.ignored = scene.ignored[keep]
        self.parts[part].append(scene)


@dataclass
class Rules:
    """How to split footage and derive its queries; docs/datasets.md explains them."""

    test_fraction: float = 0.5
    min_gap: float = 1.0
    queries_per_person: int = 3
    seed: int = 0

    def apply(self, footage: Footage, root: Path, split: str, problems: Problems) -> Split:
        """Return the ``train`` or the ``test`` split."""
        train, test = footage.parts["train"], footage.parts["test"]
        if train and test:
            train = train + footage.parts["unsplit"]
            if shared := Split(train).people & Split(test).people:
                problems.notes.append(f"{root}: {len(shared)} people are in both given splits")
        elif test and not footage.parts["unsplit"]:
            if split == "train":
                raise InputError(f"{root}: holds a test split only")
        else:
            given = self._given_queries(footage, root, problems, train + footage.parts["unsplit"])
            train, test = self._split(train + footage.parts["unsplit"], test, given)
        if split == "train":
            return Split(train)
        queries = self._given_queries(footage, root, problems, test) or self._derive_queries(test)
        if not queries:
            problems.notes.append(f"{root}: no test person is seen twice, so there is no query")
        return Split(test, queries, camera_protocols(test, queries, self.min_gap))

    def _split(
        self, scenes: list[Scene], test: list[Scene], given: list[Query]
    ) -> tuple[list[Scene], list[Scene]]:
        if not 0 <= self.test_fraction <= 1:
            raise InputError(f"test_fraction is {self.test_fraction}; it must lie from 0 to 1")
        by_camera = defaultdict(list)
        for scene in scenes:
            by_camera[scene.camera].append(scene)
        asked = {scenes[query.scene].name for query in given}
        train: list[Scene] = []
        later: list[Scene] = []
        for frames in by_camera.values():
            cut = len(frames) if test else round(len(frames) * (1 - self.test_fraction))
            for position, scene in enumerate(frames):
                (later if position >= cut or scene.name in asked else train).append(scene)
        test = test + later
        # Someone seen on both sides of the cut may count on one side only.
        sought = {query.identity for query in given}
        both = sorted((Split(train).people & Split(test).people) - sought)
        random.Random(self.seed).shuffle(both)
        trained = set(both if given else both[: len(both) // 2])
        tested = list(Split(test).people - trained)
        return (
            [replace(s, ignored=s.ignored | np.isin(s.identities, tested)) for s in train],
            [_as_strangers(scene, list(trained)) for scene in test],
        )

    def _given_queries(
        self, footage: Footage, root: Path, problems: Problems, scenes: list[Scene]
    ) -> list[Query]:
        def identity_of(row: Row, scene: Scene) -> int:
            for camera in (scene.camera, None):
                if (key := (camera, canonical_label(row.fields[0]))) in footage.identities:
                    return footage.identities[key]
            raise InputError(f"{row.place}: no box has the identity {row.fields[0]!r}")

        if not (root / QUERY_FILE).exists():
            return []
        return read_queries(
            root / QUERY_FILE, scenes, problems, identity_of, lambda s: footage.sizes.get(s.name)
        )

    def _derive_queries(self, scenes: list[Scene]) -> list[Query]:
        known = Appearances(scenes)
        stream = random.Random(self.seed)
        queries = []
        for identity, (places, boxes) in sorted(known.seen.items()):
            options = [Query(int(s), box, identity) for s, box in zip(places, boxes, strict=True)]
            stream.shuffle(options)
            galleries = CameraGalleries(known, options, min_gap=self.min_gap)
            chosen: list[Query] = []
            for position, option in enumerate(options):
                if len(chosen) == self.queries_per_person:
                    break
                gallery = galleries.gallery(position)
                if gallery.target_count and all(gallery.scenes[other.scene] for other in chosen):
                    chosen.append(option)
            queries += sorted(chosen, key=lambda query: query.scene)
        return queries


def _as_strangers(scene: Scene, people: list[int]) -> Scene:
    known = np.isin(scene.identities, people)
    return replace(scene, identities=np.where(known, UNKNOWN, scene.identities))
