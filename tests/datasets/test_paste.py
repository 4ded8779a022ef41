import numpy as np
import pytest
from mmengine.registry import DefaultScope

import seas_mm.plugin  # noqa: F401
from seas_mm.boxes import area, cut_out, intersection
from seas_mm.datasets.registered import PersonSearchDataset
from seas_mm.demo.dataset import person


@pytest.fixture(scope="module")
def pasted(small_data):
    steps = [dict(type="LoadImageFromFile"), dict(type="LoadAnnotations")]
    steps.append(dict(type="PastePeople", most=3, heights=(48, 120)))
    with DefaultScope.overwrite_default_scope("mmdet"):
        return PersonSearchDataset("prw", small_data, pipeline=steps)


def test_labels_stay_with_their_people_and_the_hidden_lose_them(pasted):
    np.random.seed(0)
    people, added, errors = sorted(pasted.split.people), 0, []
    for number in list(range(len(pasted))) * 3:
        scene = pasted[number]
        boxes, labels = scene["gt_bboxes"].numpy(), scene["gt_bboxes_labels"]
        assert len(boxes) == len(labels) == len(scene["gt_ignore_flags"])
        assert (boxes >= 0).all() and (boxes <= [256, 128] * 2).all()
        added += len(boxes) - len(scene["instances"])
        for place, (box, label) in enumerate(zip(boxes, labels, strict=True)):
            later = boxes[max(place + 1, len(scene["instances"])) :]
            hidden = intersection(later, box).sum() / area(box)
            assert label == -1 or hidden <= 0.4 + 1e-6
            if label >= 0 and not hidden and box.min() > 0 and (box[2:] < [256, 128]).all():
                pixels = cut_out(scene["img"], box)
                shirt = pixels[len(pixels) // 2, pixels.shape[1] // 2, ::-1]
                errors.append(np.abs(shirt - person(people[label]).colours[0]).max())
    assert added > len(pasted) and np.percentile(errors, 95) < 45


def test_a_strange_place_holds_only_pasted_people(pasted, monkeypatch):
    monkeypatch.setattr(pasted.pipeline.transforms[-1], "elsewhere", 1.0)
    np.random.seed(0)
    for scene in (pasted[number] for number in range(5)):
        own = {tuple(person["bbox"]) for person in scene["instances"]}
        boxes = set(map(tuple, scene["gt_bboxes"].numpy().tolist()))
        assert boxes and not own & boxes


def test_the_seed_alone_decides(pasted):
    images = []
    for _ in range(2):
        np.random.seed(1)
        images.append([pasted[number]["img"] for number in range(4)])
    assert np.array_equal(*images)
