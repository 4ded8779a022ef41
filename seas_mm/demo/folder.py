"""Where the demo may work. Imports no library."""

from pathlib import Path

from seas_mm.datasets.demo_mark import MARK
from seas_mm.errors import InputError
from seas_mm.paths import check_output_folder


def check_demo_folder(folder: Path) -> None:
    check_output_folder(folder)
    if folder.exists() and any(folder.iterdir()) and not (folder / MARK).exists():
        raise InputError(f"{folder}: holds other files; name a new folder with --work-dir")
