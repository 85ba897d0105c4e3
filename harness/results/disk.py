"""A disk that is full or read-only."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from lanewise.model.errors import UsageError


class CannotWrite(UsageError):
    """It names the file and the cause."""


@contextmanager
def writing(path: Path) -> Iterator[None]:
    """Turns an OSError in the block into a CannotWrite that names `path`."""
    try:
        yield
    except OSError as error:
        raise CannotWrite(f"cannot write {path}: {error.strerror}") from None
