"""Which frames `seas adapt` looks at, and who it takes them to show."""

from collections import Counter

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from seas_mm.adapt.identities import identities_of
from seas_mm.adapt.reels import STRETCH, Reel, reels_of, spread
from seas_mm.adapt.watching import Watcher
from seas_mm.images import to_picture
from tests.fakes import A, B, FakeEmbedder, colour, street, walking
from tests.indexes import record


def watched(files, folder, budget=800, rate=None):
    reels = reels_of(files, rate, None, pytest.fail)
    watcher = Watcher(FakeEmbedder(), folder / "images", folder / "found", pytest.fail)
    return watcher.watch(reels, budget, False)


@given(st.lists(st.integers(1, 300), min_size=1, max_size=5))
def test_any_first_stretches_cover_every_camera_and_all_its_time(lengths):
    order = spread([Reel(str(n), ["a"], STRETCH * length) for n, length in enumerate(lengths)])
    assert sorted(order) == [(n, s) for n, length in enumerate(lengths) for s in range(length)]
    first = order[: 8 * len(lengths)]
    for number, length in enumerate(lengths):
        own = sorted(stretch for reel, stretch in first if reel == number)
        assert len(own) >= min(length, 8)
        assert np.diff([0, *own, length]).max() <= max(length / 3, 2)


def test_the_budget_is_kept_and_goes_to_the_people(tmp_path):
    noise = [street(ground=200 * (n % 2) // 6) for n in range(STRETCH * 5)]
    people = [frame for n in range(10) for frame in walking(colour(40 + 9 * n), 4, 1)]
    video = record(tmp_path / "a.mp4", noise + people, fps=1)
    found, seen = watched([video], tmp_path, budget=50)
    assert seen <= 50 and len(found.frames()) >= 30
    assert len(list((tmp_path / "images").iterdir())) == len(found.frames())


@pytest.mark.parametrize(
    ("name", "rate", "times"),
    [
        (lambda n: f"c6s1_{451 + 25 * n:06}.png", None, [0, 1, 2, 5]),
        (lambda n: f"{n + 1}.png", 0.5, [0, 2, 4, 10]),
        (lambda n: f"gate_2026-03-01_14-00-{2 * n:02}.png", None, [0, 2, 4, 10]),
    ],
)
def test_numbered_pictures_are_a_video(name, rate, times, tmp_path):
    for n in (0, 1, 2, 5):
        to_picture(street((A, 10 * n + 10))).save(tmp_path / name(n))
    found, _ = watched(sorted(tmp_path.glob("*.png")), tmp_path, rate=rate)
    assert found.times.tolist() == times and not found.reels.any()


def test_who_returns_is_one_person_and_twins_in_view_are_two(tmp_path):
    others = [frame for n in range(8) for frame in walking(colour(50 + 19 * n), 4)]
    twins = [street((B, 10 + 3 * n), (B, 120 + 3 * n)) for n in range(20)]
    gap = [street()] * 25
    video = record(tmp_path / "a.mp4", walking(A, 4) + gap + others + gap + twins + walking(A, 4))
    found, _ = watched([video], tmp_path)
    people = identities_of(found, tmp_path / "images")
    assert len(set(people[(found.times < 4) | (found.times >= 50)])) == 1
    counts = Counter(people[(found.times >= 46) & (found.times < 50)])
    assert sorted(counts.values()) == [12, 12] and people.max() + 1 == 11
