"""The compiler `clang-llc`: clang takes CUDA to LLVM's IR, and llc takes that to PTX. Lanewise adds ptxas."""

import hashlib
import subprocess
from dataclasses import replace
from itertools import pairwise
from pathlib import Path

from lanewise.model.capabilities import CompilerInfo
from lanewise.model.errors import Failure, Kind, State, Unavailable
from lanewise.model.stages import PTX, Compiler, StageOptions, Unit

COMPILER = Compiler("clang-llc", "lanewise_clang_llc:ClangLlc", translates=(("cuda", PTX),), optimiser_off=("-O0",))


class ClangLlc:
    """A Stage. It is made in a child process, so a compiler that crashes or hangs cannot end the run."""

    def __init__(self, options: StageOptions) -> None:
        # Every run imports this file for its record, so only the stage imports what compiles.
        from lanewise.backends.compilers.clang import Clang

        self._clang = Clang(options)  # which finds clang in the toolchain, and CUDA's headers for it
        self._info = self._clang.describe()
        self._llc = Path(self._info.path).with_name("llc")
        if not self._llc.is_file():
            raise Unavailable(State.NOT_INSTALLED, f"there is no {self._llc}", "install LLVM's tools beside clang")
        self.own_assembler = self._clang.own_assembler

    def describe(self) -> CompilerInfo:
        """The hashes are the key of the cache, so they must change with anything that could change the output."""
        return replace(
            self._info,
            name=COMPILER.name,
            support_sha256=_with_file(self._info.support_sha256, self._llc),
            local_sha256=_with_file(self._info.local_sha256, Path(__file__)),
        )

    def compile(self, unit: Unit) -> bytes:
        """The unit as PTX."""
        ir = self._clang.compile(unit.with_options(("-emit-llvm",)))
        done = subprocess.run([self._llc, *self._llc_options(unit)], input=ir, capture_output=True)
        if done.returncode:
            kind = Kind.CRASH if done.returncode < 0 else Kind.COMPILE
            raise Failure(kind, f"llc ended with status {done.returncode}\n{done.stderr.decode(errors='replace')}")
        return done.stdout

    def _llc_options(self, unit: Unit) -> list[str]:
        """Those of clang's options that are meant for its code generator."""
        words = self._clang.command(unit, "kernel.cu", "kernel.ll")
        level = [word for word in words if word in ("-O0", "-O1", "-O2", "-O3")][-1]
        values = {name: value for name, _, value in (word.partition("=") for word in words)}
        passed_on = [word for before, word in pairwise(words) if before == "-mllvm"]
        return [level, f"-mcpu={values['--cuda-gpu-arch']}", f"-mattr={values['--cuda-feature']}", *passed_on]


def _with_file(sha256: str, file: Path) -> str:
    return hashlib.sha256(sha256.encode() + file.read_bytes()).hexdigest()
