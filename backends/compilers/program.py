"""A compiler that is run anew for each build. Unlike a loaded library, it can be killed by itself."""

import io
import os
import re
import shutil
import signal
import subprocess
import tempfile
import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import IO, TypeVar

from lanewise.backends.compilers.identity import Parts, holds_this_run
from lanewise.backends.compilers.rtc import compile_failure
from lanewise.model.errors import DISK_FIX, Failure, Killed, Kind, MachineFault, State, Unavailable
from lanewise.model.kernel import source_bytes
from lanewise.model.stages import Unit
from lanewise.support.exhaustion import ended_by, killed_twice, require_room
from lanewise.support.hashes import stamp, walk
from lanewise.support.logs import Log, cut

Result = TypeVar("Result")

# How the fronts of gcc and clang tell of the end of one of their parts.
_TOLD = {
    signal.SIGKILL: re.compile(r"Killed signal terminated|with signal 9 |execute command: Killed"),
    signal.SIGTERM: re.compile(r"Terminated signal terminated|with signal 15 |execute command: Terminated"),
}
_SYSTEM_PROGRAMS = (Path("/bin"), Path("/usr/bin"))
_SHARED_FOLDERS = (*_SYSTEM_PROGRAMS, Path("/usr"), Path("/usr/local"), Path("/usr/local/bin"))


@dataclass(frozen=True)
class Trace:
    """A run of a program, as glibc's loader saw it. It sees nothing of static programs."""

    stdout: str
    stderr: str
    # For each process: the programs that it became, and its libraries.
    processes: list[tuple[list[Path], list[Path]]]

    @property
    def programs(self) -> list[Path]:
        return [program for programs, _ in self.processes for program in programs]

    def files(self, is_part: Callable[[Path], bool]) -> list[Path]:
        """The programs and their libraries, but for the system's own tools that only a wrapper has used."""
        files = []
        for started, libraries in self.processes:
            programs = [each for each in started if is_part(each) or each.parent not in _SYSTEM_PROGRAMS]
            files += [*programs, *libraries] if programs else []
        return [file for file in files if file.is_file()]


class Program:
    """A compiler's executable, with the arguments that begin each of its command lines."""

    def __init__(self, command: Sequence[str | Path], title: str) -> None:
        """`title` opens each of its failures, and may hold `{status}`."""
        self.path = Path(command[0])
        self._command = command
        self._title = title

    def run(
        self,
        *arguments: str | Path,
        text: bytes = b"",
        cwd: Path | None = None,
        environment: Mapping[str, str] = {},
        whole_log: bytearray | None = None,
    ) -> str:
        """Its log, cut to size as it comes; `whole_log` gets it uncut. Raises Failure."""
        log, command = Log(), [*self._command, *arguments]
        with subprocess.Popen(
            command,
            cwd=cwd,
            env=_untranslated(environment),
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
        ) as process:
            assert isinstance(process.stdout, io.BufferedReader)
            (feeder := threading.Thread(target=_feed, args=(process.stdin, text))).start()
            while piece := process.stdout.read(1 << 20):
                log.add(piece)
                if whole_log is not None:
                    whole_log += piece
            feeder.join()
        self._require_success(process.returncode, said := str(log))
        return said

    def translate(
        self, unit: Unit, arguments: Callable[[Path, Path], Sequence[str]], environment: Mapping[str, str] = {}
    ) -> bytes:
        """What it makes of `unit`, given the `arguments` for a source and an output. Its log says `kernel.cu`.

        It runs in the current folder, from which the unit's options name their files.
        """
        with scratch() as folder:
            source, output = folder / "kernel.cu", folder / "kernel.out"
            source.write_bytes(source_bytes(unit.text))
            try:
                self.run(*arguments(source, output), environment={"TMPDIR": str(folder), **environment})
            except Failure as failure:
                raise Failure(failure.kind, failure.detail.replace(f"{folder}/", "")) from None
            return product(output, self.path.name, unit.options)

    def ask(self, *arguments: str | Path, text: str = "", environment: Mapping[str, str] = {}) -> tuple[str, str]:
        """All its stdout and stderr, for a question about itself. Raises Failure."""
        return _twice(lambda: self._ask(arguments, text, environment))

    def trace(
        self, *arguments: str | Path, text: str = "", environment: Mapping[str, str] = {}, home: Path | None = None
    ) -> Trace:
        """As `ask`, with what it started and loaded. It looks for programs in `home` before PATH."""

        def process(log: str) -> tuple[list[Path], list[Path]]:
            programs = [find_program(name, home) for name in re.findall("initialize program: (.+)", log)]
            return programs, list(map(Path, re.findall("calling init: (.+)", log)))

        def traced() -> Trace:
            with scratch() as folder:
                tracing = {"LD_DEBUG": "libs", "LD_DEBUG_OUTPUT": str(folder / "process")}
                stdout, stderr = self._ask(arguments, text, {**environment, **tracing})
                require_room(folder)  # the loader does not check its writes
                return Trace(stdout, stderr, [process(os.fsdecode(file.read_bytes())) for file in folder.iterdir()])

        return _twice(traced)

    def surveyor(self, toolchain: Path | None, probe: Callable[[], Parts]) -> Callable[[], Parts]:
        """Where `probe` cannot see all, as behind a script, any file of the toolchain may be a part."""

        def survey() -> Parts:
            parts = probe()
            homes = (toolchain, self.path.parent) if toolchain else ()
            home = next((each for each in homes if each not in _SHARED_FOLDERS and not holds_this_run(each)), None)
            if home and not parts.complete:
                before = _stamps(home)
                parts = probe()  # again, to tell the files that it writes, such as a log
                parts.outputs = {path for path, _ in _stamps(home).items() - before.items()}
                parts.folders.append(home)
            parts.files.append(self.path)
            searched = (os.environ.get(name, "") for name in ("PATH", "LD_LIBRARY_PATH"))
            parts.searched += [Path(each) for listed in searched for each in listed.split(os.pathsep) if each]
            return parts

        return survey

    def _ask(self, arguments: Sequence[str | Path], text: str, environment: Mapping[str, str]) -> tuple[str, str]:
        command = [*self._command, *arguments]
        done = subprocess.run(command, input=text.encode(), env=_untranslated(environment), capture_output=True)
        self._require_success(done.returncode, cut((done.stdout + done.stderr).decode(errors="replace")))
        return os.fsdecode(done.stdout), os.fsdecode(done.stderr)

    def _require_success(self, status: int, log: str) -> None:
        if status in (-signal.SIGXFSZ, 128 + signal.SIGXFSZ):
            raise MachineFault(State.BROKEN, f"{self.path.name} {ended_by(-signal.SIGXFSZ)}", DISK_FIX)
        for number, told in _TOLD.items():  # neither says anything about the kernel
            if status in (-number, 128 + number) or (status and told.search(log)):
                raise Killed(Kind.CRASH, f"{self.path.name} {ended_by(-number)}\n{log}".strip())
        if status:
            raise compile_failure(self._title.format(status=status), log)


def find_program(name: str, home: Path | None = None) -> Path:
    """As a process would, that started it by this name."""
    return Path((home and shutil.which(name, path=home)) or shutil.which(name) or name)


def product(output: Path, maker: str, options: Sequence[str]) -> bytes:
    """The content of `output`. Some options make a compiler succeed without writing it."""
    if not (output.is_file() and (content := output.read_bytes())):
        require_room(output.parent)
        raise Failure(Kind.COMPILE, f"{maker} produced no output with the options {' '.join(options)}")
    return content


@contextmanager
def require_working(program: Program, fix: str) -> Iterator[None]:
    """A compiler that fails before it is given a kernel is unavailable."""
    try:
        yield
    except (Failure, OSError) as error:
        cause = error.detail if isinstance(error, Failure) else error
        raise Unavailable(State.BROKEN, f"{program.path} does not work: {cause}", fix) from None


@contextmanager
def scratch() -> Iterator[Path]:
    """A temporary folder, which is removed on leaving the block."""
    with tempfile.TemporaryDirectory(prefix="lanewise-") as folder:
        yield Path(folder)


def _twice(run: Callable[[], Result], *, again: bool = True) -> Result:
    """If it is killed the first time."""
    try:
        return run()
    except Failure as failure:
        if failure.kind is not Kind.CRASH:
            raise
        if not again:
            raise killed_twice(failure.detail) from None
    return _twice(run, again=False)


def _stamps(folder: Path) -> dict[str, object]:
    return {path: stamp(path) for path, is_file in walk(str(folder)) if is_file}


def _untranslated(environment: Mapping[str, str]) -> dict[str, str]:
    """Its messages are read for the C library's own words."""
    return {**os.environ, "LANGUAGE": "C", **environment}


def _feed(stream: IO[bytes], text: bytes) -> None:
    with suppress(BrokenPipeError), stream:
        stream.write(text)
