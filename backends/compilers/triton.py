"""Triton, ahead of time: one function of a Python file to a cubin, PTX or an AMD code object, with no GPU or torch."""

import dataclasses
import importlib
import importlib.util
import inspect
import io
import os
import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout, suppress
from pathlib import Path
from typing import Any
from unittest import mock

from lanewise.backends import libraries
from lanewise.backends.compilers import cuda_options, cuda_toolkit, python_module, python_slice
from lanewise.backends.compilers.identity import Identity, Parts
from lanewise.backends.compilers.program import Program, require_working, scratch
from lanewise.backends.compilers.python_module import PythonModule
from lanewise.backends.formats import amd_disassembler, nvdisasm
from lanewise.backends.targets import amd as amd_targets
from lanewise.model import architectures
from lanewise.model import triton as specialising
from lanewise.model.binaries import HSACO
from lanewise.model.capabilities import CompilerInfo
from lanewise.model.errors import Failure, Kind, State, Unavailable, unknown
from lanewise.model.stages import PTX, Listing, Product, StageOptions, Unit
from lanewise.model.triton import ALIGNMENT, NONE, TRITON, LaunchNote, Specialisation, split_note
from lanewise.support.entries import no_such_kernel
from lanewise.support.hashes import file_sha256
from lanewise.support.includes import without_folders
from lanewise.support.signature import wrong_count

_FIX = "install Lanewise with its triton extra, or select a release with --toolchain triton==VERSION"
_VARIABLES = ("TRITON_", "DISABLE_", "LLVM_", "MLIR_", "AMDGCN_", "PTXAS_OPTIONS")
_PTXAS_VARIABLES = ("TRITON_PTXAS_PATH", "TRITON_PTXAS_BLACKWELL_PATH")
_LAUNCH_DECORATORS = ("autotune", "heuristics")  # they only choose constants, and may ask for a GPU


class Triton:
    """The stage for kernels in Triton. Unless an assembler is named, it uses the ptxas that it ships."""

    def __init__(self, options: StageOptions) -> None:
        self._gives, self._arch = options.gives, options.arch
        os.environ.pop("TRITON_INTERPRET", None)  # under which nothing would be compiled
        self._triton = _imported(options.toolchain)
        self._home = Path(self._triton.__file__).resolve().parent
        self._variables = {}
        if options.assembler:  # so that it gives a version of PTX that this one reads
            self._variables = dict.fromkeys(_PTXAS_VARIABLES, str(cuda_toolkit.find("ptxas", options.assembler)))
        local = [
            Path(each) for each in (__file__, python_module.__file__, python_slice.__file__, specialising.__file__)
        ]
        self._identity = Identity(lambda: Parts(folders=[self._home], prefixes=_VARIABLES, local_files=local))

    def describe(self) -> CompilerInfo:
        library, version = self._home / "_C" / "libtriton.so", self._triton.__version__
        front = self._identity.of(CompilerInfo(TRITON, version, version, str(library), file_sha256(library)))
        return front if self._gives in (PTX, HSACO) else front.before(self._own_ptxas())

    def compile(self, unit: Unit) -> Product:
        return self._identity.undisturbed(lambda: self._compile(unit))

    def disassemble(self, binary: bytes) -> Listing | str:
        module = split_note(binary)[0]
        return (
            amd_disassembler.listing(module, None) if self._gives == HSACO else nvdisasm.disassemble(module, self._home)
        )

    def _own_ptxas(self) -> CompilerInfo:
        """It ships two, and which one it takes for a chip changes between its releases."""
        choose = importlib.import_module("triton.backends.nvidia.compiler").get_ptxas
        chosen = choose(architectures.rank(self._arch).number) if inspect.signature(choose).parameters else choose()
        ptxas = Program([path := Path(chosen.path).resolve()], "ptxas")
        with require_working(ptxas, _FIX):
            version, build = cuda_toolkit.release(ptxas.ask("--version")[0], path)
        return CompilerInfo("ptxas", version, build, str(path), file_sha256(path))

    def _compile(self, unit: Unit) -> Product:
        wanted, flags = Specialisation.among(without_folders(unit.options))
        if strange := [flag for flag in flags if not flag.startswith(("-O0", "-Xptxas"))]:
            advice = 'pass options for another dialect under its name, as in options={"cuda": [...]}'
            raise Failure(
                Kind.ERROR,
                f"a Triton kernel accepts only the options -O0, -Xptxas and -I, not {' '.join(strange)}; {advice}",
            )
        module = _module(unit, wanted.function)
        function = self._function(module, wanted.function, unit.text)
        parameters = _parameters(unit.entries[0], function, wanted)
        options = self._options(function, wanted)
        if for_ptxas := cuda_options.split(unit).assembler:
            options["ptx_options"] = " ".join([options.get("ptx_options") or "", *for_ptxas]).strip()
        with self._environment(optimised="-O0" not in flags), module.compiling(_cause):
            source = self._source(function, parameters, wanted)
            with redirect_stdout(io.StringIO()) as report:
                compiled = self._triton.compile(source, target=self._target(), options=options)
            product = compiled.asm[self._gives]
        binary = product.encode() if isinstance(product, str) else bytes(product)
        return Product(binary + _note(compiled, parameters).encode(), compiled.asm.get(PTX, ""), report.getvalue())

    def _function(self, module: PythonModule, name: str, text: str) -> Any:
        value = module.members.get(name)
        while isinstance(value, self._triton.runtime.KernelInterface):
            if isinstance(value, self._triton.JITFunction):
                return value
            value = value.fn  # from an autotuner to what it wraps
        raise no_such_kernel(name, python_slice.decorated_with("jit", text))

    def _options(self, function: Any, wanted: Specialisation) -> dict[str, Any]:
        """The constants that are Triton's own. It ignores the other vendor's, so that one kernel serves both."""
        records = (("nvidia", "CUDAOptions"), ("amd", "HIPOptions"))
        classes = (getattr(importlib.import_module(f"triton.backends.{each}.compiler"), name) for each, name in records)
        known = {field.name for each in classes for field in dataclasses.fields(each)}
        for name in wanted.constants.keys() - known - set(function.arg_names):
            raise Failure(Kind.ERROR, str(unknown("constant", name, [*function.arg_names, *known])))
        return {name: value for name, value in wanted.constants.items() if name in known}

    def _source(self, function: Any, parameters: dict[str, str], wanted: Specialisation) -> Any:
        signature, constants, attributes = {}, {}, {}
        for place, declared in enumerate(function.params):
            spelt, _, aligned = parameters.get(name := declared.name, NONE).partition(":")
            signature[name] = spelt
            if spelt == NONE:
                value = None if name in parameters else wanted.constants.get(name, declared.default)
                constants[name] = self._dtype(value["dtype"]) if isinstance(value, dict) else value
            elif aligned and not (declared.do_not_specialize or declared.do_not_specialize_on_alignment):
                attributes[place,] = [["tt.divisibility", ALIGNMENT]]
        return self._triton.compiler.ASTSource(function, signature, constants, attributes)

    def _dtype(self, spelt: str) -> Any:
        return self._triton.language.dtype(re.sub(r"^i", "int", re.sub(r"^u", "uint", spelt)))

    def _target(self) -> Any:
        target = importlib.import_module("triton.backends.compiler").GPUTarget
        if self._gives == HSACO:
            return target("hip", self._arch, *amd_targets.capabilities(self._arch).sub_group_sizes)
        return target("cuda", architectures.rank(self._arch).number, 32)

    @contextmanager
    def _environment(self, *, optimised: bool) -> Iterator[None]:
        """With an empty cache of its own, since the user's could answer for another build of it."""
        unoptimised = {} if optimised else {"DISABLE_LLVM_OPT": "1"}
        with (
            scratch() as folder,
            mock.patch.dict(
                os.environ, self._variables | unoptimised, TRITON_CACHE_DIR=str(folder), TRITON_DUMP_PTXAS_LOG="1"
            ),
        ):
            yield


def _imported(toolchain: Path | None) -> Any:
    if toolchain:
        if not (library := libraries.compiler_in(toolchain, "triton/_C/libtriton.so")):
            raise Unavailable(State.NOT_INSTALLED, f"there is no Triton under {toolchain}", _FIX)
        sys.path.insert(0, str(library.parents[2]))
    if not importlib.util.find_spec(TRITON):
        raise Unavailable(State.NOT_INSTALLED, "Triton is not installed", _FIX)
    try:
        return importlib.import_module(TRITON)
    except Exception as error:
        raise Unavailable(State.BROKEN, f"Triton cannot be imported: {error}", _FIX) from None


def _module(unit: Unit, function: str) -> PythonModule:
    """Only what the kernel needs of its file, since the rest commonly imports torch and runs on a GPU. Else all."""
    with suppress(Failure):
        return PythonModule(unit, TRITON, lambda tree: python_slice.needed_by(function, tree, _LAUNCH_DECORATORS))
    try:
        return PythonModule(unit, TRITON)
    except Failure as failure:  # nothing has been compiled yet
        raise Failure(Kind.ERROR, f"cannot import the file of {function}: {failure.detail}") from None


def _parameters(entry: str, function: Any, wanted: Specialisation) -> dict[str, str]:
    """The type of each that a launch gives."""
    given = [each.name for each in function.params if not (each.is_constexpr or each.name in wanted.constants)]
    unset = (each for each in function.params if each.is_constexpr and not each.has_default)
    if missing := [each.name for each in unset if each.name not in wanted.constants]:
        raise Failure(Kind.ERROR, f"{entry} needs a value for {', '.join(missing)} in constants=")
    if isinstance(signature := wanted.signature, dict):
        if (named := {name for name, spelt in signature.items() if spelt != NONE or name in given}) != set(given):
            listed = f"{', '.join(given) or 'nothing'}, but names {', '.join(sorted(named))}"
            raise Failure(Kind.ERROR, f"the signature= of {entry} must name {listed}")
        return {name: signature[name] for name in given}
    if len(signature or ()) != len(given):
        raise wrong_count(entry, len(given), len(signature or ()))
    return dict(zip(given, signature or (), strict=True))


def _note(compiled: Any, parameters: dict[str, str]) -> LaunchNote:
    about = compiled.metadata
    if getattr(about, "global_scratch_size", 0) or getattr(about, "profile_scratch_size", 0):
        raise Failure(
            Kind.ERROR,
            f"{about.name} needs scratch memory (for example for tensor descriptors), which Lanewise does not support",
        )
    declaration = re.search(rf'(?m)^define .*@"?{re.escape(about.name)}"?\(.*', compiled.asm["llir"])
    assert declaration
    hidden = declaration[0].count("%") - sum(spelt != NONE for spelt in parameters.values())
    threads = about.num_warps * about.target.warp_size
    sizes = hidden, threads, about.shared, about.num_ctas, getattr(about, "launch_cooperative_grid", False)
    return LaunchNote(about.name, list(parameters.items()), *sizes)


def _cause(error: BaseException) -> str:
    """Triton's errors open with the source, and each function that was being inlined wraps them once more."""
    inner = error
    while inner.__cause__:
        inner = inner.__cause__
    message = str(getattr(inner, "error_message", None) or inner).strip().partition("\n")[0]
    return f"{type(inner).__name__}: {message}\n{error}"
