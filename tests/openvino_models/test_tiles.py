import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from seas_mm.boxes import area, iou, sides
from seas_mm.footage.video import Video
from seas_mm.openvino_models.detector import Detector
from seas_mm.openvino_models.tiles import tiles_of, zoom_for

SIDES = st.integers(1, 12_000)


@given(SIDES, SIDES, st.sampled_from([None, (640, 360), (3840, 2160)]))
def test_the_finest_cores_fill_the_frame_and_each_lies_in_its_window(width, height, scale):
    tiles = tiles_of(width, height, zoom_for((height, width), scale))
    cores, windows = (np.array([getattr(t, part) for t in tiles]) for part in ("core", "window"))
    assert tiles[0].window == (0, 0, width, height) and len(tiles) < 100
    assert area(cores[[tile.is_finest for tile in tiles]]).sum() == width * height
    assert (windows[:, :2] <= cores[:, :2]).all() and (windows[:, 2:] >= cores[:, 2:]).all()
    assert (windows >= 0).all() and (windows[:, 2:] <= (width, height)).all()
    assert sides(cores).min() > 0 and max(max(tile.input_size) for tile in tiles) <= 704


def test_an_ordinary_frame_is_one_tile_and_a_smaller_scale_makes_a_large_one_so():
    assert [len(tiles_of(*size)) for size in [(960, 540), (1920, 1080), (3840, 2160)]] == [1, 5, 21]
    assert len(tiles_of(3840, 2160, zoom_for((2160, 3840), (1024, 576)))) == 1


def boxes_in(model, *pictures):
    return [people.boxes for people in model.detect([model.prepare(x, "") for x in pictures])]


def are_among(boxes, others):
    return iou(boxes[:, None], others).max(1, initial=0) >= 0.5


@pytest.mark.parametrize(("columns", "rows"), [(2, 1), (3, 1), (1, 3), (5, 4)])
def test_a_frame_of_several_ordinary_ones_gives_their_people(columns, rows, pair, scenes):
    wanted, found, count = [], [], columns * rows
    for start in range(0, max(count, 12), count):
        frames, own = zip(*scenes[start : start + count], strict=True)
        whole = np.vstack([np.hstack(frames[n : n + columns]) for n in range(0, count, columns)])
        (together,) = boxes_in(pair, whole)
        for number, (alone, scene) in enumerate(zip(boxes_in(pair, *frames), own, strict=True)):
            wanted += [*are_among(scene.boxes, alone)]
            corner = [number % columns * 720, number // columns * 576]
            found += [*are_among(scene.boxes + corner * 2, together)]
    assert sum(found) >= 0.9 * sum(wanted) > 15


def in_4k(*placed):
    frame = np.full((2160, 3840, 3), 110, np.uint8)
    for pixels, left, top in placed:
        frame[top : top + pixels.shape[0], left : left + pixels.shape[1]] = pixels
    return frame


def test_far_people_in_4k_are_found_once_also_across_seams(pair, pets):
    pixels = Video(pets).at(20)
    (alone,) = boxes_in(pair, pixels)
    alone = alone[sides(alone)[:, 1] > 60]
    assert len(alone) >= 6 and sides(alone)[:, 1].max() < 120
    for box in alone[:3]:  # each in turn stands where four tiles meet
        left, top = ((1920, 1080) - (box[:2] + box[2:]) / 2).astype(int)
        (found,) = boxes_in(pair, in_4k((pixels, left, top)))
        overlaps = iou((alone + [left, top] * 2)[:, None], found)
        assert (overlaps.max(1) >= 0.5).mean() > 0.8 and (
            iou(box + [left, top] * 2, found) > 0.4
        ).sum() == 1


@pytest.mark.parametrize("skips", [True, False])
def test_only_changed_tiles_are_looked_at_again(skips, pair, pets, monkeypatch):
    early, late = Video(pets).at(20), Video(pets).at(40)
    still = early[:500], 100, 20
    frames = [in_4k(still, (moving[:500], 2950, 1640)) for moving in (early, late)]
    frames.append(in_4k(still))
    afresh, looks, look = boxes_in(pair, *frames), [], Detector.look
    monkeypatch.setattr(Detector, "look", lambda *args: looks.append(0) or look(*args))
    start, counts = pair.stream(skips), []
    for frame, wanted in zip(frames, afresh, strict=True):
        (people,) = pair.detect([start(frame, "")])
        np.testing.assert_allclose(people.boxes, wanted, atol=0.5)
        counts.append(len(looks))
        looks.clear()
    assert counts == ([21, 3, 3] if skips else [21] * 3) and 4 < len(afresh[2]) < len(afresh[1])


def test_a_slow_change_adds_up_and_no_look_is_kept_for_ever(pair, monkeypatch):
    looks, look = [], Detector.look
    monkeypatch.setattr(Detector, "look", lambda *args: looks.append(0) or look(*args))

    def looked_at(levels):
        start, counts = pair.stream(True), []
        for level in levels:
            looks.clear()
            pair.detect([start(np.full((128, 1100, 3), level, np.uint8), "")])
            counts.append(len(looks))
        return np.flatnonzero(counts).tolist()

    assert looked_at(range(0, 28, 4)) == [0, 3, 6]
    assert looked_at([50] * 40) == [0, 31]


def test_a_second_look_finds_more_far_people(exact_pair, pets, monkeypatch):
    frames = [Video(pets).at(second)[::2, ::2] for second in range(5, 80, 10)]
    twice = sum(map(len, boxes_in(exact_pair, *frames)))
    monkeypatch.setattr("seas_mm.openvino_models.detector._MIN_FAR", np.inf)
    assert twice > 1.1 * sum(map(len, boxes_in(exact_pair, *frames)))


def test_a_crowd_is_not_cut_off(pair, scenes):
    pixels, scene = scenes[0]
    x1, y1, x2, y2 = scene.boxes[0].astype(int)
    person = pixels[y1 - 6 : y2 + 6, x1 - 6 : x2 + 6]
    person = cv2.resize(person, (36, 80), interpolation=cv2.INTER_AREA)
    rows, columns = 540 // person.shape[0], 700 // person.shape[1]
    (found,) = boxes_in(pair, np.tile(person, (rows, columns, 1)))
    assert len(found) > 0.7 * rows * columns > 70
