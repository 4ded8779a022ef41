"""CUHK-SYSU (Xiao et al., CVPR 2017), from its original files."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from seas_mm.boxes import corners, sides
from seas_mm.datasets.cuhk_protocol_file import read_protocol_file
from seas_mm.datasets.matlab import laid_out_as_published, read_variable, text
from seas_mm.datasets.problems import Problems
from seas_mm.datasets.structures import UNKNOWN, ListedGalleries, Query, Scene, Split
from seas_mm.errors import InputError

MIN_BOX = (10, 20)
_SIZES = {
    f"g{size}": (f"train_test/TestG{size}.mat", f"TestG{size}")
    for size in (100, 50, 500, 1000, 2000, 4000)
}
_SUBSETS = {
    "occlusion": ("subset/Occlusion.mat", "Occlusion1"),
    "low_resolution": ("subset/Resolution.mat", "Test_Size"),
}


def is_cuhk_sysu(folder: Path) -> bool:
    return (folder / "annotation" / "Images.mat").is_file()


def read_cuhk_sysu(
    root: Path, split: str, problems: Problems, protocols: Sequence[str] | None = None
) -> Split:
    """Read a split. ``protocols`` defaults to all whose files are present."""
    scenes = _read_scenes(root)
    pool_file = root / "annotation" / "pool.mat"
    with laid_out_as_published(pool_file):
        pool = dict.fromkeys(text(cell) for cell in read_variable(pool_file, "pool").ravel())
    if unknown := [name for name in pool if name not in scenes]:
        raise InputError(f"{pool_file}: lists {unknown[0]}, which Images.mat does not")
    if split == "train":
        _label_training_people(root / "annotation/test/train_test/Train.mat", scenes, problems)
        return Split([scene for name, scene in scenes.items() if name not in pool])
    test = Split([scenes[name] for name in pool], context=(10, 3))
    _add_protocols(test, root / "annotation" / "test", protocols)
    return test


def _read_scenes(root: Path) -> dict[str, Scene]:
    path = root / "annotation" / "Images.mat"
    scenes = {}
    with laid_out_as_published(path):
        for image in read_variable(path, "Img").ravel():
            name = text(image["imname"])
            cells = image["box"].ravel()["idlocate"] if image["box"].size else []
            boxes = np.array([corners(cell) for cell in cells]).reshape(-1, 4)
            boxes = boxes[(sides(boxes) >= MIN_BOX).all(1)]
            path_of_image = root / "Image" / "SSM" / name
            scenes[name] = Scene(name, path_of_image, boxes, np.full(len(boxes), UNKNOWN))
    return scenes


def _label(scene: Scene, box: np.ndarray, identity: int) -> bool:
    matches = np.flatnonzero((scene.boxes == box).all(1))
    scene.identities[matches[:1]] = identity
    return bool(len(matches))


def _label_training_people(path: Path, scenes: dict[str, Scene], problems: Problems) -> None:
    unmatched = 0
    with laid_out_as_published(path):
        for identity, cell in enumerate(read_variable(path, "Train").ravel()):
            for place in cell.ravel()[0]["scene"].ravel():
                scene = scenes[text(place["imname"])]
                unmatched += not _label(scene, corners(place["idlocate"])[0], identity)
    if unmatched:
        problems.notes.append(f"{path}: {unmatched} labels match no box of usable size")


def _add_protocols(test: Split, folder: Path, wanted: Sequence[str] | None) -> None:
    files = _SIZES | _SUBSETS
    present = [name for name, (file, _) in files.items() if (folder / file).is_file()]
    # The full gallery takes its targets from the smallest list.
    base = next((name for name in ("g50", "g100") if name in present), "g50")
    if wanted is None:
        wanted = [*present, "full"] if base in present else present or ["g100"]
    if unknown := set(wanted) - {*files, "full"}:
        raise InputError(f"no protocol {min(unknown)!r}; choose from {', '.join(files)}, full")
    needed = {base if name == "full" else name for name in wanted}
    people: dict[str, int] = {}
    read: dict[str, ListedGalleries] = {}
    for name, (file, variable) in files.items():
        if name in needed:
            shares_queries = name in _SIZES and bool(read)
            read[name] = _read_list(test, folder / file, variable, shares_queries, people)
    for name in wanted:
        test.protocols[name] = replace(read[base], with_rest=True) if name == "full" else read[name]


def _read_list(
    test: Split, path: Path, variable: str, shares_queries: bool, people: dict[str, int]
) -> ListedGalleries:
    file = read_protocol_file(path, variable)
    numbers = {scene.name: index for index, scene in enumerate(test.scenes)}
    if unknown := [name for name in file["names"] if name not in numbers]:
        raise InputError(f"{path}: lists {unknown[0]}, which is not a test image in pool.mat")
    scene_of = np.array([numbers[name] for name in file["names"]], np.int32)
    queries = [
        Query(int(scene), box, people.setdefault(person, len(people)))
        for scene, box, person in zip(
            scene_of[file["query_images"]], file["query_boxes"], file["query_people"], strict=True
        )
    ]
    start = 0 if shares_queries else len(test.queries)
    if not shares_queries:
        test.queries += queries
    elif [(q.scene, *q.box) for q in queries] != [(q.scene, *q.box) for q in test.queries]:
        raise InputError(f"{path}: its queries differ from those of the other gallery sizes")
    listed, (rows, columns) = scene_of[file["listed"]], file["target_places"].T
    for query in queries:
        _label(test.scenes[query.scene], query.box, query.identity)
    for row, scene, box in zip(rows, listed[rows, columns], file["target_boxes"], strict=True):
        _label(test.scenes[scene], box, queries[row].identity)
    own = range(start, start + len(queries))
    return ListedGalleries(
        own, test.queries, len(test.scenes), listed, rows, columns, file["target_boxes"]
    )
