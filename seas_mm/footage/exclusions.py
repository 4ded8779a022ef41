"""What to leave out of a folder of footage: the system's files, and what the user excludes."""

import os
import re
from collections.abc import Sequence
from pathlib import Path

from seas_mm.errors import InputError

_SYSTEM_NAMES = (
    # Synology
    r"@eaDir|#recycle|#snapshot|@sharesnap|@sharebin|@tmp|@SSRECMETA|@Syno\w+|\.Synology\w+",
    r"SYNO(?:PHOTO|FILE|VIDEO)[_:](?:THUMB|FILM|VIDEO).*",
    # QNAP
    r"@Recycle|@Recently-Snapshot|@Transcode|\.?@__\w+|\.@upload_cache|Network Recycle Bin ?\d*",
    # other NAS systems, Samba and programs that keep folders in step
    r"\.recycle(?:\.bin)?|\.?Recycle[ _]?Bin|trashbox|\.wdmc|\.webaxs|@thumbnails?|\.stversions",
    r"files_trashbin|files_versions|\.dropbox\.cache",
    # snapshots of ZFS, NetApp, btrfs, Ceph and Windows
    r"\.zfs|[.~@]snapshots?|\.snap|\.ckpt|timeshift(?:-btrfs)?|@GMT-[\d.-]+",
    # Windows
    r"\$Recycle\.Bin|RECYCLE[RD]|System Volume Information|FOUND\.\d{3}",
    r"AlbumArt(?:Small|_\{.*)\.jpg",
    # macOS
    r"\._.*|__MACOSX|\.Apple(?:Double|Desktop)|\.Spotlight-V100|\.DocumentRevisions-V100",
    r"\.TemporaryItems|Temporary Items|Network Trash Folder|Backups\.backupdb|\.MobileBackups",
    # Linux desktops and Android
    r"\.Trash(?:es|-\d+|ed-.*)?|\.(?:sh_)?thumb(?:nail)?s|lost\+found|LOST\.DIR|\.dtrash",
)
_SYSTEM = re.compile("|".join(_SYSTEM_NAMES), re.IGNORECASE)
_WILDCARD = re.compile(r"(\*\*/?|\*|\?|\[!?[^\]/]+\])")
_MEANINGS = {"**/": "(?:.*/)?", "**": ".*", "*": "[^/]*", "?": "[^/]"}


def is_system(name: str) -> bool:
    """Whether a file or folder of this name holds a system's previews, bin or snapshots."""
    return bool(_SYSTEM.fullmatch(name))


class Exclusions:
    """Shell patterns, in any case. A relative one matches the end of a path, at any depth."""

    def __init__(self, patterns: Sequence[str]) -> None:
        self._expressions = [_expression(pattern) for pattern in patterns if pattern]

    def match(self, path: str, is_folder: bool) -> bool:
        text = path.replace(os.sep, "/") + "/" * is_folder
        return any(expression.search(text) for expression in self._expressions)


def _expression(pattern: str) -> re.Pattern[str]:
    path = Path(os.path.expanduser(pattern))  # noqa: PTH111, as Path raises for "~old.mp4"
    spellings = [("^" if path.is_absolute() else "/", path.as_posix())]
    if len(path.parts) > 1 or pattern.startswith(("./", "~/")):
        # The folders that are walked have their links resolved.
        spellings.append(("^", Path(os.path.realpath(path)).as_posix()))
    # Recorders put brackets into names, so a pattern also matches as it is written.
    options = [
        anchor + "".join(map(translate, _WILDCARD.split(text)))
        for anchor, text in spellings
        for translate in (_wildcard, lambda part: _MEANINGS.get(part, re.escape(part)))
    ]
    end = "/" if pattern.endswith(("/", os.sep)) else "/?"
    try:
        return re.compile(rf"(?:{'|'.join(options)}){end}\Z", re.IGNORECASE | re.DOTALL)
    except re.error as error:
        raise InputError(f"{pattern!r} is no pattern to exclude by ({error.msg})") from error


def _wildcard(part: str) -> str:
    if part in _MEANINGS or not _WILDCARD.fullmatch(part):
        return _MEANINGS.get(part, re.escape(part))
    members = re.escape(part[1:-1]).replace(r"\-", "-")
    return f"[^/{members[1:]}]" if members.startswith("!") else f"[{members}]"
