"""What the committer's process, the foreman and the workers tell each other.

Jobs and batches pass the foreman as bytes, so it needs none of their libraries.
"""

from dataclasses import dataclass, field
from typing import NamedTuple

from seas_mm.cluster.options import RayOptions

OTHER_CONTENT = "the file there has other content"


class Setup(NamedTuple):
    """The first message. ``scratch`` is a private folder, which whoever lives longer deletes."""

    options: RayOptions
    device: str | None
    scratch: str


class Recipe(NamedTuple):
    """How a worker gets the model. ``file`` is a checkpoint, unless it ``is_pickle``."""

    file: str
    is_pickle: bool
    name: str
    identity: str
    scale: tuple[int, int] | None
    precision: str | None


@dataclass
class Task:
    """A job, named by its source's id.

    Attributes:
        size: the bytes of the file that were hashed.
        is_light: whether it may go to a worker together with others, as a picture may.
        refusals: for each node that lacks the file, why.
    """

    id: str
    path: str
    size: int
    is_light: bool
    job: bytes
    refusals: dict[str, str] = field(default_factory=dict)


class Piece(NamedTuple):
    """Some pickled batches, the warnings that were logged meanwhile, and the tasks now done."""

    batches: bytes
    notes: list[str]
    ended: list[str]


class Staffed(NamedTuple):
    """Ray is up, and has room for so many workers."""

    workers: int


class Read(NamedTuple):
    batches: bytes


class Lost(NamedTuple):
    """The worker has died that had yet to finish these tasks."""

    ids: list[str]


class Unseen(NamedTuple):
    """No worker has this task's file."""

    id: str
    why: str


class Note(NamedTuple):
    text: str


class Failed(NamedTuple):
    text: str
