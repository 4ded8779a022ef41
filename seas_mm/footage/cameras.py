"""Tell from a file's path which camera recorded it."""

import re
from collections import Counter
from collections.abc import Iterable
from functools import lru_cache
from pathlib import Path

from seas_mm.footage.notations import (
    ADDRESS,
    CAMERA_WORD,
    EPOCH,
    HOUR,
    MONTH_NAME,
    SIXTY,
    SPACED_TIME,
    YEAR,
    find_dates,
    find_time,
    time_after,
)


def _any_of(*patterns: str) -> re.Pattern[str]:
    return re.compile("|".join(patterns), re.IGNORECASE)


_CUT = "\0"  # stands where a date or time was; no path can hold it
_GAPS = " -_.,@#+~"
_TOKEN = re.compile(rf"{ADDRESS.pattern}|(?P<word>[^\W_]+)|\0")
_CAMERA_WORD = _any_of(f".*{CAMERA_WORD}")
_FILE_WORD = _any_of(
    r"img|image|vid|video|mvi|mov|movie|dsc[fn]?|dji|pxl|gopr|grmn|imag|pict?|picture|photo|hiv",
    r"clip|rec|record|recording|file|frame|snap|snapshot|capture|out|output|part|seg|segment",
    r"chunk|seq|take|motion|detection|(?:md)?alarm|alert|event|timing|schedule|copy|edited|dst",
    r"index|stream|playlist|screenshot|export",
)
_COUNTING_WORD = _any_of(r"clip|file|frame|part|seg|segment|chunk|seq|take|event")
_NUMBERED_WORD = _any_of(r"(?<![^\W_])([a-z]+)[-_. ]?\d\d?(?![^\W_])")
_CHANNEL = re.compile(r"[-_ ]\d{1,3}[-_ ]")
_CHANNEL_FOLDER = re.compile(r"00\d\d")
_DEVICE_NAMES = [
    (re.compile(pattern), kept)
    for pattern, kept in (
        (rf"^{SIXTY}[-_.]{SIXTY}$", ""),  # Frigate: minute and second
        (r"^(?:G[HXLPS]\d{6}|G\d{7})", ""),  # GoPro: chapter and counter
        (r"^Rec[MS]\w\w_(?:DST)?\d{8}_\d{6}_\d{6}_.*", ""),  # Reolink: end, flags and size
        (r"(?:\[[A-Z]\])?\[\d+@\w+\]\[\d+\]", ""),  # Dahua: what set off the recording
        (r"(?<=\d)_main(?=_\d)", ""),  # Dahua: the main stream
        (r"(^|\d[-_])\d{2,}-(?=\d{14}(?:-\d+|-snapshot)?$)", r"\1"),  # motion: event number
        (r"(\d{10}\.\d+)-[a-z\d]{6}(?:-clean)?$", r"\1"),  # Frigate: event id
        (r"^(\d{8}_\d{6})_[\dA-F]{4}$", r"\1"),  # Axis: block id
        (r"(\d{6})[-_](?=[a-f]*\d)[\da-f]{6,10}$", r"\1"),  # a random id after the time
        (r"^DJI_\d{14}_\d{4}_D$", ""),
        (r"^(?:NO|EV|PA|LA)(?=\d{8}-\d{6})", ""),  # dashcams: the kind of recording
        (r"(?:(?<=\d{3})|(?<=\d{3}[-_]))[NEPM]?F[HL]?$", "_front"),
        (r"(?:(?<=\d{3})|(?<=\d{3}[-_]))[NEPM]?R[HL]?$", "_rear"),
        (r"(?<=_\d\d_\d\d)_F$", "_front"),
        (r"(?<=_\d\d_\d\d)_R$", "_rear"),
        (r"\.(?:MP|TS|NIGHT|PORTRAIT|PANO)$|_(?:HDR|BURST\d+|COVER)\b", ""),  # phones' modes
        (r"\(\d+\)$|(?i:[\da-f]{8}(?:-[\da-f]{4}){3}-[\da-f]{12}$|^[\da-f]{24,}$)", ""),
    )
]
_AXIS_RECORDING = re.compile(r"(?<=\d{8}_\d{6})_[\dA-F]{4}(?=_[\dA-F]{12})")
_USUAL_STAMP = re.compile(
    rf"(?<!\d)20\d\d([-_.]?)(?:0[1-9]|1[0-2])\1(?:0[1-9]|[12]\d|3[01])"
    rf"([-_T ]?){HOUR}([-_.:]?){SIXTY}\3{SIXTY}(?!\d)"
)
_OTHER_TIMES = _any_of(
    EPOCH.pattern,
    r"(?<!\d)\d{6}[-_t]\d{6}(?!\d)|(?<!\d)\d\d([-.])\d\d\3\d\d(?!\d)",  # two-digit years
    rf"(?<!\d){SIXTY}m{SIXTY}s\d*",
    rf"(?<![\da-z]){YEAR}[-_](?:0[1-9]|1[0-2]|w\d\d)(?!\d)|{MONTH_NAME}[-_ ]?{YEAR}(?!\d)",
)
_AFTER_TIME = re.compile(
    r"\0(?:[-_ ]*(?:(?i:[ap]m|to|at)|[ECMP][SD]T|[CEW]ES?T|[BIJ]ST|AE[SD]T)(?![A-Za-z])"
    rf"|[-_T ]?{HOUR}[hH]?$|\d+[hH]?)"
)
_CALENDAR_FOLDER = _any_of(
    rf"(?:\d\d[-_ ]*)?{MONTH_NAME}|(?:mon|tues|wednes|thurs|fri|satur|sun)day|[ap]m",
    r"\d\d(?:[-_.h]\d\d|h)?|\d{4,}",
)
_STORAGE_FOLDER = _any_of(
    r"dcim|dav|jpg|mp4record|(?:saved|sentry|recent)clips|0\d{3,}",
    r"(?:datadir|day|week|part|segment|event)[-_ ]?\d+",
    r"\d{3}(?:apple|gopro|canon|media|andro|msdcf|nikon|_pana|_fuji|olymp)",
)
_CARD_FOLDER = _any_of(r"\d{3}\w{5}|camera|movie|photo|ro|parking|normal|event")
_ZONEMINDER_FILE = _any_of(r"\d+-(?:video|capture|analyse)(?:\.\w+)?|snapshot|alarm|objdetect")


def camera_of(path: Path) -> str:
    """Return what is left of an absolute path without its dates, times and counters."""
    folders, stem = path.parts[:-1], path.stem
    if "events" in folders[:-2] and _ZONEMINDER_FILE.fullmatch(stem):
        # Below events/MONITOR there is a folder for each event.
        folders, stem = folders[: len(folders) + 1 - folders[::-1].index("events")], ""
    # With the same time in all of a camera's names, the cache answers for most files.
    stem = _USUAL_STAMP.sub(lambda m: "2026{0}03{0}25{1}14{2}00{2}06".format(*m.groups()), stem)
    parts, name = _folders_left(folders, _CUT in _cut_times(stem)), _name_left(stem)
    if name and (not parts or _letters(name) != _letters(parts[-1])):
        parts = (*parts, name)
    return "/" + "/".join(parts)


def short_names(cameras: Iterable[str]) -> dict[str, str]:
    """Name each camera by the shortest end of its key that no other camera's name could be.

    A camera that does not start with "/" was named by the user, and keeps its name.
    """
    endings = {camera: _endings(camera) for camera in cameras}
    uses = Counter(ending.casefold() for options in endings.values() for ending in options)
    return {
        camera: next((o for o in options if uses[o.casefold()] == 1 and not o.isdigit()), camera)
        for camera, options in endings.items()
    }


def _endings(camera: str) -> list[str]:
    if not camera.startswith("/"):
        return [camera]
    parts = [part for part in camera.split("/") if part]
    return ["/".join(parts[-count:]) for count in range(1, len(parts) + 1)]


@lru_cache(maxsize=4096)
def _folders_left(folders: tuple[str, ...], name_has_time: bool) -> tuple[str, ...]:
    drive = folders[0].replace("\\", "/").strip("/")
    left, dated, named, on_card = [drive] if drive else [], False, False, False
    names = _cut_times(_AXIS_RECORDING.sub("", "/".join(folders[1:]))).split("/")
    for place, folder in enumerate(names):
        before_time = name_has_time or any(_CUT in later for later in names[place:])
        if before_time and not dated and _CHANNEL_FOLDER.fullmatch(folder):
            left.append(folder)
        elif _STORAGE_FOLDER.fullmatch(folder) or (on_card and _CARD_FOLDER.fullmatch(folder)):
            on_card = on_card or folder.upper() == "DCIM"
            # Dahua has the channel between the date and the hour: 2026-03-01/001/dav/14.
            dated = dated or folder in ("dav", "jpg")
        elif re.fullmatch(YEAR, folder) or (dated and _CALENDAR_FOLDER.fullmatch(folder)):
            dated = True
        else:
            name = _tidy(folder) if _CUT in folder else folder
            # The hour may also come after the camera: 2026-03-01/gate/14.
            dated, named = _CUT in folder or (dated and not named), bool(name)
            left += [name] if name else []
    return tuple(left)


@lru_cache(maxsize=16384)
def _name_left(stem: str) -> str:
    for pattern, kept in _DEVICE_NAMES:
        stem = pattern.sub(kept, stem)
    text = _cut_times(stem)
    tokens = list(_TOKEN.finditer(text))
    # The time tells a camera's files apart, so a short number before it is no counter: stream1.
    numbered = _NUMBERED_WORD.finditer(text, 0, max(text.find(_CUT), 0))
    names = [match.span() for match in numbered if not _COUNTING_WORD.fullmatch(match[1])]
    pieces, end, previous, counted = [], 0, "", False
    for place, token in enumerate(tokens, 1):
        kept = token[0]
        if token["word"] and not any(start <= token.start() < stop for start, stop in names):
            more = any(later[0] == _CUT or later[0].isdigit() for later in tokens[place:])
            kept = _word_left(kept, previous, counted, more)
        pieces += [text[end : token.start()], kept or _CUT]
        counted = counted or kept == _CUT or (kept != token[0] and token[0][-1].isdigit())
        end, previous = token.end(), token[0]
    return _tidy("".join(pieces) + text[end:])


def _word_left(word: str, previous: str, counted: bool, more: bool) -> str:
    """Keep a number that names a camera, and drop one that counts files.

    Args:
        previous: the word before.
        counted: whether a time or a counter came earlier in the name.
        more: whether one may follow.
    """
    letters = word.rstrip("0123456789")
    number, label = word[len(letters) :], letters or previous
    if _FILE_WORD.fullmatch(letters) or (not letters and _FILE_WORD.fullmatch(label)):
        return ""
    if not number or (_CAMERA_WORD.fullmatch(label) and len(number) <= 3 + more):
        return word
    if letters and len(number) <= 2:
        return word
    padded = len(number) > 3 and number[0] == "0"
    if more and not counted and not padded and (label or len(number) <= 3):
        return word
    return letters if len(letters) > 2 or _CAMERA_WORD.fullmatch(letters) else ""


@lru_cache(maxsize=16384)
def _cut_times(text: str) -> str:
    for day in reversed(find_dates(text)):
        clock, channel = time_after(day), _CHANNEL.match(text, day.end())
        before = text[: day.start()]
        if not clock and channel and (clock := SPACED_TIME.match(text, channel.end())):
            before = before.rstrip(_GAPS) + channel[0]  # it stood between the date and the time
        text = before + _CUT + text[(clock or day).end() :]
    while clock := find_time(text):
        text = text[: clock.start()] + _CUT + text[clock.end() :]
    return _AFTER_TIME.sub(_CUT, _OTHER_TIMES.sub(_cut_unless_address, text))


def _cut_unless_address(match: re.Match[str]) -> str:
    addresses = ADDRESS.finditer(match.string)
    inside = any(token.start() <= match.start() < token.end() for token in addresses)
    return match[0] if inside else _CUT


def _tidy(text: str) -> str:
    pieces = (piece.strip(_GAPS + "()[]") for piece in text.split(_CUT))
    return "_".join(filter(None, pieces))


def _letters(name: str) -> str:
    return "".join(filter(str.isalnum, name)).casefold()
