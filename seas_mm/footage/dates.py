"""Decide when a recording began."""

import re
import zoneinfo
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from datetime import date, datetime, time, timedelta, tzinfo
from pathlib import Path
from typing import NamedTuple

from PIL import ExifTags

from seas_mm.errors import InputError
from seas_mm.footage.container import open_video
from seas_mm.footage.length import length_of
from seas_mm.footage.notations import fixed_zone
from seas_mm.footage.path_times import time_in_path
from seas_mm.images import exif_tags, opened

_HEADER_DATE = re.compile(
    r"(\d{4})[-:/.]?(\d\d)[-:/.]?(\d\d)[T ]*(\d\d):?(\d\d)(?::?(\d\d)(?:[.,](\d+))?)?\s*(.*)"
)
_CTIME_FORMAT = "%a %b %d %H:%M:%S %Y"  # in the AVI files of still cameras
# An unset clock runs on from New Year of one of these years.
_FACTORY_YEARS = (1980, 2000, 2001)
_FIRST_WRAPPED_YEAR = 2036  # where 32-bit counts of seconds run over
_CLOCK_SLACK = 60  # seconds by which a drive's clock may be behind a camera's


@dataclass(frozen=True)
class Dates:
    """What a file's header says.

    Attributes:
        captured: the device's capture time; naive if the device gave no zone.
        created: a video's ``creation_time``, which an export or a conversion may have reset.
    """

    captured: datetime | None = None
    created: datetime | None = None


class Start(NamedTuple):
    """Seconds since 1970, and where they came from: "device", "path" or "creation_time"."""

    timestamp: float
    origin: str


def start_of(path: Path, header: Dates, zone: tzinfo | None) -> Start | None:
    """Return the most trustworthy start. Times without a zone are in ``zone``, or local."""
    for origin, moment in (
        ("device", header.captured),
        ("path", time_in_path(path)),
        ("creation_time", header.created),
    ):
        if moment and clock_was_set(moment):
            placed = moment.replace(tzinfo=moment.tzinfo or zone)
            return Start(_timestamp(placed, _hints(path, header)), origin)
    return None


def _timestamp(moment: datetime, hints: Iterator[float]) -> float:
    """In the hour that comes twice in autumn, take the reading that a hint fits, or the first."""
    first, second = (moment.replace(fold=fold).timestamp() for fold in (0, 1))
    for hint in hints if first < second else ():
        for reading in (first, second):
            if -_CLOCK_SLACK <= hint - reading < (second - first) / 2:
                return reading
    return first


def _hints(path: Path, header: Dates) -> Iterator[float]:
    """Yield moments at or soon after the start, unless an export or a copy has reset them."""
    if header.created and header.created.tzinfo:
        yield header.created.timestamp()
    with suppress(OSError):
        # A file is last written at its end: for an hour's recording, that is the other reading.
        modified, length = path.stat().st_mtime, None
        with suppress(InputError), open_video(path) as opened:
            length = length_of(path, *opened).seconds
        yield modified - (length or 0)


def clock_was_set(moment: datetime) -> bool:
    day = moment.date()
    if day.year <= 1970 or day.year >= max(_FIRST_WRAPPED_YEAR, date.today().year + 2):
        return False
    # A zone west of Greenwich puts the factory's midnight on the day before.
    return not any(-1 <= (day - date(year, 1, 1)).days < 31 for year in _FACTORY_YEARS)


def parse_header_date(text: object) -> datetime | None:
    """Read a date and time as EXIF, QuickTime, Matroska or AVI writes it."""
    text = text.decode("latin-1") if isinstance(text, bytes) else str(text)
    text = text.partition("\0")[0].strip()
    try:
        if match := _HEADER_DATE.fullmatch(text):
            year, month, day, hour, minute, second = (int(n or 0) for n in match.groups()[:6])
            clock = time(hour, minute, second, tzinfo=fixed_zone(match[8]))
            moment = datetime.combine(date(year, month, day), clock)
            moment += timedelta(seconds=float(f"0.{match[7] or 0}"))
        else:
            moment = datetime.strptime(text, _CTIME_FORMAT)
    except (ValueError, OverflowError):
        return None
    return moment if clock_was_set(moment) else None


def photo_dates(path: Path) -> Dates:
    """Return a picture's capture time, if its EXIF data holds a readable one."""
    with opened(path) as picture:
        tags = exif_tags(picture)
    names = ExifTags.Base
    for when, offset in (
        (names.DateTimeOriginal, names.OffsetTimeOriginal),
        (names.DateTimeDigitized, names.OffsetTimeDigitized),
    ):
        if moment := parse_header_date(tags.get(when)):
            zone = fixed_zone(str(tags.get(offset)).strip("\0 "))
            return Dates(captured=moment.replace(tzinfo=moment.tzinfo or zone))
    return Dates()


def parse_zone(text: str) -> tzinfo:
    """Read an IANA name in any case, UTC, or an offset such as +02:00."""
    wanted = text.strip()
    if (zone := fixed_zone(wanted)) is not None:
        return zone
    for name in zoneinfo.available_timezones():
        if name.casefold() == wanted.replace(" ", "_").casefold():
            return zoneinfo.ZoneInfo(name)
    raise InputError(
        f"{text!r} is no time zone: give a name such as Europe/Berlin, UTC, or an offset "
        "such as +02:00"
    )
