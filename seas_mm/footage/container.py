"""Open a video file, and tell its own faults from those of the drive."""

import errno
from collections.abc import Generator, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, BinaryIO

import av

from seas_mm.errors import InputError

# FFmpeg gets an open file and no protocol, so a playlist under a video's name can open nothing.
_OPTIONS = {"protocol_whitelist": "none"}
_SEEK_ERRORS = (errno.EINVAL, errno.EOVERFLOW)  # a damaged file points outside itself


class Reader:
    """Reads a file for FFmpeg, which would take a failed read for damage or for the file's end.

    A failure ends the data, and :meth:`check` raises it. ``read`` is a generator's ``send``,
    since a plain method could meet a KeyboardInterrupt before its ``try``, and PyAV would drop it.
    """

    def __init__(self, file: BinaryIO) -> None:
        self.name, self.seek, self.tell = file.name, file.seek, file.tell
        self._failures: list[BaseException] = []
        reads = self._reads(file, self._failures)
        next(reads)
        self.read = reads.send

    def check(self) -> None:
        for failure in self._failures:
            if isinstance(failure, OSError):
                failure.filename = self.name
            raise failure

    @staticmethod
    def _reads(file: BinaryIO, failures: list[BaseException]) -> Generator[bytes, int, None]:
        data = b""
        try:
            while True:
                data = file.read((yield data))
        except GeneratorExit:
            raise
        except BaseException as failure:
            failures.append(failure)
        while True:
            yield b""


@contextmanager
def open_video(path: Path) -> Iterator[tuple[Any, Any]]:
    """Yield the container and its picture stream. A fault inside the block names the file.

    Raises:
        InputError: the file is at fault, and would be again.
        OSError: the drive is, so a later run may do better.
    """
    with open_with_reader(path) as (container, stream, _):
        yield container, stream


@contextmanager
def open_with_reader(path: Path) -> Iterator[tuple[Any, Any, Reader]]:
    with path.open("rb", buffering=0) as file:
        if not file.read(1):
            raise InputError(f"{path}: not a readable video (it is empty)")
        file.seek(0)
        reader: Any = Reader(file)
        try:
            with av.open(
                reader, "r", container_options=_OPTIONS, metadata_errors="replace"
            ) as container:
                stream: Any = container.streams.best("video")
                if stream is None or stream.codec_context is None:
                    raise InputError(f"{path}: holds no video in a known codec")
                yield container, stream, reader
        except (av.FFmpegError, OSError) as error:
            if not is_files_fault(error):
                raise
            raise InputError(f"{path}: not a readable video ({error.strerror})") from error
        finally:
            reader.check()


def is_files_fault(error: BaseException) -> bool:
    """PyAV makes an OSError of any error number, though a decoder's -1 is no lack of permission."""
    return isinstance(error, av.FFmpegError) or getattr(error, "errno", None) in _SEEK_ERRORS


def kind_of(container: Any) -> str:
    """Return the first of the names of the container's format, such as "mov" for an MP4."""
    return container.format.name.partition(",")[0]


def is_bare(container: Any) -> bool:
    """Whether the file is a codec's stream alone, which holds no timestamps."""
    flag = container.format.flags & av.format.Flags.no_timestamps.value
    return bool(flag) or kind_of(container).endswith("_pipe")
