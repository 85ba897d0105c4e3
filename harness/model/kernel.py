"""A kernel as a test names it, and its text for one device."""

import copy
import hashlib
import os
import re
import shlex
import sys
from codecs import BOM_UTF8
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import NamedTuple, Self

from lanewise.model import binaries, names, vendors
from lanewise.model.capabilities import Capabilities, Needs
from lanewise.model.errors import Failure, Kind, unknown
from lanewise.model.python_files import PYTHON_DEVICES, PythonFunction, import_root, read_python
from lanewise.model.stages import PTX
from lanewise.model.triton import TRITON, Signature, Specialisation

C_DIALECTS = ("cuda", "hip", "opencl")  # those that one template can serve
_COMPILED = (PTX, *binaries.BINARIES)
DIALECTS = (*C_DIALECTS, "sycl", "spirv", *PYTHON_DEVICES, TRITON, *_COMPILED)
_CONTENTS = {PTX: (str, bytes), **dict.fromkeys(("spirv", *binaries.BINARIES), (bytes,))}  # else a str
_BACKENDS = {TRITON: ("cuda", "hip"), PTX: ("cuda",), binaries.CUBIN: ("cuda",), binaries.HSACO: ("hip",)}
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
    body: str  # for a binary, its bytes in hexadecimal
    prelude: tuple[str, ...] = ()  # pieces that a module needs once, however many of its kernels ask
    options: tuple[str, ...] = ()
    imitated: tuple[str, ...] = ()  # operations that the dialect lacks, and the text composes
    included: str = ""  # a digest of the user's files that the body reads; the builder fills it in
    opcode: Opcode | None = None
    file: Path | None = None  # from which the body was read, if its folder is among the options
    origin: Origin | None = field(default=None, compare=False)  # only for messages
    aliased: bool = False  # whether its module needs the kernel's alias (see names.py); the builder fills it in

    @cached_property
    def key(self) -> str:
        parts = (self.dialect, self.arch, self.entry, self.options, self.included, self.prelude, self.body)
        return hashlib.sha256(repr(parts).encode()).hexdigest()


class Kernel:
    """A kernel, with its source in one or more dialects.

    Give at least one source. Each device uses the source in its own dialect. If there is none, it uses `triton`, then
    `ptx`, then a binary. The test is skipped on a device that cannot use any of the sources.

    Parameters
    ----------
    name : str
        The name of the entry function. For CUDA, HIP, PTX and binaries, it can be any C++ name, such as
        `"ns::reduce<float, 256>"` or `"scale(float*, int)"`. For SYCL, it is the name of a functor, of a lambda's name
        type or of a free function. For a kernel that is written in Python, it is only a label.
    cuda : str or Path, optional
        CUDA C++, as text or as a file. It runs on `cuda` and `host:32`.
    hip : str or Path, optional
        HIP C++, as text or as a file. It runs on `hip`, `sim` and `host:64`. `host:32` uses it if there is no `cuda`.
    opencl : str or Path, optional
        OpenCL C, as text or as a file. It runs on `sycl` devices.
    sycl : str or Path, optional
        SYCL C++, as text or as a file. It runs on `sycl` devices and requires icpx. See docs/intel.md.
    spirv : bytes or Path, optional
        A SPIR-V module for `sycl` devices.
    numba_cuda : str, optional
        A Python function for the `numba-cuda` device, as `"file.py:function"`. A relative path starts from the folder
        of the file that creates the `Kernel`. If the file is not there, the path starts from the current folder.
    dpex : str, optional
        A Python function for the `dpex` device, written as for `numba_cuda`.
    triton : str, optional
        A Triton function, written as for `numba_cuda`. It runs on `cuda`, `hip` and `sim`, and requires the `triton`
        extra.
    ptx : str, bytes or Path, optional
        PTX from another compiler. The run's assembler compiles it for `cuda`.
    cubin : bytes or Path, optional
        NVIDIA machine code. The test is skipped on a chip that cannot load it.
    hsaco : bytes or Path, optional
        AMD machine code, or the uncompressed bundle that `hipcc --genco` writes. The test is skipped on a chip that
        cannot load it.
    constants : mapping, optional
        Only with `triton`. The values of the `tl.constexpr` parameters, and options such as `num_warps` and
        `num_stages`. A NumPy dtype is converted to Triton's type. Options for another vendor's GPUs are ignored.
    signature : sequence or mapping of str, optional
        Only with `triton`. The types of the other parameters, in order or by name, such as `["*fp16:16", "i32"]`. The
        suffix `:16` promises a multiple of 16, which each launch checks. By default, the types and alignments come from
        the arguments of each launch. `lanewise build` requires a signature.
    sub_group_size : int, optional
        The sub-group size that the kernel requires. The test is skipped on a device that does not offer this size.
        OpenCL C must also request the size with `intel_reqd_sub_group_size`, or the case fails as `sub_group_size`.
    shared_bytes : int, default 0
        The size of the dynamic shared memory. This is `extern __shared__` memory in CUDA and HIP, and a last parameter
        that points to `local` memory in OpenCL C. The test is skipped on a device that has less.
    options : str, sequence of str or mapping, optional
        Compiler options. A list applies to every dialect, and a string is split as a shell splits it. A mapping gives
        the options for each dialect, such as `{"cuda": ["--use_fast_math"]}`.

    Raises
    ------
    ValueError
        If there is no source, if `name` is not a valid name, or if a file's name is given as a `str` instead of a
        `Path`.
    TypeError
        If a source has the wrong type.

    Notes
    -----
    Creating a `Kernel` does not compile it. A compile error fails the cases that launch the kernel.

    Examples
    --------
    >>> from pathlib import Path
    >>> Kernel("twice", cuda='extern "C" __global__ void twice(int* x) { x[threadIdx.x] *= 2; }')
    Kernel('twice')
    >>> Kernel("ns::reduce<float, 256>", cuda=Path("reduce.cu"), options=["-Iinclude"])
    Kernel('ns::reduce<float, 256>')
    """

    _sources: dict[str, str | bytes | Path] = {}  # noqa: RUF012 (never changed; built-in kernels make their own text)
    _specialisation: Specialisation | None = None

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
        triton: str | None = None,
        ptx: str | bytes | Path | None = None,
        cubin: bytes | Path | None = None,
        hsaco: bytes | Path | None = None,
        constants: Mapping[str, object] | None = None,
        signature: Signature | None = None,
        sub_group_size: int | None = None,
        shared_bytes: int = 0,
        options: Options | Mapping[str, Options] = (),
    ) -> None:
        if not isinstance(name, str) or not names.is_cpp_name(name):
            raise ValueError(f"{name!r} is not a valid kernel name; use the name of the entry function")
        given = {"cuda": cuda, "hip": hip, "opencl": opencl, "sycl": sycl, "spirv": spirv}
        given |= {PTX: ptx, binaries.CUBIN: cubin, binaries.HSACO: hsaco}
        if not names.is_plain(name) and any(source is not None for source in (opencl, sycl, spirv)):
            raise ValueError(f"{name!r} is not a plain identifier, which OpenCL C, SYCL and SPIR-V require")
        self._sources = {dialect: source for dialect, source in given.items() if source is not None}
        caller = sys._getframe(1)
        self._made_at = caller.f_code.co_filename, caller.f_lineno
        home = Path(caller.f_globals.get("__file__") or "prompt").parent
        self._functions = {
            dialect: PythonFunction.parse(dialect, function, home)
            for dialect, function in (("numba_cuda", numba_cuda), ("dpex", dpex), (TRITON, triton))
            if function is not None
        }
        if not (self._sources or self._functions):
            raise ValueError(
                f"kernel {name} has no source; give it one of {', '.join(f'{each}=' for each in DIALECTS)}"
            )
        for dialect, source in self._sources.items():
            contents = _CONTENTS.get(dialect, (str,))
            if not isinstance(source, (*contents, os.PathLike)):
                called = ", ".join("a str" if each is str else "bytes" for each in contents)
                raise TypeError(f"{dialect}= takes {called} or a Path, not {type(source).__name__}")
            if isinstance(source, str) and re.fullmatch(r"[\w./-]+\.\w+", source):
                raise ValueError(f"{dialect}= treats a str as source text; for a file, pass Path({source!r})")
        if triton is not None:
            self._specialisation = Specialisation.of(self._functions[TRITON].name, constants or {}, signature)
        elif constants is not None or signature is not None:
            raise ValueError("constants= and signature= are for a kernel with triton=")
        if sub_group_size is not None and sub_group_size < 1:
            raise ValueError(f"sub_group_size must be positive, not {sub_group_size}")
        if shared_bytes < 0:
            raise ValueError(f"shared_bytes cannot be negative, but it is {shared_bytes}")
        self.name = name
        self._dialects = (*self._sources, *self._functions)
        self._needs = Needs(sub_group_size=sub_group_size, shared_bytes=shared_bytes)
        self._options = _options_by_dialect(options)

    def __repr__(self) -> str:
        return f"Kernel({self.name!r})"

    def _unmet_by(self, device: Capabilities) -> str | None:
        if self._dialects_on(device):
            dialect = self._dialect(device)
            return self._needs.unmet_by(device) or device.lacks_compiler_for(dialect) or self._unfit(dialect, device)
        if PYTHON_DEVICES.keys() >= set(self._dialects):
            devices = " or ".join(PYTHON_DEVICES[dialect] for dialect in self._dialects)
            return f"needs --device {devices}: the kernel is written in Python, which `lanewise build` cannot pack"
        if PYTHON_DEVICES.keys() >= set(device.dialects):
            return f"{device.backend} runs only kernels written in Python for it"
        return self._needs.unmet_by(device) or self._why_no_dialect(device)

    def _vendors(self) -> vendors.Vendors:
        """Those with a device that might run it."""
        return vendors.meeting(self._needs) & vendors.taking(self._dialects)

    def _dialects_on(self, device: Capabilities) -> list[str]:
        """In order of preference. A built-in kernel's PTX is only for a chain that is an assembler alone."""
        guests = (each for each in device.guest_dialects if each == TRITON or each in self._sources)
        return [dialect for dialect in (*device.dialects, *guests) if dialect in self._dialects]

    def _dialect(self, device: Capabilities) -> str:
        dialects = self._dialects_on(device)
        return next((dialect for dialect in dialects if not self._unfit(dialect, device)), dialects[0])

    def _unfit(self, dialect: str, device: Capabilities) -> str | None:
        """Why `device` cannot load what has been compiled already."""
        if dialect not in _COMPILED or dialect not in self._sources:
            return None
        try:
            return binaries.unmet_by(dialect, self._content(dialect), device)
        except OSError:  # building it will say so
            return None

    def _why_no_dialect(self, device: Capabilities) -> str:
        own = [each for each in _BACKENDS if each in self._dialects and (each == TRITON or each in self._sources)]
        if not (usable := [dialect for dialect in own if device.backend in _BACKENDS[dialect]]):
            if own and len(own) == len(self._dialects):
                return f"needs back end {' or '.join(sorted({name for each in own for name in _BACKENDS[each]}))}"
            return f"the kernel has no {' or '.join(device.dialects)} source"
        if TRITON in usable:
            return "needs Triton: install Lanewise with its triton extra, and do not use another compiler's --toolchain"
        return f"the run tests {device.compiler}, which does not compile this kernel's {usable[0]}"

    def _content(self, dialect: str) -> bytes:
        given = self._sources[dialect]
        content = source_bytes(given) if isinstance(given, str) else given
        return content if isinstance(content, bytes) else Path(content).read_bytes()

    def _with_signature(self, signature: list[str]) -> Self:
        """A Triton kernel for the types of one launch."""
        assert self._specialisation
        typed = copy.copy(self)
        typed._specialisation = self._specialisation._replace(signature=signature)
        return typed

    def _lacks_signature(self, device: Capabilities) -> bool:
        return bool(self._specialisation and self._specialisation.signature is None and self._dialect(device) == TRITON)

    def _source(self, device: Capabilities, arch: str) -> Source:
        dialect = self._dialect(device)
        options = self._options.get(dialect, ())
        if dialect in self._functions:
            file = (function := self._functions[dialect]).file()
            entry, options = function.name, (f"-I{file.parent}", *options)
            if dialect == TRITON and self._specialisation:
                package = [f"-I{root}"] if (root := import_root(file.parent)) else []
                entry, options = self.name, (self._specialisation.option, *options, *package)
            return Source(dialect, arch, entry, read_python(file), options=options)
        given = self._sources[dialect]
        if dialect in _COMPILED:
            called = str(given) if isinstance(given, os.PathLike) else f"what kernel {self.name} has for {dialect}="
            module = binaries.module_in(self._content(dialect).removeprefix(BOM_UTF8), dialect, device.arch, called)
            if dialect != PTX:
                return Source(dialect, arch, self.name, module.hex("\n", -32))
            text = module.rstrip(b"\0").decode(errors="surrogateescape")
            return Source(dialect, arch, self.name, text, options=options)
        if isinstance(given, str):
            origin = Origin(Path(self._made_at[0]), self._made_at[1])
            _require_no_nul(given, f"the text of kernel {self.name}")
            return Source(dialect, arch, self.name, given, options=options, origin=origin)
        if isinstance(given, bytes) or dialect == "spirv":
            return Source(dialect, arch, self.name, self._content(dialect).hex("\n", -32), options=options)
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
