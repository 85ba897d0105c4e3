"""A compiler's identity: hashes of all that shapes its output, and of nothing that depends on where it lies."""

import os
import re
import sys
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TypeVar

from lanewise.backends import libraries
from lanewise.backends.compilers import variables
from lanewise.model.capabilities import CompilerInfo
from lanewise.model.errors import Failure, MachineFault, State, Unavailable
from lanewise.support.hashes import each_sha256, sha256_of, stamp, walk

Result = TypeVar("Result")

# Two machines have the same compiler though their system's, or their Python's, copies of these differ.
_GENERAL_LIBRARY = re.compile(
    r"(ld-.*|lib(c|m|mvec|dl|rt|pthread|util|stdc\+\+|gcc_s|z|zstd|lzma|bz2|tinfo|ncursesw?|edit|bsd|md|ffi|xml2|iconv"
    r"|icu\w+|numa)(-[\d.]+)?)\.so[.\d]*"
)
_MACHINE_FOLDERS = [Path(prefix, name) for prefix in ("/", "/usr", sys.base_prefix) for name in ("lib", "lib64")]


@dataclass
class Parts:
    """What a compiler is made of."""

    files: list[Path] = field(default_factory=list)  # programs, libraries and the like, known by their content
    folders: list[Path] = field(default_factory=list)  # each with all that it holds, known by name and content
    words: list[str] = field(default_factory=list)  # such as the options that it passes to its programs
    prefixes: tuple[str, ...] = ()  # how the names of its environment variables begin
    # What shapes a module, but belongs to this machine or to Lanewise.
    local_files: list[Path] = field(default_factory=list)
    local_words: list[str] = field(default_factory=list)
    searched: list[Path] = field(default_factory=list)  # folders in which a new file could take a part's place
    outputs: set[str] = field(default_factory=set)  # files in `folders` that it writes
    unwatched: list[Path] = field(default_factory=list)  # within `folders`: hashed, but not checked at each build
    complete: bool = True  # or else some of what it does cannot be seen


class Identity:
    """A compiler's parts, as `survey` finds them now."""

    def __init__(self, survey: Callable[[], Parts]) -> None:
        self._survey = survey
        self._state = _State(survey())

    def of(self, compiler: CompilerInfo) -> CompilerInfo:
        """With its hashes and variables filled in."""
        state = self._state
        return replace(
            compiler,
            build=", ".join([compiler.build, *(f"{name}={value}" for name, value in state.settings.items())]),
            support_sha256=state.support,
            local_sha256=state.local,
            reusable=state.complete,
            variables=tuple(state.settings),
        )

    def undisturbed(self, build: Callable[[], Result]) -> Result:
        """Raises Unavailable if a part has been replaced, since the result would pass for the old one's."""
        try:
            result = build()
        except (Failure, OSError):
            if not self._touched():
                raise
        else:
            if not self._touched():
                return result
        try:  # all is as it was, but may not have been throughout
            return build()
        finally:
            self._touched()

    def _touched(self) -> bool:
        before = self._state
        if not (touched := [path for path, known in before.stamps.items() if stamp(path) != known]):
            return False
        try:
            now = _State(self._survey())
        except MachineFault:
            raise
        except (Failure, Unavailable, OSError):
            now = None
        if not now or (now.support, now.local) != (before.support, before.local):
            raise changed(max(touched, key=len))
        self._state = now
        return True


def changed(path: Path | str) -> Unavailable:
    """The error for a compiler's file that was modified during the run."""
    cause = f"the compiler changed during the run: {path} was modified"
    return Unavailable(State.BROKEN, cause, "run again, and do not change the compiler until the run ends")


def holds_this_run(folder: Path) -> bool:
    """Whether the run's own files may lie in it, so that it would change."""
    return Path.cwd().is_relative_to(folder.resolve())


class _State:
    def __init__(self, parts: Parts) -> None:
        machines = [file for file in parts.files if _is_the_machines(file)]
        own = sorted({str(file) for file in parts.files if file not in machines})
        local = sorted({str(file) for file in (*machines, *parts.local_files)})
        folders = [str(folder) for folder in dict.fromkeys(parts.folders) if not holds_this_run(folder)]
        trees = {folder: [each for each in walk(folder) if each[0] not in parts.outputs] for folder in folders}
        held = {folder: [path for path, is_file in tree if is_file] for folder, tree in trees.items()}
        self.settings = variables.read_by(parts.prefixes, [*own, *(path for each in held.values() for path in each)])
        steering = variables.Steering(self.settings)
        searched = [str(folder) for folder in parts.searched if not holds_this_run(folder)]
        watched = [*own, *local, *searched, *steering.files, *(path for tree in trees.values() for path, _ in tree)]
        # Before they are read, so that a change in between is seen later.
        unwatched = tuple(f"{folder}/" for folder in parts.unwatched)
        self.stamps = {path: stamp(path) for path in watched if not path.startswith(unwatched)}
        groups = own, local, steering.files, *held.values()
        with ThreadPoolExecutor(len(groups)) as pool:  # and so compilers that start together share the reading
            of_own, of_local, of_steering, *of_held = pool.map(each_sha256, groups)
        listings = [
            sha256_of([path.removeprefix(folder) for path in files], hashes)
            for (folder, files), hashes in zip(held.items(), of_held, strict=True)
            if files
        ]
        steered = steering.words, of_steering
        self.support = sha256_of(sorted(set(of_own)), list(dict.fromkeys(listings)), parts.words, steered)
        self.local = sha256_of(sorted(set(of_local)), parts.local_words)
        self.complete = parts.complete and steering.complete and not any(map(holds_this_run, parts.folders))
        # Or the hash would be of the new file, and the code that of the old.
        if replaced := libraries.replaced().intersection(map(os.path.realpath, own)):
            raise changed(min(replaced))


def is_general_library(file: Path) -> bool:
    """Whether it is a library that many programs use, such as libc or zlib."""
    return bool(_GENERAL_LIBRARY.fullmatch(file.name))


def _is_the_machines(file: Path) -> bool:
    return is_general_library(file) and any(map(file.resolve().is_relative_to, _MACHINE_FOLDERS))
