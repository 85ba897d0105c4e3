"""Runs one selection under several releases, each in a process of its own."""

import re
import subprocess
import sys
from collections.abc import Sequence
from contextlib import closing, suppress
from dataclasses import dataclass
from pathlib import Path

from lanewise.build.choice import choose
from lanewise.build.packs import Pack
from lanewise.gate.bisect import Column
from lanewise.model import plain
from lanewise.model.errors import ExitCode, UsageError
from lanewise.results.disk import writing
from lanewise.results.file import NAME
from lanewise.results.folder import FolderLock, clear_run
from lanewise.results.reader import read_header, read_run

_NOTHING_SELECTED = 5  # pytest's code


@dataclass(frozen=True)
class Release:
    """A toolchain, assembler or pack to test, as it was named on the command line."""

    flag: str  # --toolchain, --assembler or --prebuilt
    given: str

    def prepare(self) -> None:
        if self.flag == "--prebuilt":
            Pack(Path(self.given))
        elif self.flag == "--assembler":
            choose(None, None, self.given, Path.cwd())
        else:
            choose(None, self.given, None, Path.cwd())


def run_each(releases: Sequence[Release], arguments: Sequence[str], out: Path, *, overwrite: bool) -> list[Column]:
    """Every one runs, since real bugs go good, bad, good. `arguments` are those of `lanewise run`."""
    for release in releases:  # so that a mistake in the last does not wait for the others to run
        release.prepare()
    columns = []
    with closing(FolderLock(out)):
        earlier = [path.parent for path in out.glob(f"*/{NAME}") if overwrite and _is_of_a_release(path.parent)]
        for number, release in enumerate(releases, 1):
            print(f"[{number}/{len(releases)}] {plain.line(release.given)}", end=": ", flush=True)
            folder = out / _folder_name(str(number), release.given)
            before = _last_written(folder)
            code, said = _run(release, [*arguments, *["--overwrite"] * overwrite], folder)
            # The folder still holds an earlier run's file, if this one ended before it could replace that.
            run = read_run(folder) if _last_written(folder) != before else None
            while run and earlier:
                if (stale := earlier.pop()) != folder:
                    _remove(stale, [Path(each.given) for each in releases])
            finished = run and run.complete and run.exit_code == code
            print(plain.block(said.rpartition("\n")[2] if finished else f"did not finish\n{said[-2000:]}"), flush=True)
            columns.append(Column(release.given, run if finished else None, code, release.flag == "--assembler"))
    return columns


def _run(release: Release, arguments: Sequence[str], folder: Path) -> tuple[int, str]:
    command = [sys.executable, "-P", "-m", "lanewise", "run", "--triage=0", *arguments]
    done = subprocess.run(
        [*command, f"{release.flag}={release.given}", f"--out={folder}"],
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        errors="replace",
    )
    if done.returncode in (ExitCode.USAGE, _NOTHING_SELECTED):
        print("not run")
        raise UsageError(done.stdout.strip())
    return done.returncode, done.stdout.strip()


def _folder_name(number: str, given: str) -> str:
    return re.sub(r"[^\w.]+", "-", f"{number}-{Path(given).name}")


def _last_written(folder: Path) -> int | None:
    return (folder / NAME).stat().st_mtime_ns if (folder / NAME).exists() else None


def _is_of_a_release(folder: Path) -> bool:
    """Whether a bisection wrote it, and not another run that the user keeps there."""
    try:
        options = read_header(folder).header.get("options", {})
    except UsageError:
        return False
    number, given = (
        folder.name.partition("-")[0],
        filter(None, map(options.get, ("toolchain", "assembler", "prebuilt"))),
    )
    return number.isdecimal() and any(folder.name == _folder_name(number, str(each)) for each in given)


def _remove(folder: Path, keep: Sequence[Path]) -> None:
    with closing(FolderLock(folder)), writing(folder / NAME):
        clear_run(folder, keep)
        (folder / NAME).unlink()
    with suppress(OSError):  # it holds something of the user's
        folder.rmdir()
