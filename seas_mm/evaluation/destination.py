"""Keep a file that is written for other programs from replacing anything else."""

from pathlib import Path

from seas_mm.errors import InputError
from seas_mm.paths import check_output


def check_destination(path: Path, opening: str, kind: str) -> None:
    """Refuse a path that cannot be written, or that holds anything but an earlier file of its kind.

    A reader does not say which files it read, so this is what keeps every input safe.

    Args:
        opening: how a file of this kind begins.
        kind: what an error calls such a file.
    """
    check_output(path)
    if path.exists():
        with path.open("rb") as file:
            if file.read(len(opening)) not in (b"", opening.encode()):
                raise InputError(f"{path}: exists and is not {kind}, so it is kept; name another")
