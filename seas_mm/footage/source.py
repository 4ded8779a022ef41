"""What is known of one recording."""

from typing import NamedTuple

from seas_mm.footage.sampling import next_sample

_PROGRESS = (
    *("width", "height", "resume_at", "last_time"),
    *("frames", "skipped", "detections", "problem"),
)


class Source(NamedTuple):
    """One recording, wherever its file now lies. Times are seconds into it.

    Attributes:
        id: its digest when first seen; a file that is still being recorded gets a new ``digest``.
        copies: a few other paths at which it has been seen.
        camera: a stated name, or what ``camera_of`` leaves of the path.
        recorded: when it began, in seconds since 1970, if known.
        dated_by: ``stated``, ``device``, ``path`` or ``creation_time``.
        timezone: the stated zone of its clock, if any.
        indexed: when the run that first read it began, in seconds since 1970.
        extended: when its latest frame was indexed, if that is known.
        fps: the rate at which a video is sampled; None for a still.
        resume_at: the first time not yet indexed; None when all is.
        last_time: the last time indexed.
        forgotten_until: the time before which it was forgotten.
        problem: why not all of it could be read.
        continued_in: the id of the camera's next file, if a sighting goes on there.
        links: such sightings, as (track here, track there).
        key_gap: the usual seconds between its key frames, if only those are sampled.
    """

    id: str
    digest: str
    path: str
    stamp: str = ""
    copies: tuple[str, ...] = ()
    camera: str = ""
    recorded: float | None = None
    dated_by: str | None = None
    timezone: str | None = None
    indexed: float = 0.0
    extended: float | None = None
    width: int = 0
    height: int = 0
    fps: float | None = None
    stream_fps: float | None = None
    aspect: float | None = None
    duration: float | None = None
    resume_at: float | None = 0.0
    last_time: float | None = None
    frames: int = 0
    skipped: int = 0
    detections: int = 0
    overwritten: bool = False
    forgotten_until: float = 0.0
    problem: str | None = None
    continued_in: str | None = None
    links: tuple[tuple[int, int], ...] = ()
    key_gap: float | None = None

    @property
    def rate(self) -> float:
        """How many frames of a second are looked at: ``fps``, unless key frames are rarer."""
        return min(self.fps or 1, 1 / self.key_gap) if self.key_gap else self.fps or 1

    @property
    def length(self) -> float:
        """Its seconds, as far as they are known."""
        return max(self.duration or 0, self.last_time or 0)

    def reopened(self) -> "Source":
        """Return this video with whatever follows its last sample yet to be indexed."""
        start = self.resume_at
        if start is None:
            start = next_sample(self.last_time or 0, self.fps or 1)
        return self._replace(resume_at=start, problem=None)

    def read_as_far_as(self, other: "Source") -> "Source":
        """Take over a reader's progress, and keep all that was learnt of the file meanwhile."""
        return self._replace(**{name: getattr(other, name) for name in _PROGRESS})

    def unlinked(self) -> "Source":
        return self._replace(continued_in=None, links=())
