"""Hashes of files, remembered while the files stay as they are: compilers run to hundreds of MB."""

import functools
import hashlib
import os
import time
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from lanewise.support.cache import Cache, cache_home

Stamp = tuple[int, int, int, int] | None  # None for a file that is not there
_CAP = 16 * 10**6
_LARGE = 1 << 20  # such a file is remembered by itself, so that its neighbours can change
_SETTLED_NS = 2 * 10**9  # within a tick of the disk's clock, a file can change and keep its stamp
_DIGEST_BYTES = hashlib.sha256().digest_size
_NO_SOURCE = ("__pycache__", ".git")


def stamp(path: str | Path) -> Stamp:
    """What changes whenever the file does."""
    try:
        status = os.stat(path)  # noqa: PTH116 (making a Path of each of thousands would cost more than this)
    except OSError:
        return None
    return status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns


def file_sha256(path: Path) -> str:
    """Raises OSError."""
    return _remembered([str(path)], lambda: _digest(str(path))).hex()


def each_sha256(paths: Sequence[str]) -> list[str]:
    """For one entry of the cache. A file that cannot be read has a hash of zeros."""

    def digest(path: str) -> bytes:
        try:
            with open(path, "rb", buffering=0) as file:  # noqa: PTH123 (as in `stamp`)
                if os.fstat(file.fileno()).st_size <= _LARGE:
                    return hashlib.sha256(file.readall()).digest()
            return bytes.fromhex(file_sha256(Path(path)))
        except OSError:
            return bytes(_DIGEST_BYTES)

    joined = _remembered(paths, lambda: b"".join(map(digest, paths)), "each") if paths else b""
    return [joined[start : start + _DIGEST_BYTES].hex() for start in range(0, len(joined), _DIGEST_BYTES)]


def sha256_of(*values: object) -> str:
    """Of plain values."""
    return hashlib.sha256(repr(values).encode()).hexdigest()


def walk(folder: str, above: frozenset[str] = frozenset()) -> Iterator[tuple[str, bool]]:
    """The folder and all that it holds, in order and through links, each with whether it is a file."""
    yield folder, False
    if (real := os.path.realpath(folder)) in above:
        return
    try:
        entries = sorted(os.scandir(folder), key=lambda entry: entry.name)
    except OSError:
        return
    for entry in entries:
        try:
            is_file, is_folder = entry.is_file(), entry.is_dir()
        except OSError:
            continue
        if is_file:
            yield entry.path, True
        elif is_folder and entry.name not in _NO_SOURCE:
            yield from walk(entry.path, above | {real})


def _digest(path: str) -> bytes:
    with Path(path).open("rb") as file:
        return hashlib.file_digest(file, "sha256").digest()


def _remembered(paths: Sequence[str], compute: Callable[[], bytes], form: str = "one") -> bytes:
    """Of the processes that start together, one reads the files and the others wait for it."""
    stamps = list(map(stamp, paths))
    cache, name = _cache(cache_home()), sha256_of(form, paths, stamps)
    if known := cache.get(name):
        return known
    if any(each and abs(time.time_ns() - each[3]) < _SETTLED_NS for each in stamps):
        return compute()
    with cache.making(name, wait=True):
        if not (known := cache.get(name)):
            known = compute()
            if stamps == list(map(stamp, paths)):
                cache.put(name, known)
    return known


@functools.cache
def _cache(home: Path) -> Cache:
    """One for each `home`, so that its folder is listed once."""
    return Cache("hashes", cap=_CAP)
