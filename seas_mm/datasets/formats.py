"""The known dataset formats, and how to open one."""

from collections.abc import Callable
from dataclasses import dataclass, field
from inspect import signature
from pathlib import Path
from typing import Any

from seas_mm.datasets.coco import is_coco, read_coco
from seas_mm.datasets.cuhk_sysu import is_cuhk_sysu, read_cuhk_sysu
from seas_mm.datasets.footage import Rules
from seas_mm.datasets.mot import is_mot, read_mot
from seas_mm.datasets.problems import Problems
from seas_mm.datasets.prw import is_prw, read_prw
from seas_mm.datasets.structures import Split
from seas_mm.errors import InputError


@dataclass
class Format:
    """A dataset format.

    Attributes:
        reader: called with the root, ``train`` or ``test``, a ``Problems`` and any options.
        recognises: tells whether a folder is such a dataset's root.
        landmark: what ``recognises`` looks for, in words.
        official: a benchmark's published counts, by split.
    """

    reader: Callable[..., Split]
    recognises: Callable[[Path], bool]
    landmark: str
    official: dict[str, dict[str, int]] = field(default_factory=dict)

    def locate(self, data_root: str | Path) -> Path:
        """Return the root, which may lie one folder down, as archives unpack."""
        folder = Path(data_root).expanduser()
        if not folder.is_dir():
            raise InputError(f"{folder}: no such folder; name the dataset's with --data-root")
        if self.recognises(folder):
            return folder
        found = [c for c in sorted(folder.iterdir()) if c.is_dir() and self.recognises(c)]
        if len(found) > 1:
            names = ", ".join(child.name for child in found)
            raise InputError(f"{folder}: holds several datasets ({names}); name one")
        if not found:
            raise InputError(f"{folder}: no {self.landmark} here or one folder down")
        return found[0]

    def read(self, data_root: str | Path, split: str, problems: Problems, **options: Any) -> Split:
        """Read a split, recording its faults in ``problems``."""
        root = self.locate(data_root)
        known = _option_names(self.reader)
        if unknown := sorted(options.keys() - known):
            listed = ", ".join(sorted(known)) or "none"
            raise InputError(f"this format has no option {unknown[0]!r}; it has {listed}")
        result = Split([])
        with problems.caught():
            result = self.reader(root, split, problems, **options)
        if not result.scenes and not problems.errors:
            problems.errors.append(f"{root}: the {split} split has no images")
        return result


def _option_names(reader: Callable[..., Split]) -> set[str]:
    names = set(list(signature(reader).parameters)[3:])
    return names - {"rules"} | set(signature(Rules).parameters) if "rules" in names else names


FORMATS = {
    "prw": Format(
        read_prw,
        is_prw,
        "frame_test.mat",
        {
            "train": {"images": 5704, "boxes": 18048, "people": 483},
            "test": {"images": 6112, "boxes": 25062, "queries": 2057},
        },
    ),
    "cuhk-sysu": Format(
        read_cuhk_sysu,
        is_cuhk_sysu,
        "annotation/Images.mat",
        {"train": {"images": 11206, "people": 5532}, "test": {"images": 6978, "queries": 2900}},
    ),
    "mot": Format(read_mot, is_mot, "SEQUENCE/gt/gt.txt"),
    "coco": Format(read_coco, is_coco, "COCO JSON file"),
}


def find_format(name: str) -> Format:
    if name not in FORMATS:
        raise InputError(f"no dataset format {name!r}; choose one of {', '.join(FORMATS)}")
    return FORMATS[name]
