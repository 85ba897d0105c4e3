"""A kernel as a test names it, and its text for one device."""

import hashlib
import os
import re
import shlex
import sys
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from lanewise.model.capabilities import Capabilities, Needs
from lanewise.model.errors import Failure, Kind, unknown
from lanewise.model.python_files import PYTHON_DEVICES, PythonFunction, read_python

C_DIALECTS = ("cuda", "hip", "opencl")  # those that one template can serve
DIALECTS = (*C_DIALECTS, "sycl", "spirv", *PYTHON_DEVICES)
Options = str | Sequence[str]


@dataclass(frozen=True)
class Opcode:
    """What a kernel's machine code must hold."""

    pattern: str  # a regular expression for the whole opcode
    expanded: bool = False  # the target lacks the instruction, and the compiler makes it out of these


class Origin(NamedTuple):
    """Where a user's source is: a file of its own, or the `line` of a Python file that gave it as text."""

    file: Path
    line: int | None = None


@dataclass(frozen=True)
class Source:
    """One kernel in one dialect. Sources that agree in dialect, arch and options can share a module."""

    dialect: str
    arch: str
    entry: str
    body: str  # for SPIR-V, its bytes in hexadecimal
    prelude: tuple[str, ...] = ()  # pieces that a module needs once, however many of its kernels ask
    options: tuple[str, ...] = ()
    imitated: tuple[str, ...] = ()  # operations that the dialect lacks, and the text composes
    included: str = ""  # a digest of the user's files that the body reads; the builder fills it in
    opcode: Opcode | None = None
    file: Path | None = None  # from which the body was read, if its folder is among the options
    origin: Origin | None = field(default=None, compare=False)  # only for messages

    @cached_property
    def key(self) -> str:
        parts = (self.dialect, self.arch, self.entry, self.options, self.included, self.prelude, self.body)
        return hashlib.sha256(repr(parts).encode()).hexdigest()


class Kernel:
    """A kernel called `name`, with its source, as text or a Path, in each dialect that it has.

    `numba_cuda` and `dpex` are each "file.py:function", with the path relative to the file that says so.
    `sycl` needs icpx, and `name` is then that of a functor, a lambda's name type or a free function.
    A device with no source of its own skips. `sub_group_size` gates the kernel and is checked against
    the size that it was built for. `shared_bytes` gates it too, and is its dynamic shared memory.
    `options` go to the compiler: one list for all, or a mapping from dialect to list.
    """

    def __init__(
        self,
        name: str,
        *,
        cuda: str | Path | None = None,
        hip: str | Path | None = None,
        opencl: str | Path | None = None,
        sycl: str | Path | None = None,
        spirv: bytes | Path | None = None,
        numba_cuda: str | None = None,
        dpex: str | None = None,
        sub_group_size: int | None = None,
        shared_bytes: int = 0,
        options: Options | Mapping[str, Options] = (),
    ) -> None:
        if not isinstance(name, str) or not re.fullmatch(r"[A-Za-z_]\w*", name):
            raise ValueError(f"a kernel's name is that of its entry function; {name!r} cannot be one")
        given = {"cuda": cuda, "hip": hip, "opencl": opencl, "sycl": sycl, "spirv": spirv}
        self._sources = {dialect: source for dialect, source in given.items() if source is not None}
        caller = sys._getframe(1)
        self._made_at = caller.f_code.co_filename, caller.f_lineno
        home = Path(caller.f_globals.get("__file__") or "prompt").parent
        self._functions = {
            dialect: PythonFunction.parse(dialect, function, home)
            for dialect, function in (("numba_cuda", numba_cuda), ("dpex", dpex))
            if function is not None
        }
        if not (self._sources or self._functions):
            raise ValueError(
                f"kernel {name} has no source; give it one of {', '.join(f'{each}=' for each in DIALECTS)}"
            )
        for dialect, source in self._sources.items():
            content, called = (bytes, "bytes") if dialect == "spirv" else (str, "a str")
            if not isinstance(source, content | os.PathLike):
                raise TypeError(f"{dialect}= takes {called} or a Path, not {type(source).__name__}")
            if isinstance(source, str) and re.fullmatch(r"[\w./-]+\.\w+", source):
                raise ValueError(f"{dialect}= takes a str as the source's text; for a file, give Path({source!r})")
        if sub_group_size is not None and sub_group_size < 1:
            raise ValueError(f"sub_group_size must be positive, not {sub_group_size}")
        if shared_bytes < 0:
            raise ValueError(f"shared_bytes cannot be negative, as {shared_bytes} is")
        self.name = name
        self._dialects = (*self._sources, *self._functions)
        self._needs = Needs(sub_group_size=sub_group_size, shared_bytes=shared_bytes)
        self._options = _options_by_dialect(options)

    def __repr__(self) -> str:
        return f"Kernel({self.name!r})"

    def _unmet_by(self, device: Capabilities) -> str | None:
        if not set(self._dialects).isdisjoint(device.dialects):
            return self._needs.unmet_by(device) or device.lacks_compiler_for(self._dialect(device))
        if PYTHON_DEVICES.keys() >= set(self._dialects):
            devices = " or ".join(PYTHON_DEVICES[dialect] for dialect in self._dialects)
            return f"needs --device {devices}: the kernel is written in Python, which `lanewise build` cannot pack"
        if PYTHON_DEVICES.keys() >= set(device.dialects):
            return f"{device.backend} runs only kernels written in Python for it"
        return self._needs.unmet_by(device) or f"the kernel has no {' or '.join(device.dialects)} source"

    def _dialect(self, device: Capabilities) -> str:
        return next(dialect for dialect in device.dialects if dialect in self._dialects)

    def _source(self, device: Capabilities, arch: str) -> Source:
        dialect = self._dialect(device)
        options = self._options.get(dialect, ())
        if dialect in self._functions:
            file = (function := self._functions[dialect]).file()
            return Source(dialect, arch, function.name, read_python(file), options=(f"-I{file.parent}", *options))
        given = self._sources[dialect]
        if isinstance(given, str):
            origin = Origin(Path(self._made_at[0]), self._made_at[1])
            _require_no_nul(given, f"the text of kernel {self.name}")
            return Source(dialect, arch, self.name, given, options=options, origin=origin)
        if isinstance(given, bytes) or dialect == "spirv":
            body = (given if isinstance(given, bytes) else Path(given).read_bytes()).hex("\n", -32)
            return Source(dialect, arch, self.name, body, options=options)
        path = Path(given).resolve()
        body = path.read_text(encoding="utf-8-sig", errors="surrogateescape")
        _require_no_nul(body, str(given))
        if "include" in body:
            options = (*options, f"-I{path.parent}")
            return Source(dialect, arch, self.name, body, options=options, file=path, origin=Origin(path))
        return Source(dialect, arch, self.name, body, options=options, origin=Origin(path))


def source_bytes(text: str) -> bytes:
    """What a compiler is given: the bytes that the text was read from."""
    _require_no_nul(text, "the source")
    return text.encode(errors="surrogateescape")


def _require_no_nul(text: str, name: str) -> None:
    """Most compilers take a C string, and would build what comes before it."""
    if (at := text.find("\0")) >= 0:
        line = text.count("\n", 0, at) + 1
        raise Failure(
            Kind.ERROR, f"{name} has a NUL byte in line {line}; remove it, or if this is UTF-16, save as UTF-8"
        )


def _options_by_dialect(options: Options | Mapping[str, Options]) -> dict[str, tuple[str, ...]]:
    by_dialect = options if isinstance(options, Mapping) else dict.fromkeys(DIALECTS, options)
    for dialect in by_dialect.keys() - set(DIALECTS):
        raise unknown("dialect", dialect, DIALECTS)
    return {
        dialect: tuple(shlex.split(listed) if isinstance(listed, str) else listed)
        for dialect, listed in by_dialect.items()
    }
