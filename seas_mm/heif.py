"""Let Pillow read HEIC pictures (ISO/IEC 23008-12), with FFmpeg's decoder.

A phone's picture is a grid of HEVC tiles. PyAV decodes them but does not tell where they go,
so the boxes that do are read here.
"""

import io
import struct
from collections import defaultdict
from collections.abc import Iterator
from typing import Any

from PIL import Image, ImageFile

_BRANDS = (b"heic", b"heix", b"heim", b"heis", b"hevc", b"hevx", b"mif1", b"msf1")
_QUARTER_TURNS = (Image.Transpose.ROTATE_90, Image.Transpose.ROTATE_180, Image.Transpose.ROTATE_270)
_MIRRORS = (Image.Transpose.FLIP_TOP_BOTTOM, Image.Transpose.FLIP_LEFT_RIGHT)
_FULL_RANGE, _LIMITED_RANGE = 2, 1  # as FFmpeg numbers them


class _Fields(io.BytesIO):
    def number(self, size: int) -> int:
        if len(data := self.read(size)) < size:
            raise ValueError("the file is cut short")
        return int.from_bytes(data, "big")

    def version(self) -> int:
        return self.number(4) >> 24

    def boxes(self) -> Iterator[tuple[bytes, "_Fields"]]:
        while len(head := self.read(8)) == 8:
            size, name = struct.unpack(">I4s", head)
            length = self.number(8) - 16 if size == 1 else size - 8
            yield name, _Fields(self.read(length))  # a size of 0 means "to the end"


class _Items:
    """The pictures, tiles and EXIF blocks of a file, by their numbers."""

    def __init__(self, data: bytes) -> None:
        meta = next(body for name, body in _Fields(data).boxes() if name == b"meta")
        meta.version()
        boxes = dict(meta.boxes())
        self.primary = boxes[b"pitm"].number(4 if boxes[b"pitm"].version() else 2)
        self.kinds = dict(_kinds(boxes[b"iinf"]))
        self.links = dict(_links(boxes[b"iref"])) if b"iref" in boxes else {}
        self.properties = _properties(boxes[b"iprp"])
        self._extents = _extents(boxes[b"iloc"])
        self._stores = (data, boxes.get(b"idat", _Fields()).getvalue())

    def data(self, item: int) -> bytes:
        parts = []
        for store, start, length in self._extents[item]:
            parts.append(self._stores[store][start : start + length if length else None])
            if len(parts[-1]) < length:
                raise ValueError("the file is cut short")
        return b"".join(parts)

    def exif(self) -> bytes | None:
        for item, kind in self.kinds.items():
            if kind == b"Exif" and self.primary in self.links.get((b"cdsc", item), [self.primary]):
                data = self.data(item)
                return b"Exif\0\0" + data[4 + int.from_bytes(data[:4], "big") :]
        return None


class HeifImageFile(ImageFile.ImageFile):
    """The main picture of a HEIC file, already upright. Its EXIF orientation only repeats that."""

    format = "HEIF"

    def _open(self) -> None:
        file: Any = self.fp
        try:
            self._items = items = _Items(file.read())
        except (KeyError, StopIteration):
            raise SyntaxError("no HEIF picture") from None
        self._tiles = items.links.get((b"dimg", items.primary), [items.primary])
        if {items.kinds.get(tile) for tile in self._tiles} != {b"hvc1"}:
            raise SyntaxError("not HEVC")  # Pillow then tries its other formats, such as AVIF
        self._properties = items.properties[items.primary]
        self._stored_size = size = struct.unpack(">4xII", self._properties[b"ispe"])
        for name, value in self._properties.items():
            if name == b"clap":
                left, top, right, bottom = _crop(value, size)
                size = right - left, bottom - top
            elif name == b"irot" and value[0] % 2:
                size = size[::-1]
        self._mode, self._size, self._decoded = "RGB", size, False
        if exif := items.exif():
            self.info["exif"] = exif

    def load(self) -> Any:
        if not self._decoded:
            picture = self._decode()
            for name, value in self._properties.items():
                if name == b"clap":
                    picture = picture.crop(_crop(value, picture.size))
                elif name == b"irot" and value[0] % 4:
                    picture = picture.transpose(_QUARTER_TURNS[value[0] % 4 - 1])
                elif name == b"imir":
                    picture = picture.transpose(_MIRRORS[value[0] % 2])
            self.im, self._decoded = picture.im, True
        return Image.Image.load(self)

    def _decode(self) -> Image.Image:
        items = self._items
        columns = items.data(items.primary)[3] + 1 if items.kinds[items.primary] == b"grid" else 1
        picture = Image.new("RGB", self._stored_size)
        for place, item in enumerate(self._tiles):
            tile = _decode_tile(items.data(item), self._properties | items.properties[item])
            row, column = divmod(place, columns)
            picture.paste(tile, (column * tile.width, row * tile.height))
        return picture


def register() -> None:
    Image.register_open(
        HeifImageFile.format,
        HeifImageFile,
        lambda head: head[4:8] == b"ftyp" and head[8:12] in _BRANDS,
    )


def _decode_tile(data: bytes, properties: dict[bytes, bytes]) -> Image.Image:
    import av  # training reads pictures too, and has no other use for FFmpeg

    decoder: Any = av.CodecContext.create("hevc", "r")
    decoder.extradata = properties[b"hvcC"]
    frames = decoder.decode(av.Packet(data)) + decoder.decode(None)
    if not frames:
        raise ValueError("a tile is damaged")
    frame = frames[0]
    if colours := properties.get(b"nclx"):
        frame.colorspace, full = struct.unpack_from(">8xHB", colours)
        frame.color_range = _FULL_RANGE if full & 0x80 else _LIMITED_RANGE
    return Image.fromarray(frame.to_ndarray(format="rgb24", src_color_range=frame.color_range))


def _crop(aperture: bytes, size: tuple[int, ...]) -> tuple[int, int, int, int]:
    """Read a width, a height and the offsets of their centre, each a fraction."""
    terms = struct.unpack(">8i", aperture)
    width, height, across, down = (a / b for a, b in zip(terms[::2], terms[1::2], strict=True))
    left, top = int((size[0] - width) / 2 + across), int((size[1] - height) / 2 + down)
    if min(left, top) < 0 or left + width > size[0] + 1 or top + height > size[1] + 1:
        raise ValueError("its visible part lies outside it")
    return left, top, left + round(width), top + round(height)


def _kinds(box: _Fields) -> Iterator[tuple[int, bytes]]:
    box.read(4 if box.version() else 2)
    for _, entry in box.boxes():
        yield entry.number(4 if entry.version() > 2 else 2), entry.read(6)[2:]


def _links(box: _Fields) -> Iterator[tuple[tuple[bytes, int], list[int]]]:
    size = 4 if box.version() else 2
    for name, link in box.boxes():
        yield (name, link.number(size)), [link.number(size) for _ in range(link.number(2))]


def _properties(box: _Fields) -> dict[int, dict[bytes, bytes]]:
    """Return each item's properties, in the order in which they apply."""
    boxes = list(box.boxes())
    shared = [(name, body.getvalue()) for name, body in dict(boxes)[b"ipco"].boxes()]
    properties: dict[int, dict[bytes, bytes]] = defaultdict(dict)
    for table in (body for name, body in boxes if name == b"ipma"):
        head = table.number(4)
        size, mask = (2, 0x7FFF) if head & 1 else (1, 0x7F)
        for _ in range(table.number(4)):
            item = table.number(4 if head >> 24 else 2)
            for place in filter(None, [table.number(size) & mask for _ in range(table.number(1))]):
                name, value = shared[place - 1]
                properties[item][value[:4] if name == b"colr" else name] = value
    return properties


def _extents(box: _Fields) -> dict[int, list[tuple[int, int, int]]]:
    """Return each item's pieces: 0 for the file or 1 for its "idat" box, a start and a length."""
    version = box.version()
    offset_size, length_size = divmod(box.number(1), 16)
    base_size, index_size = divmod(box.number(1), 16)
    id_size = 4 if version == 2 else 2
    extents = defaultdict(list)
    for _ in range(box.number(id_size)):
        item, store = box.number(id_size), box.number(2 if version else 0) & 0xF
        box.read(2)
        base = box.number(base_size)
        for _ in range(box.number(2)):
            box.read(index_size if version else 0)
            extents[item].append((store, base + box.number(offset_size), box.number(length_size)))
    return extents
