"""The errors that are the user's to mend, as opposed to bugs."""


class InputError(ValueError):
    """A bad file, argument or set-up. The message names it and the cause."""


class StorageError(InputError):
    """An index is damaged or cannot be written, so nothing more can be done with it."""


class NotFoundError(InputError):
    """What was named is not in the index, or no longer."""


class MissingPackageError(InputError):
    """An optional part of the installation is needed."""


class DownloadError(InputError):
    def __init__(self, cause: object, advice: str = "") -> None:
        reason = (str(cause).strip() or type(cause).__name__).splitlines()[0]
        super().__init__(f"the download failed ({reason}){advice}")


def one_line(path: object, error: Exception) -> str:
    """Say why a file could not be read, whatever went wrong."""
    if isinstance(error, InputError):
        return str(error)
    if isinstance(error, MemoryError):
        return f"{path}: too large for this machine's memory"
    cause = getattr(error, "strerror", None) or f"{type(error).__name__}: {error}".splitlines()[0]
    return f"{path}: cannot be read ({cause})"
