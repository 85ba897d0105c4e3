"""The folder of `--out`: one command at a time writes there, and `--overwrite` leaves nothing of the last run."""

import fcntl
import os
import re
import shutil
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from lanewise.model.errors import UsageError
from lanewise.results.disk import writing

REPLAYS, FINDINGS = "replays", "findings"
INDEX = f"{FINDINGS}/index.json"
PACK = "pack.zip"
ABOUT = "replay.json"  # in each replay folder
FINDING_OPENS = '"""A program that `lanewise fuzz` found and reduced."""'
_REPORTS = ("report.html", "report.md", "report.xml", "diff.html", "diff.md", "diff.xml", "diff.json")
_REPLAY_NAME = re.compile(r"[\w=.-]*-[0-9a-f]{8}")


class FolderLock:
    """Keeps other commands out of a folder. The lock is on the folder itself, and ends with the process."""

    def __init__(self, folder: Path, first_file: str = "") -> None:
        """Makes the folder. Raises UsageError if it is in use, or if `first_file` could not be written there."""
        with writing(folder / first_file):
            folder.mkdir(parents=True, exist_ok=True)
            tempfile.TemporaryFile(dir=folder).close()
            self._descriptor: int | None = os.open(folder, os.O_RDONLY)
        try:
            fcntl.flock(self._descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            self.close()
            raise UsageError(f"another run is writing to {folder}; wait for it, or choose another folder") from None
        except OSError:
            pass  # a file system with no locks, as a cluster's may be, can still hold results

    def close(self) -> None:
        """Let the next command in."""
        if self._descriptor is not None:
            os.close(self._descriptor)
            self._descriptor = None


def clear_run(folder: Path, keep: Sequence[Path] = ()) -> None:
    """Remove what Lanewise wrote beside a run's results, except for `keep`, which the new run reads."""
    root, kept = folder.resolve(), [path.resolve() for path in keep]
    for path in list(_written(folder)):
        real = path.resolve()
        if not any(real == each or (root in each.parents and each in real.parents) for each in kept):
            with writing(path):
                if path.is_dir() and not path.is_symlink():
                    shutil.rmtree(path)
                else:
                    path.unlink()
    for inner in (*_replay_homes(folder), folder / FINDINGS / "__pycache__", folder / FINDINGS):
        with suppress(OSError):  # it holds something of the user's
            inner.rmdir()


def _replay_homes(folder: Path) -> tuple[Path, Path]:
    return folder / REPLAYS, folder / FINDINGS / REPLAYS


def _written(folder: Path) -> Iterator[Path]:
    yield from (folder / name for name in (*_REPORTS, INDEX, PACK, f"{PACK}.partial") if (folder / name).is_file())
    for replay in (path for home in _replay_homes(folder) for path in home.glob("*")):
        # A run that was killed may have left one without its description.
        if replay.is_dir() and ((replay / ABOUT).exists() or _REPLAY_NAME.fullmatch(replay.name)):
            yield replay
    for test in folder.glob(f"{FINDINGS}/test_*.py"):
        with suppress(OSError, UnicodeError):
            if test.read_text(encoding="utf-8").startswith(FINDING_OPENS):
                yield from (test, *test.parent.glob(f"__pycache__/{test.stem}.*.pyc"))
