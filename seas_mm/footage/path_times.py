"""Read when a recording began from its path."""

import os
import re
from datetime import date, datetime, timezone
from itertools import islice, pairwise
from pathlib import Path

from seas_mm.footage.notations import (
    EPOCH,
    HOUR,
    PACKED_TIME,
    SIXTY,
    SPACED_TIME,
    day_of,
    find_dates,
    find_time,
    is_ambiguous,
    time_after,
    time_of,
)

_MAX_FOLDERS = 7  # year/month/day/channel/kind/hour/minute
_MAX_NEIGHBOURS = 200
_MIN_CLIP = 10  # seconds
_COPY = re.compile(r"back.?up|export|import|copy|copied|dump|sync|restore|download|@gmt", re.I)
_NO_NAME = re.compile(r"\d{1,3}|dav|jpg|mp4|[ap]m|", re.I)
_COUNTER = re.compile(r"\d{3}|^\d+(?![a-z])|(?:clip|part|seg|video|file|img|frame)\w?\d", re.I)
_SIX_DIGITS = re.compile(r"(?<![\da-z])\d{6}(?!\d)", re.I)
_COUNTS = re.compile(r"(?:img|image|dsc|mvi|frame|seq|seg|segment|chunk|part|no)[-_ ]$", re.I)
_HOUR_FOLDER = rf"(?:^|/)(?P<hour>{HOUR})h?/"
_IN_HOUR_FOLDER = [
    # Frigate puts the camera between the hour and the rest.
    re.compile(rf"{_HOUR_FOLDER}(?:[^/]+/)?{rest}[^/]*$", re.I)
    for rest in (
        rf"(?P<minute>{SIXTY})[-_.](?P<second>{SIXTY})(?![-_.]?\d)",
        rf"(?P<minute>{SIXTY})m(?P<second>{SIXTY})s",
        rf"(?P<minute>{SIXTY})[/.](?P<second>{SIXTY})\[",
    )
]


def time_in_path(path: Path) -> datetime | None:
    """Return the date and time that the path states; naive unless it states a zone too."""
    name = path.stem if path.suffix[1:2].isalpha() or len(path.suffix) == 4 else path.name
    days = find_dates(name)
    for day in days:
        if clock := time_after(day):
            moment = _join(day_of(day), clock)
            if moment and name.startswith("PXL_"):  # a Pixel phone names its files in UTC
                return moment.replace(tzinfo=timezone.utc)
            return moment or _epoch(name)
    if moment := _epoch(name):
        return moment
    if days:
        rest = f"{name[: days[0].start()]}/{name[days[0].end() :]}"
        clock = find_time(rest)
        return _join(day_of(days[0]), clock) if clock else None
    return _time_under_dated_folder(path, name)


def _time_under_dated_folder(path: Path, name: str) -> datetime | None:
    folders = "/".join(path.parts[1:-1][-_MAX_FOLDERS:]) + "/"
    if not (days := find_dates(folders)):
        return None
    day = days[-1]
    *above, before = folders[: day.start()].split("/")
    after, *between, _ = folders[day.end() :].split("/")
    named = [folder for folder in between if not _NO_NAME.fullmatch(folder)]
    # The date of a copy is not that of the recording.
    under_copy = bool(above and _COPY.search(above[-1]))
    if len(named) > 1 or _COPY.search(before + after) or (named and under_copy):
        return None

    if clock := find_time(name):
        return _join(day_of(day), clock)
    below = "/".join([after.lstrip("-_ T"), *between, name])
    for pattern in _IN_HOUR_FOLDER:
        if clock := pattern.search(below):
            return _join(day_of(day), clock)
    if (digits := _SIX_DIGITS.search(name)) and (clock := PACKED_TIME.match(name, digits.start())):
        return _join(day_of(day), clock) if _is_a_time(path, digits) else None
    if _COUNTER.search(name) or under_copy:
        return None
    # A folder for each event, with a file for each camera.
    if between:
        clock = SPACED_TIME.fullmatch(between[0]) if len(between) == 1 else None
    else:
        clock = time_after(day)
    return _join(day_of(day), clock) if clock else None


def _is_a_time(path: Path, digits: re.Match[str]) -> bool:
    """Tell HHMMSS from a counter by the names beside it, as 000123 could be either."""
    prefix = digits.string[: digits.start()]
    if _COUNTS.search(prefix):
        return False
    try:
        with os.scandir(path.parent) as entries:
            names = [entry.name for entry in islice(entries, _MAX_NEIGHBOURS)]
    except OSError:
        names = []
    alike = (_SIX_DIGITS.match(name, len(prefix)) for name in names if name.startswith(prefix))
    numbers = sorted({digits[0], *(match[0] for match in alike if match)})
    if not all(PACKED_TIME.fullmatch(number) for number in numbers):
        return False
    steps = [int(later) - int(earlier) for earlier, later in pairwise(numbers)]
    return not numbers[-1].startswith("00") or min(steps, default=0) >= _MIN_CLIP


def _epoch(name: str) -> datetime | None:
    if not (match := EPOCH.search(name)):
        return None
    return datetime.fromtimestamp(float(f"{match[1]}.{match[2] or 0}"), timezone.utc)


def _join(day: date | None, clock: re.Match[str]) -> datetime | None:
    return datetime.combine(day, time_of(clock)) if day and not is_ambiguous(clock) else None
