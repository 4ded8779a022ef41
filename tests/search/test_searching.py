import csv
import json
import os
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from seas_mm import Query
from seas_mm.images import to_picture
from seas_mm.search import ranking
from tests.fakes import A, colour, street, walking
from tests.footage.videos import write_video
from tests.indexes import record


@pytest.fixture
def search(index, seas):
    def run(*args):
        return json.loads(seas("search", *args, "--index", index.folder.path, "--json").out)

    return run


def spans(result, count=2):
    return sorted((match["start"], match["end"]) for match in result["matches"][:count])


def test_hits_merge_into_sightings_and_no_match_is_claimed(search, photo):
    result = search(photo)
    assert spans(result) == [(0, 3), (16, 19)] and len(result["matches"]) == 5
    similarities = [match["similarity"] for match in result["matches"]]
    assert similarities == sorted(similarities, reverse=True)
    assert result["found"] is None and "no match is claimed" in result["verdict"]
    assert {match["passes"] for match in result["matches"]} == {None}
    assert [m["time"] for m in result["matches"] if m["source"].endswith("png")] == [None, None]


def test_someone_who_stands_still_is_one_sighting(index, search, photo, tmp_path):
    frames = [street((A, 100))] * 200
    index.add(write_video(tmp_path / "still.mp4", frames, fps=1), skip_unchanged=False)
    assert spans(search(photo, "--top-k", 3), 3) == [(0, 3), (0, 199), (16, 19)]


def test_skipped_frames_count_towards_a_sighting(index, search, photo, tmp_path):
    index.add(write_video(tmp_path / "still.mp4", [street((A, 100))] * 50, fps=1))
    (match,) = search(photo, "--source", "still.mp4", "--after", 40)["matches"]
    assert (match["start"], match["time"], match["end"]) == (0, 40, 49)


def test_several_people_are_listed_and_drawn(index, search, seas, footage):
    command = "search", footage / "pair.png", "--index", index.folder.path, "--json"
    asked = json.loads(seas(*command, status=3).out)
    assert [person["box"][0] for person in asked["people"]] == pytest.approx([40, 150], abs=5)
    assert Image.open(asked["picture"]).size == (256, 128)
    Path(asked["picture"]).unlink()
    for choice in (("--person", 1), ("--box", "40,40,69,112")):
        assert spans(search(footage / "pair.png", *choice, "--source", "*.mp4"), 1) == [(10, 13)]


def test_a_moment_a_crop_and_several_pictures_are_queries(search, footage, photo, tmp_path):
    assert spans(search(footage / "gate.mp4", "--at", "0:11.4"), 1) == [(10, 13)]
    Image.open(photo).crop((100, 40, 129, 112)).resize((87, 216)).save(tmp_path / "crop.png")
    cropped = search(tmp_path / "crop.png")
    assert spans(cropped) == [(0, 3), (16, 19)] and "crop" in cropped["notes"][0]
    both = search(photo, footage / "gate.mp4", "--at", 2, "--box", "100,40,129,112", "--person", 1)
    assert spans(both) == [(0, 3), (16, 19)]


def test_times_and_dates_narrow_a_search(search, photo):
    assert spans(search(photo, "--after", "0:05"), 1) == [(16, 19)]
    assert spans(search(photo, "--before", 5), 9) == [(0, 3)]
    dated = search(
        photo, "--after", "2026-03-01T13:00:05+01:00", "--before", "2026-03-01T12:00:15Z"
    )
    assert spans(dated, 9) == [(10, 13)] and "1 sources without a known date" in dated["notes"][0]


def test_a_photos_date_comes_from_exif(index, search, photo, tmp_path):
    exif = Image.Exif()
    exif[0x8769] = {0x9003: "2025:07:04 09:30:00", 0x9011: "+02:00"}
    Image.open(photo).save(tmp_path / "dated.jpg", exif=exif, quality=95)
    index.add(tmp_path / "dated.jpg")
    window = "--after", "2025-07-04T07:29Z", "--before", "2025-07-04T07:31Z"
    assert [Path(m["source"]).name for m in search(photo, *window)["matches"]] == ["dated.jpg"]


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (("--box", "900,0,950,90"), "outside the image"),
        (("--person", 2), "no person 2"),
        (("--source", "nowhere"), "no source"),
        (("--after", "01/02/2026"), "is no time"),
        (("--after", 9, "--before", 3), "nothing is both"),
        (("--html", "gate.mp4"), "names footage"),
    ],
)
def test_bad_searches_get_one_line(index, photo, refused, options, cause):
    assert cause in refused("search", photo, "--index", index.folder.path, *options)


def test_file_names_stay_text(index, search, photo, tmp_path):
    names = [
        "x' OR '1'='1.png",
        '<img src=x onerror="alert(1)">.PNG',
        "=1+1,[街].png",
        os.fsdecode(b"\xff.png"),
    ]
    for number, name in enumerate(names):
        to_picture(street((A, 20 + 40 * number))).save(tmp_path / name)
        index.add(tmp_path / name)
        assert [m["source"] for m in search(photo, "--source", name)["matches"]] == [
            str(tmp_path / name)
        ]
    index.add(write_video(tmp_path / "<b>: 100%d.mp4", walking(A, 1)))
    search(photo, "--csv", tmp_path / "out.csv", "--html", tmp_path / "out.html")
    page = (tmp_path / "out.html").read_text()
    assert "&lt;img src=x" in page and "<img src=x" not in page and "<b>:" not in page
    assert "http" not in page.replace("http-equiv", "")
    with (tmp_path / "out.csv").open(encoding="utf-8-sig") as file:
        assert {str(tmp_path / n) for n in names[:3]} < {
            row["source"] for row in csv.DictReader(file)
        }


def test_estimates_lead_to_the_sightings_of_an_exact_search(empty, monkeypatch, tmp_path):
    frames = [street(*((colour(n + 43 * k), 10 + 60 * k) for k in range(4))) for n in range(86)]
    for day in (1, 2, 3):
        empty.add(record(tmp_path / f"2026-03-0{day}_12-00-00.mp4", frames[day:], fps=1))
    monkeypatch.setattr(ranking, "EXACT_ROWS", 0)
    monkeypatch.setattr(ranking, "_MIN_BATCH", 0)
    monkeypatch.setattr(ranking, "_GROUPS_PER_TRACK", 1)
    for who in map(colour, (50, 100, 190)):
        for scope in ({}, {"after": 5}, {"source": "*02_12*"}):
            fast, exact = (
                empty.search(Query(street((who, 50))), top_k=3, exact=on, **scope).matches
                for on in (False, True)
            )
            similarities = ([m.similarity for m in matches] for matches in (fast, exact))
            np.testing.assert_allclose(*similarities, atol=1e-5)


def test_a_cameras_name_stays_text(empty, photo, tmp_path):
    empty.add(write_video(tmp_path / "a.mp4", walking(A, 1)), camera="=cmd|<i>x")
    result = empty.search(photo)
    result.write_csv(tmp_path / "out.csv")
    result.write_html(tmp_path / "out.html")
    assert "<i>" not in (tmp_path / "out.html").read_text()
    with (tmp_path / "out.csv").open(encoding="utf-8-sig") as file:
        assert [row["camera"] for row in csv.DictReader(file)] == ["'=cmd|<i>x"]
