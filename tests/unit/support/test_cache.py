"""The cache's cap and locks, and what comes of damage and of a disk that takes nothing."""

import errno
import hashlib
import os
import threading
import time
from pathlib import Path

import pytest

from lanewise.model.errors import Unavailable
from lanewise.support.cache import Busy, Cache, cache_size

BLOB = bytes(4000)  # one block, with its checksum


def name(number):
    return hashlib.sha256(str(number).encode()).hexdigest()


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.setenv("LANEWISE_CACHE", str(tmp_path))
    monkeypatch.setenv("LANEWISE_CACHE_SIZE", str(4 * 4096))
    (tmp_path / "v1" / "modules").mkdir(parents=True)
    return tmp_path / "v1" / "modules"


@pytest.mark.parametrize(("given", "size"), [("", 2 * 10**9), ("0", 0), ("500M", 5 * 10**8), ("1.5 gb", 15 * 10**8)])
def test_the_cap_is_read_from_the_environment(monkeypatch, given, size):
    monkeypatch.setenv("LANEWISE_CACHE_SIZE", given)
    assert cache_size() == size


@pytest.mark.parametrize("given", ["-1", "big", "2X", "nan"])
def test_a_cap_that_is_no_size_is_refused(monkeypatch, given):
    monkeypatch.setenv("LANEWISE_CACHE_SIZE", given)
    with pytest.raises(Unavailable, match=f"LANEWISE_CACHE_SIZE is '{given}'"):
        cache_size()


def test_what_was_used_longest_ago_goes_first(folder):
    cache = Cache("modules")
    for number in range(4):
        cache.put(name(number), BLOB)
        os.utime(folder / name(number), (number, number))
    assert cache.get(name(0)) == BLOB
    cache.put(name(4), BLOB)
    cache.put(name(5), BLOB)
    assert {path.name for path in folder.iterdir()} == set(map(name, (0, 3, 4, 5)))


def test_the_cap_holds_as_entries_stream_through(folder):
    cache = Cache("modules", cap=100_000)
    for number in range(100):
        cache.put(name(number), bytes(400 * number))
        assert cache.get(name(number)) is not None
        assert sum(path.stat().st_size for path in folder.iterdir()) <= 100_000


def test_an_entry_beyond_the_cap_evicts_nothing(folder):
    cache = Cache("modules")
    cache.put(name(0), BLOB)
    cache.put(name(1), 5 * BLOB)
    assert [path.name for path in folder.iterdir()] == [name(0)]


def test_toolchains_and_strangers_files_are_never_evicted(folder):
    others = [folder.parent / "toolchains" / "nvrtc-1.2.3" / name(0), folder / "notes.txt"]
    for path in others:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(9 * BLOB)
        os.utime(path, (0, 0))
    for number in range(9):
        Cache("modules").put(name(number), BLOB)
    assert all(path.exists() for path in others)


def test_what_a_killed_run_left_is_cleared_but_not_what_is_in_use(folder):
    cache, fresh = Cache("modules"), folder / f"{name(2)}.1.draft"
    for path in (folder / f"{name(0)}.lock", folder / f"{name(1)}.1.draft", fresh):
        path.touch()
    os.utime(folder / f"{name(1)}.1.draft", (0, 0))
    with cache.making(name(3), wait=False):
        cache.put(name(3), BLOB)
        with pytest.raises(Busy), cache.making(name(3), wait=False):
            pass
    assert set(folder.iterdir()) == {fresh, folder / name(3)}


def test_a_lock_that_removes_its_file_still_admits_one_at_a_time(folder):
    inside, seen = [], []

    def contend():
        for _ in range(20):
            with Cache("modules").making(name(0), wait=True):
                inside.append(1)
                time.sleep(0.001)
                seen.append(len(inside))
                inside.pop()

    threads = [threading.Thread(target=contend) for _ in range(4)]
    for step in (threading.Thread.start, threading.Thread.join):
        for thread in threads:
            step(thread)
    assert seen == [1] * 80
    assert not list(folder.iterdir())


@pytest.mark.parametrize(
    "damage", [lambda stored: b"", lambda stored: stored[:-1], lambda stored: stored[:-1] + b"\1"], ids=range(3)
)
def test_a_damaged_entry_is_missing_and_can_be_replaced(folder, damage):
    cache, path = Cache("modules"), folder / name(0)
    cache.put(name(0), BLOB)
    path.write_bytes(damage(path.read_bytes()))
    assert cache.get(name(0)) is None
    cache.put(name(0), BLOB)
    assert cache.get(name(0)) == BLOB


@pytest.mark.parametrize(("code", "written"), [(errno.ENOSPC, 100), (errno.EROFS, None)], ids=["full", "read-only"])
def test_a_disk_that_takes_nothing_is_named_and_still_read(folder, monkeypatch, code, written):
    cache, write = Cache("modules"), Path.write_bytes
    cache.put(name(0), BLOB)

    def refuse(path, content):
        if written:
            write(path, content[:written])
        raise OSError(code, os.strerror(code))

    monkeypatch.setattr(Path, "write_bytes", refuse)
    with pytest.warns(UserWarning, match=f"not cached in {folder.parent.parent}: {os.strerror(code)}; set LANEWISE_"):
        cache.put(name(1), BLOB)
    assert [path.name for path in folder.iterdir()] == [name(0)]
    assert cache.get(name(0)) == BLOB
