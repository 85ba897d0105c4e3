"""Asks a compiler which of the user's files it reads for a kernel, by one more build."""

import os
import re
import tempfile
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from itertools import count
from pathlib import Path

from lanewise.execute.session import DeviceSession
from lanewise.model.binaries import BINARIES
from lanewise.model.errors import Failure
from lanewise.model.interface import Launch
from lanewise.model.python_files import PYTHON_DIALECTS, imported_files, read_python
from lanewise.model.stages import Unit
from lanewise.model.triton import TRITON
from lanewise.replay.directives import INCLUDING
from lanewise.replay.header_search import FILE_FLAGS, FOLDER_FLAGS, NAME, FilesRead, Header, HeaderSearch, parse_options
from lanewise.support.includes import include_folders

# The directives that have a say in what is included.
_STEERING = re.compile(r"if|el|endif|define|undef|pragma (?:once|push_macro|pop_macro|OPENCL\s+EXTENSION)")
# No preprocessor expands the text of #error, and options can silence a warning. But each names a header that it lacks.
_REPORT = """
#define LANEWISE_QUOTE(words) #words
#define LANEWISE_EXPAND(words) LANEWISE_QUOTE(words)
#define LANEWISE_MARKS lanewise_read {marks} lanewise_end
#include LANEWISE_EXPAND(LANEWISE_MARKS)
"""
_REPORTED = re.compile(r"lanewise_read((?: *_lw\d+)*) *lanewise_end")
# A hook cannot be removed, so this one falls silent when its log is gone.
_LOG_IMPORTS = """
import os, sys
def log(event, arguments):
    if event in ("compile", "exec") and os.path.exists({log!r}):
        file = arguments[1] if event == "compile" else getattr(arguments[0], "co_filename", None)
        with open({log!r}, "ab") as stream:
            stream.write(os.fsencode(file or "") + bytes(1))
sys.addaudithook(log)
"""
_IMPORTS_BY_CALL = re.compile(r"\b(?:importlib|__import__|runpy|exec)\b")


def files_read(unit: Unit, connection: DeviceSession, launch: Launch | None, *, ask: bool) -> FilesRead:
    """Unless the compiler can be asked and answers, this rests on the source alone."""
    if unit.dialect in ("spirv", *BINARIES):
        return FilesRead()
    if unit.dialect not in PYTHON_DIALECTS:
        search = search_for(unit, connection)
        read = headers_read(unit, search, connection, failed=not launch) if ask else _unanswered(search, connection)
        return search.needed_with(read)
    folders = include_folders(unit.options, connection.builder.here)
    contents = imported_files(unit.text, folders)
    ask &= unit.dialect != TRITON  # whose compiler runs only a part of the file
    if ask and (contents or _IMPORTS_BY_CALL.search(unit.text)) and (run := _python_run(unit, connection, launch)):
        modules = (file for file in run if any(_is_module(file, folder) for folder in folders))
        # The kernel's own file is a module only if another imports it.
        contents = {file: file.read_bytes() for file in modules if file in contents or not _holds(file, unit.text)}
    return FilesRead(contents, [folder for folder in folders if any(folder in file.parents for file in contents)])


def search_for(unit: Unit, connection: DeviceSession) -> HeaderSearch:
    """hiprtc and icpx compile a copy in a folder of their own. OpenCL has the current folder on its include path."""
    compiler = connection.capabilities.compiler
    from_copy = unit.dialect == "sycl" or bool(compiler and compiler.name == "hiprtc")
    here = connection.builder.here
    return HeaderSearch(unit.text, unit.options, here, here_first=not from_copy, here_last=unit.dialect == "opencl")


def headers_read(unit: Unit, search: HeaderSearch, connection: DeviceSession, *, failed: bool) -> set[Path]:
    """The compiler gets marked copies with only their directives, so that no error in the code can stop it early.

    If the build has `failed`, a missing header may be why. The compiler then reads on, as one that has it would.
    """
    if not (paths := list(search.headers)):
        return set()
    with tempfile.TemporaryDirectory(prefix="lanewise-") as scratch:
        copies = _Copies(Path(scratch).resolve(), search, skip_missing=failed)
        text = copies.write()
        marks = [f"LANEWISE_READ_{number}" for number in range(len(paths))]
        text += "".join(f"#ifndef {mark}\n#define {mark}\n#endif\n" for mark in marks)
        text += _REPORT.format(marks=" ".join(marks))
        try:
            connection.builder.build_unit(Unit(unit.dialect, unit.arch, text, (), tuple(copies.options(unit.options))))
        except Failure as failure:
            if reported := _REPORTED.search(failure.detail):
                return {paths[int(number)] for number in re.findall(r"\d+", reported[1])}
    return _unanswered(search, connection)


def _unanswered(search: HeaderSearch, connection: DeviceSession) -> set[Path]:
    """A folder that lacks a header is better than one that gives it away. But a pack never has a compiler to ask."""
    return search.certain() if connection.setup.compiles else search.scan()


class _Copies:
    """The headers under a scratch folder, each at its own absolute path."""

    def __init__(self, scratch: Path, search: HeaderSearch, *, skip_missing: bool) -> None:
        self._skip_missing = skip_missing
        self._scratch = scratch
        self._search = search
        self._numbers = count()

    def write(self) -> str:
        """Returns the text that includes the kernel's copy."""
        search = self._search
        for folder in (*search.folders, *(folder for passed in search.passed.values() for folder in passed)):
            self._place(folder).mkdir(parents=True, exist_ok=True)
        for number, (path, header) in enumerate(search.headers.items()):
            self._save(self._place(path), f"#define LANEWISE_READ_{number} _lw{number}\n#line 1\n", header)
        beside = self._place(search.kernel.folder) if search.kernel.folder else self._scratch
        self._save(kernel := beside / "lanewise_kernel.h", "", search.kernel)
        return f'#include "{kernel}"\n'

    def options(self, options: tuple[str, ...]) -> Iterator[str]:
        """Those of the kernel, but leading to the copies."""
        search = self._search
        for flag, before, value in parse_options(options):
            file = Path(os.path.normpath(search.here / value))
            if flag in FOLDER_FLAGS:
                yield f"{before}{self._place((search.here / value).resolve())}"
            elif flag in FILE_FLAGS and file in search.headers:
                yield f"{before}{self._place(file)}"
            else:
                yield self._redirected(before + value)
        yield from (f"-I{self._place(folder)}" for folder in search.folders if folder == search.here)

    def _save(self, file: Path, mark: str, header: Header) -> None:
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(self._redirected(mark + "".join(self._lines(header))).encode(errors="surrogateescape"))

    def _lines(self, header: Header) -> Iterator[str]:
        """Each directive keeps its line, since a condition may test __LINE__."""
        reached = 1
        for word, rest, line in header.directives:
            yield "\n" * (line - reached)
            reached = line
            if _STEERING.match(f"{word} {rest}"):
                yield f"#{word} {rest}"
            elif word == "line" or word.isdigit():  # without its file, which is not among the copies
                yield "#line " + (rest.partition('"')[0] if word == "line" else word)
            elif word in INCLUDING:
                include = f"#{word.replace('embed', 'include')} {rest}"
                if self._skip_missing and (name := NAME.match(rest)) and not self._search.find(name[0], header):
                    include = self._on_one_line(f"#if __has_include({name[0]})\n{include}\n#endif\n")
                yield include
        yield "\n"

    def _on_one_line(self, text: str) -> str:
        file = self._scratch / f"lanewise_optional_{next(self._numbers)}.h"
        file.write_bytes(text.encode(errors="surrogateescape"))
        return f'#include "{file}"'

    def _redirected(self, text: str) -> str:
        def redirect(name: re.Match[str]) -> str:
            path = self._search.absolute.get(name[0][1:-1])
            return f'"{self._place(path)}"' if path else name[0]

        return NAME.sub(redirect, text)

    def _place(self, path: Path) -> Path:
        return self._scratch / "root" / path.relative_to("/")


def _python_run(unit: Unit, connection: DeviceSession, launch: Launch | None) -> list[Path]:
    """The files that are run or compiled as the driver imports the kernel anew and compiles it for `launch`."""
    with tempfile.TemporaryDirectory(prefix="lanewise-") as scratch:
        log = Path(scratch, "imports")
        with suppress(Failure):  # which may be the very failure
            connection.builder.build_unit(replace(unit, text=_LOG_IMPORTS.format(log=str(log)), entries=(), options=()))
            log.touch()
            module = connection.builder.build_unit(unit.with_options((f"-I{scratch}",)))  # so that it is not reused
            if launch:
                connection.specialise(module, launch)
        names = log.read_bytes().split(b"\0") if log.exists() else []
    return sorted(filter(Path.is_file, {Path(os.fsdecode(name)) for name in names if name.endswith(b".py")}))


def _holds(file: Path, text: str) -> bool:
    with suppress(SyntaxError, ValueError):
        return read_python(file) == text
    return False


def _is_module(file: Path, folder: Path) -> bool:
    """Whether an import leads from `folder` to `file`. None leads into a virtual environment that lies there."""
    return file.is_relative_to(folder) and all(map(str.isidentifier, file.relative_to(folder).parent.parts))
