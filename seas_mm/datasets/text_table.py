"""Read a table of numbers from text, as editors and spreadsheets save it."""

import csv
import math
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from seas_mm.errors import InputError

MAX_BYTES = 1 << 30
_SYNONYMS = {
    "id": ("pid", "personid", "trackid", "identity", "person", "track"),
    "frame": ("frameid", "framenumber", "image", "imagename", "file", "filename", "name"),
    "x": ("left", "bbleft", "x1", "xmin"),
    "y": ("top", "bbtop", "y1", "ymin"),
    "w": ("width", "bbwidth"),
    "h": ("height", "bbheight"),
}
_COLUMN_OF = {name: column for column, names in _SYNONYMS.items() for name in (column, *names)}
_NUMBER = re.compile(r"[+-]?(\d+[.,]?\d*|[.,]\d+)(e[+-]?\d+)?", re.IGNORECASE)


@dataclass
class Row:
    """One line's fields; ``place`` names its file and line."""

    place: str
    fields: list[str]

    def number(self, column: int) -> float:
        text = self.fields[column]
        value = float(text.replace(",", ".")) if _NUMBER.fullmatch(text) else math.nan
        if not math.isfinite(value):
            raise InputError(f"{self.place}: column {column + 1} is {text!r}, not a number")
        if re.fullmatch(r"[+-]?[1-9],\d{3}", text):
            raise InputError(
                f"{self.place}: {text!r} may be a fraction or thousands; "
                "write a decimal point and no thousands separator"
            )
        return value

    def integer(self, column: int) -> int:
        value = self.number(column)
        if not value.is_integer():
            raise InputError(f"{self.place}: column {column + 1} is {value}, not a whole number")
        return int(value)


def read_bytes(path: Path) -> bytes:
    """Return an annotation file's content, or an error that names it."""
    try:
        if path.stat().st_size > MAX_BYTES:
            raise InputError(f"{path}: over the limit of {MAX_BYTES >> 30} GiB for annotations")
        return path.read_bytes()
    except OSError as error:
        raise InputError(f"{path}: cannot be read ({error.strerror})") from error


def read_rows(path: Path, columns: Sequence[str]) -> Iterator[Row]:
    """Yield the rows, their first fields in the order of ``columns``.

    Blank lines, ``#`` comments and lines above the table are passed over. A header that names all
    of ``columns`` may give them another order.
    """
    text = read_bytes(path).decode("utf-8-sig", errors="replace")
    if "\0" in text:
        raise InputError(f"{path}: not UTF-8 text; if it is UTF-16, save it as UTF-8")
    order: list[int] = []
    titles: list[list[str]] = []
    width = 0
    marks: dict[str, str] = {}
    for number, line in enumerate(text.splitlines(), 1):
        place = f"{path}, line {number}"
        fields = _split(line.replace("\N{MINUS SIGN}", "-"), place)
        if not any(fields) or fields in titles:
            continue
        if sum(bool(_NUMBER.fullmatch(field)) for field in fields) < 3 and not width:
            order = _header_order(fields, columns, place) or order
            titles.append(fields)
        elif not fields[0].startswith("#"):
            width = width or len(fields)
            if len(fields) != width or width < max(len(columns), len(order)):
                raise InputError(
                    f"{place}: {len(fields)} columns, where {max(width, len(columns))} are "
                    f"expected, starting with {', '.join(columns)}"
                )
            _check_decimal_marks(fields, place, marks)
            rest = [field for index, field in enumerate(fields) if index > max(order, default=-1)]
            yield Row(place, [fields[index] for index in order] + rest)
    if titles and not width and not order:
        raise InputError(f"{path}: holds no rows of {', '.join(columns)}")


def _check_decimal_marks(fields: list[str], place: str, seen: dict[str, str]) -> None:
    """Beside decimal commas, 1.250 may mean thousands. ``seen`` keeps an example of each mark."""
    for field in fields:
        for mark in ".,":
            if mark in field and mark not in seen and re.fullmatch(r"[\d.,+-]+", field):
                seen[mark] = f"{place}: {field!r}"
    if len(seen) > 1:
        raise InputError(
            f"{seen['.']} has a point, but other numbers have a comma; "
            "write one decimal mark and no thousands separator"
        )


def _split(line: str, place: str) -> list[str]:
    line = line.replace("\N{NO-BREAK SPACE}", " ").strip()
    bare = re.sub(r'"[^"]*"', '""', line)
    separator = next((mark for mark in ";|\t" if bare.count(mark) > 2), None)
    if separator is None:
        # Between spaces, a comma is a decimal mark.
        spaced = len(re.findall(r"[^,\s]\s+[^,\s]", bare)) > 2
        separator = " " if spaced or "," not in bare else ","
    if separator == " ":
        line = line.replace("\t", " ")
    try:
        cells = next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])
    except csv.Error as error:
        raise InputError(f"{place}: {error}") from error
    fields = [cell.strip() for cell in cells]
    while fields and not fields[-1]:
        fields.pop()
    while fields and not fields[0]:
        fields.pop(0)
    return fields


def _header_order(fields: list[str], columns: Sequence[str], place: str) -> list[int]:
    words = [re.sub(r"[^a-z0-9]", "", field.lower()) for field in fields if field != "#"]
    if {"x2", "xmax", "right"} & set(words) and {"y2", "ymax", "bottom"} & set(words):
        raise InputError(f"{place}: the header names corners, but boxes are x, y, width, height")
    names = [_COLUMN_OF.get(word) for word in words]
    return [names.index(column) for column in columns] if set(columns) <= set(names) else []
