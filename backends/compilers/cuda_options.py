"""A CUDA chain's options, which are spelt as for NVRTC, and which of them are meant for which stage."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from lanewise.model.errors import Failure, Kind
from lanewise.model.stages import Unit

_SHORT = {
    "--ptxas-options": "-Xptxas",
    "--gpu-architecture": "-arch",
    "--device-debug": "-G",
    "--generate-line-info": "-lineinfo",
    "--define-macro": "-D",
    "--undefine-macro": "-U",
    "--include-path": "-I",
    "--pre-include": "-include",
    "--disable-warnings": "-w",
    **{f"--{name}": f"-{name}" for name in ("std", "fmad", "ftz", "prec-div", "prec-sqrt", "maxrregcount")},
    **{f"--{name}": f"-{name}" for name in ("use_fast_math", "device-int128")},
    "--device-as-default-execution-space": "-default-device",
}
_JOINED = ("-D", "-U", "-I")
_WITH_VALUE = (
    *_JOINED,
    "-Xptxas",
    "-arch",
    "-include",
    "-std",
    "-fmad",
    "-ftz",
    "-prec-div",
    "-prec-sqrt",
    "-maxrregcount",
)
_FORWARDING = (
    "-Xclang",
    "-mllvm",
    "-Xcompiler",
    "--compiler-options",
    "-Xcicc",
    "-Xcudafe",
)  # the next word is not ours


@dataclass(frozen=True)
class CudaOptions:
    """Each option has one spelling here: `-G`, `-fmad=false`, `-DNAME`, `-include=FILE`."""

    arch: str
    front_end: list[str]  # with every option that is not known here
    assembler: list[str]  # as ptxas spells them

    @property
    def virtual_arch(self) -> str:
        return self.arch.replace("sm_", "compute_")

    @property
    def real_arch(self) -> str:
        return self.arch.replace("compute_", "sm_")


def split(unit: Unit) -> CudaOptions:
    """Raises Failure for an option that lacks its value."""
    arch, front_end, assembler = unit.arch, [], []
    level: list[str] = []
    for option, *forwarded in _normalised(unit.options):
        name, _, value = option.partition("=")
        if name == "-arch":
            arch = value
        elif name == "-Xptxas":
            assembler += value.replace(",", " ").split()
        elif name == "-maxrregcount":
            assembler.append(option)
        else:
            front_end += [option, *forwarded]
            if name in ("-fmad", "-lineinfo"):
                assembler.append(option)
            elif name == "-G":
                assembler.append("-g")
    # The last level holds, and -g is a level too: ptxas refuses it beside any but -O0.
    others, words = [], iter(assembler)
    for word in words:
        if word.startswith(("-O", "--opt-level")):
            level = [word, next(words, "")] if word in ("-O", "--opt-level") else [word]
        else:
            level = [] if word == "-g" else level
            others.append(word)
    return CudaOptions(arch, front_end, [*others, *level])


def nvcc_line(options: CudaOptions, product: Sequence[str], source: str, output: str) -> list[str]:
    """nvcc's command with NVRTC's defaults. It always has __int128, and takes a comma for the end of a value."""
    kept = [option for option in options.front_end if option not in ("-device-int128", "-default-device")]
    standard = [] if any(option.startswith("-std=") for option in kept) else ["-std=c++17"]
    given = [option.replace(",", r"\,") if option.startswith("-D") else option for option in kept]
    return ["nvcc", *product, *standard, "-Xcompiler=-iquote.", *given, "-x", "cu", source, "-o", output]


def _normalised(options: Sequence[str]) -> Iterator[list[str]]:
    words = iter(options)

    def value_of(name: str) -> str:
        if (value := next(words, None)) is None:
            raise Failure(Kind.COMPILE, f"the option {name} needs a value")
        return value

    for word in words:
        given, equals, value = word.partition("=")
        name = _SHORT.get(given, given)
        if word in _FORWARDING:
            yield [word, value_of(word)]
        elif name in _WITH_VALUE:
            yield [name + "=" * (name not in _JOINED) + (value if equals else value_of(given))]
        else:
            yield [name + equals + value]
