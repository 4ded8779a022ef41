"""Give a source its camera and start time, from its file and from what the user states."""

from dataclasses import dataclass
from pathlib import Path

from seas_mm.errors import InputError
from seas_mm.footage.cameras import camera_of
from seas_mm.footage.dates import Dates, parse_zone, photo_dates, start_of
from seas_mm.footage.moments import Moment, parse_date
from seas_mm.footage.source import Source
from seas_mm.footage.video import Video

_MAX_NAME = 200
_YEARS = range(1900, 2200)


@dataclass(frozen=True)
class Stated:
    """What the user says of the footage in one run. It stays with the sources for later runs."""

    camera: str | None = None
    start: float | None = None
    timezone: str | None = None

    @classmethod
    def parse(cls, camera: str | None, start: Moment | None, timezone: str | None) -> "Stated":
        zone = None if timezone is None else parse_zone(timezone)
        if camera is not None:
            camera = camera.strip()
            if not 0 < len(camera) <= _MAX_NAME or camera[0] == "/" or not camera.isprintable():
                raise InputError(
                    f"{camera[:_MAX_NAME]!r} is no camera's name: give 1 to {_MAX_NAME} "
                    "characters on one line, the first of which is not /"
                )
        moment = None if start is None else parse_date(start, zone)
        if moment and moment.year not in _YEARS:
            raise InputError(f"{start} is no start: give one from {_YEARS[0]} to {_YEARS[-1]}")
        return cls(camera, moment.timestamp() if moment else None, timezone)

    def applied(self, source: Source) -> Source:
        """Return the source with all that is stated. Only a new zone makes it read the file."""
        if self.timezone not in (None, source.timezone):
            source = described(source._replace(timezone=self.timezone))
        if self.start is not None:
            source = source._replace(recorded=self.start, dated_by="stated")
        return source._replace(camera=self.camera) if self.camera else source


def described(source: Source, readable: bool = True, keep_path_date: bool = False) -> Source:
    """Return the source with what its path says and, if it is ``readable``, its header.

    A date gives way only to one from as good an origin. ``keep_path_date`` is for a file that was
    only moved, perhaps to a folder named after another day.
    """
    path, dates = Path(source.path), Dates()
    if readable and source.fps is None:
        dates = photo_dates(path)
    elif readable:
        video = Video(path, source.stream_fps, source.aspect)
        source = source._replace(stream_fps=video.stream_fps, duration=video.duration)
        dates = video.dates
    if source.camera[:1] in ("", "/"):
        source = source._replace(camera=camera_of(path))
    start = start_of(path, dates, parse_zone(source.timezone) if source.timezone else None)
    if start and keep_path_date and start.origin == source.dated_by:
        return source
    ranks = ("stated", "device", "path", "creation_time", None)
    if start and ranks.index(start.origin) <= ranks.index(source.dated_by):
        return source._replace(recorded=start.timestamp, dated_by=start.origin)
    return source
