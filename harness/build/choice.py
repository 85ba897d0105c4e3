"""From --compiler, --toolchain and --assembler to a Choice, and back."""

from dataclasses import replace
from pathlib import Path

from lanewise.build.chain import PTXAS, Choice, takes_only_ptx
from lanewise.build.toolchains import find_toolchain, release_name
from lanewise.model.capabilities import CompilerInfo
from lanewise.model.errors import UsageError
from lanewise.model.stages import DRIVER, PTX
from lanewise.support.registry import releases


def choose(
    compiler: str | None, toolchain: str | None, assembler: str | None, here: Path, dialect: str | None = None
) -> Choice:
    """From the three options as they were typed. A release is installed, and names its compiler."""
    if dialect == PTX:
        return _assembler_alone(compiler, toolchain, assembler, here)
    compiler = compiler if compiler is None else compiler.strip().lower()
    installable = releases()
    assemblers = {name: wheels for name, wheels in installable.items() if name == PTXAS}
    if compiler == "":  # as from an unset variable
        raise UsageError("--compiler requires a name, but its value is empty")
    if implied := release_name(toolchain, here):
        if implied in assemblers:
            raise UsageError(f"{implied} is an assembler; pass it as --assembler {toolchain}")
        if implied in installable and compiler not in (None, implied):
            raise UsageError(f"the toolchain {toolchain} is not a release of {compiler}")
    others = {name: wheels for name, wheels in installable.items() if name not in assemblers}
    folder = None if toolchain is None else find_toolchain(toolchain, here, others)
    if assembler is None or assembler.strip().lower() == DRIVER:
        return Choice(compiler or implied, folder, assembler and DRIVER)
    return Choice(compiler or implied, folder, find_toolchain(assembler, here, assemblers, "assembler"))


def _assembler_alone(compiler: str | None, toolchain: str | None, assembler: str | None, here: Path) -> Choice:
    """A toolchain stands for its own ptxas, and a release of CUDA for the ptxas of that release."""
    if compiler is not None:
        raise UsageError("PTX goes straight to the assembler; use --assembler instead of --compiler")
    if toolchain is not None and assembler is not None:
        raise UsageError("PTX goes straight to the assembler, which would leave --toolchain unused")
    if toolchain and release_name(toolchain, here) in ("nvrtc", "nvcc"):
        toolchain = f"{PTXAS}=={toolchain.partition('==')[2]}"
    return replace(choose(None, None, assembler if toolchain is None else toolchain, here), dialect=PTX)


def spelling_of(compiler: CompilerInfo) -> dict[str, str | None]:
    """The three options that would choose a recorded chain again, as far as its releases can be installed."""
    last = compiler.last_stage
    alone = takes_only_ptx(compiler)
    separate = alone or last.name != compiler.name
    return {
        "compiler": None if compiler.default or alone else compiler.name,
        "toolchain": f"{compiler.name}=={compiler.version}" if compiler.name in releases() and not alone else None,
        "assembler": (DRIVER if last.name == DRIVER else f"{last.name}=={last.version}") if separate else None,
    }
