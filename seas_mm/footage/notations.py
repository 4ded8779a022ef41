"""The ways in which devices write dates and times into the names of files and folders."""

import calendar
import re
from datetime import date, time, timedelta, timezone

_MONTHS = (
    *("january", "february", "march", "april", "may", "june", "july", "august"),
    *("september", "october", "november", "december"),
)
MONTH_NAME = "(?<![a-z])(?:{}|sept)(?![a-z])".format(
    "|".join(f"{name[:3]}(?:{name[3:]})?" for name in _MONTHS)
)
YEAR = r"(?:19[7-9]\d|20\d\d)"
_MONTH, _DAY = r"(?:0[1-9]|1[0-2])", r"(?:0[1-9]|[12]\d|3[01])"
HOUR, SIXTY = r"(?:[01]\d|2[0-3])", r"[0-5]\d"
# A run of digits goes on after a date only with a time, which may end in milliseconds.
_ENDS = rf"(?=(?:{HOUR}(?:{SIXTY}(?:{SIXTY}\d{{0,6}})?)?)?(?!\d))"

# "/" may part the fields, since folders may. Of two that overlap, the earlier kind wins.
_DATES = [
    re.compile(rf"(?<!\d){pattern}", re.IGNORECASE)
    for pattern in (
        rf"(?P<year>{YEAR})(?P<gap>[-_. ])(?P<month>\d\d?)(?P=gap)(?P<day>\d\d?)(?!\d)"
        rf"(?!(?P=gap){YEAR}(?!\d))",
        rf"(?P<year>{YEAR})[-_/]?(?P<month>{_MONTH})[-_/]?(?P<day>{_DAY}){_ENDS}",
        rf"(?P<year>{YEAR})[/y年년] ?(?P<month>\d\d?)[/m月월] ?(?P<day>\d\d?)(?:[d日일]|(?!\d))",
        rf"(?P<year>{YEAR})[-_. /]?(?P<month>{MONTH_NAME})[-_. /]?(?P<day>\d\d?)(?!\d)",
        rf"(?P<month>{MONTH_NAME})[-_. ]?(?P<day>\d\d?)(?:st|nd|rd|th)?[-_., ]+(?P<year>{YEAR})"
        r"(?!\d)",
        rf"(?P<day>\d\d?)[-_. ]*(?P<month>{MONTH_NAME})[-_., ]*(?P<year>{YEAR})(?!\d)",
        rf"(?P<one>\d\d?)(?P<gap>[-_. ])(?P<other>\d\d?)(?P=gap)(?P<year>{YEAR})(?!\d)",
        rf"(?P<one>{_DAY})(?P<other>{_DAY})(?P<year>{YEAR}){_ENDS}",
    )
]
_HAS_YEAR = re.compile(YEAR)

_HALF = r"(?:[-_\s]?(?P<half>[ap])\.?m(?![a-z]))?"
_ZONE = (
    r"(?P<zone>z(?![a-z])"
    r"|[-_ ]?(?:utc|gmt)(?![a-z])(?:[-+]\d\d?(?:[:.]?(?:00|30|45))?(?!\d))?"
    r"|[ _]?\+(?:0\d|1[0-4])(?:[-:_]?(?:00|30|45))?(?!\d)"
    # Elsewhere than in an ISO time, a minus sign starts a counter or the end of a range.
    r"|(?(iso)-(?:0\d|1[0-2]):?(?:00|30)(?![-.:]?\d)|(?!)))?"
)
_START = r"(?P<iso>(?<=\dt))?"
SPACED_TIME = re.compile(
    rf"{_START}(?<!\d)(?P<hour>2[0-3]|[01]?\d)(?:(?P<gap>[-_.: \ua789\uf022])|[h时時])"
    rf"(?P<minute>{SIXTY})(?(gap)(?P=gap)|[m分])(?P<second>{SIXTY})(?!\d)(?:[s秒](?![a-z]))?"
    rf"(?:\.(?P<fraction>\d{{3}}|\d{{6}})(?!\d))?{_HALF}{_ZONE}",
    re.IGNORECASE,
)
PACKED_TIME = re.compile(
    rf"{_START}(?P<hour>{HOUR})(?P<minute>{SIXTY})(?P<second>{SIXTY})"
    rf"(?:\.?(?P<fraction>\d{{2,3}}|\d{{6}}))?(?!\d){_HALF}{_ZONE}",
    re.IGNORECASE,
)
# Four digits that stand alone may be a counter, so they must touch the date or its "T".
SHORT_TIME = re.compile(
    rf"{_START}(?:(?<=[\dt])(?=\d{{4}})|(?=\d\d?[-_.:h]\d|\d{{4}}[ap]m))"
    rf"(?P<hour>2[0-3]|[01]?\d)[-_.:h]?(?P<minute>{SIXTY})(?!\d){_HALF}{_ZONE}",
    re.IGNORECASE,
)
_BEFORE_TIME = re.compile(r"[-_., ]*(?:at |um |à |t(?=\d))?[-_ (\[]*", re.IGNORECASE)
# Seconds since 1970, from 2008 to 2033: phones count files from 1,000,000,000 on.
EPOCH = re.compile(r"(?<![\da-f])(1[2-9]\d{8})(?:\.?(\d{3}|\d{6}))?(?![\da-f])", re.IGNORECASE)

ADDRESS = re.compile(
    r"(?<![\d.])(?:\d{1,3}(?:\.\d{1,3}){3}|192[-_]168(?:[-_]\d{1,3}){2})(?!\d)"
    r"|(?:[\dA-Fa-f]{2}:){5}[\dA-Fa-f]{2}"
)
CAMERA_WORD = r"(?:cam(?:era)?|kamera|c[aá]mara|caméra|\b(?:ch|chn|chan|ipc)|channel|[ck]anal)"
_BEFORE_CAMERA_NUMBER = re.compile(rf"(?:{CAMERA_WORD}[-_. ]|[a-z])$", re.IGNORECASE)


def find_dates(text: str) -> list[re.Match[str]]:
    """Return what is written like a date in ``text``, from left to right."""
    if not _HAS_YEAR.search(text):
        return []
    found: list[re.Match[str]] = []
    matches = [match for pattern in _DATES for match in pattern.finditer(text) if _readings(match)]
    # 25-03-2026-10-05-06 holds 2026-10-05 too, but no time follows that.
    for match in sorted(matches, key=lambda match: time_after(match) is None):
        if all(match.end() <= old.start() or old.end() <= match.start() for old in found):
            found.append(match)
    return sorted(found, key=lambda match: match.start())


def day_of(match: re.Match[str]) -> date | None:
    """Return the date, unless its day and month could be each other."""
    readings = _readings(match)
    return readings.pop() if len(readings) == 1 else None


def time_after(day: re.Match[str]) -> re.Match[str] | None:
    """Return the time that directly follows a date."""
    gap = _BEFORE_TIME.match(day.string, day.end())
    place = gap.end() if gap else day.end()
    matches = (kind.match(day.string, place) for kind in (SPACED_TIME, PACKED_TIME, SHORT_TIME))
    clock = next(filter(None, matches), None)
    if clock and clock.re is SHORT_TIME and SPACED_TIME.match(day.string, clock.start("minute")):
        return None  # 01_14-00-06 is a channel and a time
    return clock


def find_time(text: str) -> re.Match[str] | None:
    """Return the first time with gaps in it, wherever it stands."""
    text = ADDRESS.sub(lambda address: "#" * len(address[0]), text)
    match = SPACED_TIME.search(text)
    if match and _BEFORE_CAMERA_NUMBER.search(text, 0, match.start()):  # as in cam-01-14-00-06
        return SPACED_TIME.match(text, match.start("minute")) or match
    return match


def is_ambiguous(clock: re.Match[str]) -> bool:
    """Whether the hour may be a channel, as 01_14_00_06 holds both 01:14:00 and 14:00:06."""
    # After a dot or a colon, a further number is a fraction of a second.
    if clock.re is not SPACED_TIME or (gap := clock["gap"]) not in ("-", "_", " "):
        return False
    further = re.match(rf"(?:{gap}\d\d(?!\.?\d))*", clock.string[clock.end("second") :])
    spare = further and further[0].count(gap) % 3  # three more are the time of the end
    return bool(spare and SPACED_TIME.match(clock.string, clock.start("minute")))


def time_of(match: re.Match[str]) -> time:
    fields = match.groupdict()
    hour = int(fields["hour"])
    if fields.get("half") and hour <= 12:
        hour = hour % 12 + 12 * (fields["half"].lower() == "p")
    microseconds = int((fields.get("fraction") or "").ljust(6, "0"))
    zone = fixed_zone(fields["zone"].strip("_ ")) if fields.get("zone") else None
    return time(hour, int(fields["minute"]), int(fields.get("second") or 0), microseconds, zone)


def fixed_zone(text: str) -> timezone | None:
    """Read Z, UTC, +02:00, -0530, GMT+1 and the like."""
    pattern = r"z|-?(?:utc|gmt)|-?(?:utc|gmt)? ?([-+])(0?\d|1[0-4])(?:[-:._]?([0-5]\d))?"
    if not (match := re.fullmatch(pattern, text, re.IGNORECASE)):
        return None
    offset = timedelta(hours=int(match[2] or 0), minutes=int(match[3] or 0))
    return timezone(-offset if match[1] == "-" else offset)


def _readings(match: re.Match[str]) -> set[date]:
    fields = match.groupdict()
    if "one" in fields:
        one, other = int(fields["one"]), int(fields["other"])
        pairs = [(one, other), (other, one)]
    elif fields["month"].isdigit():
        pairs = [(int(fields["month"]), int(fields["day"]))]
    else:
        month = [name[:3] for name in _MONTHS].index(fields["month"][:3].casefold()) + 1
        pairs = [(month, int(fields["day"]))]
    year = int(fields["year"])
    return {
        date(year, month, day)
        for month, day in pairs
        if 1 <= month <= 12 and 1 <= day <= calendar.monthrange(year, month)[1]
    }
