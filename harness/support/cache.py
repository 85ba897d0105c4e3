"""Compiled modules on disk, shared between runs and between the processes of one run."""

import contextlib
import fcntl
import hashlib
import os
import re
import secrets
import threading
import time
import warnings
from collections.abc import Iterator
from pathlib import Path

from lanewise.model.errors import State, Unavailable

_DIGEST_BYTES = hashlib.sha256().digest_size
_DEFAULT_SIZE = "2G"
_UNITS = {"": 1, "K": 10**3, "M": 10**6, "G": 10**9, "T": 10**12}
_BLOCK = 4096  # what the least file takes of a disk
_SLACK = 10  # a process looks at the size after it has written this share of the cap
_ABANDONED_AFTER = 3600  # seconds


def cache_home() -> Path:
    """The folder that LANEWISE_CACHE names, or else `lanewise` in the user's cache folder."""
    if chosen := os.environ.get("LANEWISE_CACHE"):
        return Path(chosen).absolute()  # a test may change the folder
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "lanewise"


def cache_size() -> int:
    """The cap, in bytes."""
    given = os.environ.get("LANEWISE_CACHE_SIZE") or _DEFAULT_SIZE
    if not (size := re.fullmatch(r"\s*(\d+(?:\.\d+)?)\s*([KMGT]?)B?\s*", given.upper())):
        raise Unavailable(State.BROKEN, f"LANEWISE_CACHE_SIZE is {given!r}", "set it to a size, such as 500M or 2G")
    return int(float(size[1]) * _UNITS[size[2]])


class Busy(Exception):
    """Another process is making this entry."""


class Cache:
    """Blobs by name, each stored behind its checksum. A cache that cannot be written only costs time.

    An entry's time of modification is that of its last use, since many disks keep no time of access.
    """

    def __init__(self, section: str, *, cap: int | None = None) -> None:
        self._folder = cache_home() / "v1" / section
        self._cap = cache_size() if cap is None else cap
        self._stores = self._cap > 0
        self._room = 0  # that this process may fill before it looks again
        self._trimming = threading.Lock()

    def get(self, name: str) -> bytes | None:
        try:
            stored = (self._folder / name).read_bytes()
        except OSError:
            return None
        with contextlib.suppress(OSError):
            os.utime(self._folder / name)
        checksum, blob = stored[:_DIGEST_BYTES], stored[_DIGEST_BYTES:]
        return blob if hashlib.sha256(blob).digest() == checksum else None

    def put(self, name: str, blob: bytes) -> None:
        stored = hashlib.sha256(blob).digest() + blob
        if not self._stores or _on_disk(len(stored)) > self._cap:
            return
        draft = self._folder / f"{name}.{secrets.token_hex(8)}.draft"
        try:
            self._folder.mkdir(parents=True, exist_ok=True)
            with self._trimming:
                self._make_room(_on_disk(len(stored)))
                draft.write_bytes(stored)
                draft.replace(self._folder / name)
        except OSError as error:
            with contextlib.suppress(OSError):
                draft.unlink()
            advice = "set LANEWISE_CACHE to a folder that has room and can be written"
            warnings.warn(f"builds are not cached in {cache_home()}: {error.strerror}; {advice}", stacklevel=1)

    @contextlib.contextmanager
    def making(self, name: str, *, wait: bool) -> Iterator[None]:
        """Keep other processes from making the same entry meanwhile."""
        with contextlib.ExitStack() as held:
            if self._stores:
                with contextlib.suppress(OSError):  # put() will say why
                    self._folder.mkdir(parents=True, exist_ok=True)
                    held.enter_context(locked(self._folder / f"{name}.lock", wait=wait))
            yield

    def _make_room(self, size: int) -> None:
        """Drop what was used longest ago. A listing is dear, so this clears room for many entries at a time."""
        if size > self._room:
            self._room = max(size, self._cap // _SLACK)
            kept = self._room
            for _, taken, path in sorted(self._entries(), reverse=True):
                if (kept := kept + taken) > self._cap:
                    path.unlink(missing_ok=True)
        self._room -= size

    def _entries(self) -> Iterator[tuple[int, int, Path]]:
        """Each one's last use and size. What killed processes have left is removed on the way."""
        for path in self._folder.iterdir():
            with contextlib.suppress(OSError, Busy):  # another process has removed it, or holds it
                if path.suffix == ".lock":
                    with locked(path, wait=False):
                        continue
                status = path.stat()
                if path.suffix == ".draft":
                    if time.time() - status.st_mtime > _ABANDONED_AFTER:
                        path.unlink()
                elif re.fullmatch(r"[0-9a-f]{64}", path.name):
                    yield status.st_mtime_ns, _on_disk(status.st_size), path


def _on_disk(size: int) -> int:
    return size + -size % _BLOCK


@contextlib.contextmanager
def locked(path: Path, *, wait: bool) -> Iterator[None]:
    """The holder removes the file before it lets go, so whoever was waiting on that file must start again."""
    while True:
        with path.open("ab") as file:
            try:
                fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB * (not wait))
            except BlockingIOError:
                raise Busy from None
            try:
                current = os.path.samestat(os.fstat(file.fileno()), path.stat())
            except FileNotFoundError:
                current = False
            if current:
                try:
                    yield
                finally:
                    with contextlib.suppress(OSError):
                        path.unlink()
                return
