"""Compiled modules on disk, shared between runs and between the processes of one run."""

import contextlib
import hashlib
import os
import tempfile
import warnings
from collections.abc import Iterator
from pathlib import Path

_DIGEST_BYTES = hashlib.sha256().digest_size
_NOT_STORED: set[str] = set()


def cache_home() -> Path:
    if chosen := os.environ.get("LANEWISE_CACHE"):
        return Path(chosen)
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "lanewise"


def stop_storing_modules() -> None:
    """For a process whose kernels will never be built again, and would crowd out those that will."""
    _NOT_STORED.add("modules")


class Busy(Exception):
    """Another process is making this entry."""


class Cache:
    """Blobs by name, each stored behind its checksum. A cache that cannot be written only costs time."""

    def __init__(self, section: str) -> None:
        self._folder = cache_home() / "v1" / section
        self._stores = section not in _NOT_STORED

    def get(self, name: str) -> bytes | None:
        try:
            stored = (self._folder / name).read_bytes()
        except OSError:
            return None
        checksum, blob = stored[:_DIGEST_BYTES], stored[_DIGEST_BYTES:]
        return blob if hashlib.sha256(blob).digest() == checksum else None

    def put(self, name: str, blob: bytes) -> None:
        if not self._stores:
            return
        try:
            self._folder.mkdir(parents=True, exist_ok=True)
            with tempfile.TemporaryDirectory(dir=self._folder) as scratch:
                draft = Path(scratch, name)
                draft.write_bytes(hashlib.sha256(blob).digest() + blob)
                draft.replace(self._folder / name)
        except OSError as error:
            advice = "set LANEWISE_CACHE to a writable folder"
            warnings.warn(f"builds are not cached in {cache_home()}: {error.strerror}; {advice}", stacklevel=1)

    @contextlib.contextmanager
    def making(self, name: str, *, wait: bool) -> Iterator[None]:
        """Keep other processes from making the same entry meanwhile."""
        import filelock  # slow to import, and a compiler's process has no use for it

        with contextlib.ExitStack() as held:
            try:
                if self._stores:
                    self._folder.mkdir(parents=True, exist_ok=True)
                    held.enter_context(filelock.FileLock(self._folder / f"{name}.lock", blocking=wait))
            except filelock.Timeout:
                raise Busy from None
            except OSError:
                pass  # put() will say why
            yield


def file_sha256(path: Path) -> str:
    """The hash of a file, remembered while the file stays as it is: compilers run to hundreds of MB."""
    status = path.stat()
    identity = (str(path), status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns)
    cache, name = Cache("hashes"), hashlib.sha256(repr(identity).encode()).hexdigest()
    if known := cache.get(name):
        return known.decode()
    with path.open("rb") as file:
        digest = hashlib.file_digest(file, "sha256").hexdigest()
    cache.put(name, digest.encode())
    return digest


def files_sha256(paths: list[Path]) -> str:
    """One hash over many files, wherever they lie."""
    return hashlib.sha256(repr([(path.name, file_sha256(path)) for path in sorted(paths)]).encode()).hexdigest()
