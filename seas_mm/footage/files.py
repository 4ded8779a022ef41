"""Find footage on disk."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from itertools import takewhile
from pathlib import Path

from seas_mm.errors import InputError
from seas_mm.footage.exclusions import Exclusions, is_system
from seas_mm.footage.suffixes import IMAGE_SUFFIXES, VIDEO_SUFFIXES
from seas_mm.images import opened

_FOOTAGE_SUFFIXES = tuple(IMAGE_SUFFIXES | VIDEO_SUFFIXES)
ADAPT_MARK = "seas-adapt.lock"
_OWN_FOLDERS = ("seas-index.lock", ADAPT_MARK)


@dataclass
class Found:
    """The footage under some paths, and what was left out.

    Attributes:
        others: how many files are not footage, by their extension.
        system: the previews, bins and snapshots of NAS and desktop systems.
        excluded: how many files and folders matched a pattern. A folder counts once.
    """

    files: list[Path] = field(default_factory=list)
    others: int = 0
    system: list[Path] = field(default_factory=list)
    excluded: int = 0


def is_video(path: Path) -> bool:
    """Go by the extension; a file named without a known one is a video unless it is a picture."""
    if path.suffix.lower() in IMAGE_SUFFIXES | VIDEO_SUFFIXES:
        return path.suffix.lower() in VIDEO_SUFFIXES
    try:
        with opened(path):
            return False
    except InputError:
        return True


def find_footage(
    paths: Iterable[str | Path], complain: Callable[[str], None], exclude: Sequence[str] = ()
) -> Found:
    """Return the footage at or under ``paths``.

    Links to files come last, so that a recording is known by its own path and not by a link's.

    ``exclude`` applies below the folder that all paths share. So it thins out what a shell made
    of ``cameras/*``, but never matches a lone path or the folders above it.
    """
    named = dict.fromkeys(Path(os.path.realpath(Path(path).expanduser())) for path in paths)
    walk = _Walk(complain, Exclusions(exclude))
    levels = zip(*(path.parts for path in named), strict=False)
    shared = len(list(takewhile(lambda names: len(set(names)) == 1, levels)))
    for path in named:
        below = [path, *path.parents][: len(path.parts) - shared] if exclude else []
        if any(walk.excludes(str(part), part != path or path.is_dir()) for part in below):
            continue
        if os.path.isfile(path):  # noqa: PTH113, as Path raises where it may not look
            walk.files[path] = None
        else:
            walk.descend(path)
    system = [path for path in walk.system if path not in named]
    return Found(list(walk.files | walk.links), walk.others, system, len(walk.excluded))


class _Walk:
    """Lists each folder once, and asks the drive nothing about a plain file."""

    def __init__(self, complain: Callable[[str], None], exclusions: Exclusions) -> None:
        self._complain, self._exclusions = complain, exclusions
        self._visited: set[str] = set()
        self.files: dict[Path, None] = {}
        self.links: dict[Path, None] = {}
        self.system: list[Path] = []
        self.excluded: set[str] = set()
        self.others = 0

    def excludes(self, path: str, is_folder: bool) -> bool:
        if matched := self._exclusions.match(path, is_folder):
            self.excluded.add(path)
        return matched

    def descend(self, root: Path) -> None:
        waiting = deque([root])
        while waiting:
            folders = self._list(waiting.popleft())
            # Links wait until last, so that a folder is found under its own name.
            waiting.extend(Path(entry) for entry in folders if entry.is_symlink())
            waiting.extendleft(Path(entry) for entry in folders[::-1] if not entry.is_symlink())

    def _list(self, folder: Path) -> list[os.DirEntry[str]]:
        """Take a folder's files, and return the folders in it."""
        if (real := os.path.realpath(folder)) in self._visited:
            return []
        self._visited.add(real)
        try:
            with os.scandir(folder) as listing:
                entries = sorted(listing, key=lambda entry: entry.name)
        except OSError as error:
            self._complain(f"{folder}: {error.strerror}")
            return []
        if any(entry.name in _OWN_FOLDERS for entry in entries):
            return []
        folders = []
        for entry in entries:
            try:
                if self._take(folder, entry):
                    folders.append(entry)
            except OSError as error:
                self._complain(f"{entry.path}: {error.strerror}")
        return folders

    def _take(self, folder: Path, entry: os.DirEntry[str]) -> bool:
        """Sort one entry, and return whether it is a folder to go into."""
        name, is_folder = entry.name, entry.is_dir()
        if not is_folder and not name.lower().endswith(_FOOTAGE_SUFFIXES):
            self.others += name[0] != "."
        elif is_system(name):
            self.system.append(folder / name)
        elif name[0] == "." or self.excludes(entry.path, is_folder):
            return False
        elif is_folder:
            return True
        elif entry.is_file():
            (self.links if entry.is_symlink() else self.files)[folder / name] = None
        else:
            self._complain(f"{entry.path}: not a regular file, or a link to none")
        return False
