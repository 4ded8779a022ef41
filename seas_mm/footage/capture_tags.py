"""Read the dates that devices write into a video."""

import re
from collections.abc import Iterable
from contextlib import suppress
from datetime import datetime, timedelta, timezone
from typing import Any

import av

from seas_mm.footage.container import kind_of
from seas_mm.footage.dates import Dates, parse_header_date

_CAPTURE_TAGS = ("com.apple.quicktime.creationdate", "date_recorded", "datetimeoriginal", "date")
# An AVCHD camcorder writes its zone, and then the date in decimal digits, into each key frame.
_CAMCORDER_DATE = re.compile(rb"MDPM.(?:.{5})*?\x18(.)(.{3})\x19(.{4})", re.DOTALL)
_CAMCORDER_HEAD = 1024  # bytes


def video_dates(container: Any, stream: Any) -> Dates:
    """Return the dates in a video's header. May read its first packet."""
    # A key may end in a language, as in "date-eng".
    tags = [
        (key.lower().partition("-")[0], value)
        for key, value in (*stream.metadata.items(), *container.metadata.items())
    ]
    captured = _first_date(text for name in _CAPTURE_TAGS for key, text in tags if key == name)
    created = _first_date(text for key, text in tags if key == "creation_time")
    kind = kind_of(container)
    if kind == "dhav" and container.start_time:
        # FFmpeg counts the recorder's local time as if it were UTC.
        with suppress(OverflowError):
            start = datetime(1970, 1, 1) + timedelta(microseconds=container.start_time)
            captured = parse_header_date(start)
    elif kind == "avi":  # only a camera's own chunks give an AVI a creation_time
        captured = created or captured
    elif kind == "mpegts" and stream.codec_context.name == "h264":
        captured = _camcorder_date(container, stream)
    return Dates(captured, created)


def _first_date(texts: Iterable[str]) -> datetime | None:
    return next(filter(None, map(parse_header_date, texts)), None)


def _camcorder_date(container: Any, stream: Any) -> datetime | None:
    try:
        head = bytes(next(container.demux(stream)))[:_CAMCORDER_HEAD]
    except av.FFmpegError:
        return None
    match = _CAMCORDER_DATE.search(head.replace(b"\0\0\3", b"\0\0"))  # H.264 escapes zeros
    if not match or not (moment := parse_header_date((match[2] + match[3]).hex())):
        return None
    zone = match[1][0]
    if zone & 0x80:  # not stated
        return moment
    offset = timedelta(minutes=30 * (zone & 0x1F))
    return moment.replace(tzinfo=timezone(-offset if zone & 0x20 else offset))
