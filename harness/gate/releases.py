"""Runs one selection under several releases, each in a process of its own."""

import re
import subprocess
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from lanewise.build.packs import Pack
from lanewise.build.toolchains import find_toolchain
from lanewise.errors import ExitCode, UsageError
from lanewise.gate.bisect import Column
from lanewise.results.file import NAME
from lanewise.results.reader import read_run
from lanewise.runtime.discovery import releases as installable

_NOTHING_SELECTED = 5  # pytest's code


@dataclass(frozen=True)
class Release:
    flag: str  # --toolchain or --prebuilt
    given: str

    def prepare(self) -> None:
        if self.flag == "--prebuilt":
            Pack(Path(self.given))
        else:
            find_toolchain(self.given, Path.cwd(), installable())


def run_each(releases: Sequence[Release], arguments: Sequence[str], out: Path) -> list[Column]:
    """Every one runs, since real bugs go good, bad, good. `arguments` are those of `lanewise run`."""
    for release in releases:  # so that a mistake in the last does not wait for the others to run
        release.prepare()
    columns = []
    for number, release in enumerate(releases, 1):
        print(f"[{number}/{len(releases)}] {release.given}", end=": ", flush=True)
        folder = out / re.sub(r"[^\w.]+", "-", f"{number}-{Path(release.given).name}")
        command = [sys.executable, "-P", "-m", "lanewise", "run", "--triage=0", *arguments]
        done = subprocess.run(
            [*command, f"{release.flag}={release.given}", f"--out={folder}"],
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            errors="replace",
        )
        said = done.stdout.strip()
        if done.returncode in (ExitCode.USAGE, _NOTHING_SELECTED):
            print("not run")
            raise UsageError(said)
        run = read_run(folder) if (folder / NAME).exists() else None
        # A folder may hold an earlier run's file, if this one died before it could replace that.
        finished = run and run.complete and run.exit_code == done.returncode
        print(said.rpartition("\n")[2] if finished else f"did not finish\n{said[-2000:]}", flush=True)
        columns.append(Column(release.given, run if finished else None, done.returncode))
    return columns
