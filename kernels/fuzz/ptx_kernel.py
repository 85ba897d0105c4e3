"""The kernel around a PTX program: in PTX itself, or in CUDA with the program as one asm block."""

from collections.abc import Sequence
from functools import cache

from packaging.version import Version

from lanewise.kernels.fuzz.program import Program, passed_as, stored_as
from lanewise.kernels.fuzz.ptx_body import Function, indented, ptx_body
from lanewise.kernels.operations import PTX
from lanewise.kernels.types import Type
from lanewise.model import architectures
from lanewise.model.capabilities import Capabilities

# The version of the PTX ISA that first has each architecture. The last one serves for those after it.
_FIRST_VERSIONS = {70: "6.0", 75: "6.3", 80: "7.0", 86: "7.1", 87: "7.4", 88: "9.0", 90: "7.8", 100: "8.6"}
_FIRST_VERSIONS |= {103: "8.8", 110: "9.0", 120: "8.7", 121: "8.8"}
_CONSTRAINTS = {"f32": "f", "f64": "d", "s32": "r", "u32": "r", "s64": "l", "u64": "l"}


def module_header(device: Capabilities, arch: str) -> str:
    """The same for all programs, so that they can share a module, and as old a version as serves them all."""
    return _header(arch.replace("compute_", "sm_"), device.compiler.ptx if device.compiler else "")


@cache
def _header(arch: str, newest: str) -> str:
    rank = architectures.rank(arch)
    needs = {each.needs for each in PTX}
    asked = [each.ptx for each in needs if each.ptx and architectures.satisfies(arch, each.min_arch or arch)]
    first = _FIRST_VERSIONS.get(rank.number) or ("7.8" if rank.number < 90 else newest or "9.0")
    versions = [Version(each) for each in (first, "6.0", *asked, *["8.0"] * rank.exclusive)]
    version = min(max(versions), Version(newest)) if newest else max(versions)
    return f".version {version}\n.target {arch}\n.address_size 64\n"


def as_entry(program: Program, entry: str) -> str:
    """A PTX kernel, with its functions. It takes the inputs, the parameters and the outputs, in that order."""
    inputs, outputs = [name for name, _ in program.inputs], program.outputs
    declared = [
        *(f".param .u64 p_{name}" for name in inputs),
        *(f".param .{passed_as(type)} p_{name}" for name, type, _ in program.parameters),
        *(f".param .u64 p_{name}" for name in outputs),
    ]
    arrays = {name: f"a_{name}" for name in (*inputs, *outputs)}
    body = ptx_body(program, entry, arrays, {name: f"p_{name}" for name, _, _ in program.parameters})
    lines = [f".reg .b64 {', '.join(arrays.values())};"]
    for name, register in arrays.items():
        lines += [f"ld.param.u64 {register}, [p_{name}];", f"cvta.to.global.u64 {register}, {register};"]
    head = f".visible .entry {entry}({', '.join(declared)})"
    return "\n".join([*map(str, body.functions), head, "{", *indented([*lines, *body.lines, "ret;"]), "}", ""])


def as_asm(program: Program, entry: str) -> str:
    """A CUDA kernel with the same arguments."""
    outputs = [(name, stored_as(program.types[name])) for name in program.outputs]
    declared = [
        *(f"const {passed_as(type).cpp}* {name}_in" for name, type in program.inputs),
        *(f"{passed_as(type).cpp} {name}_in" for name, type, _ in program.parameters),
        *(f"{type.cpp}* {name}_out" for name, type in outputs),
    ]
    pointers = {name: f"{name}_in" for name, _ in program.inputs} | {name: f"{name}_out" for name, _ in outputs}
    operands = {name: f'"l"(__cvta_generic_to_global({pointer}))' for name, pointer in pointers.items()}
    operands |= {name: _scalar_operand(name, passed_as(type)) for name, type, _ in program.parameters}
    places = {name: f"#{place}" for place, name in enumerate(operands)}
    body = ptx_body(program, entry, places, places, loaded=True)
    kernel = f'extern "C" __global__ void {entry}({", ".join(declared)}) {{'
    lines = [kernel, *_asm(body.lines, ", ".join(operands.values())), "}", ""]
    return "\n".join([*map(_as_cuda_function, body.functions), *lines])


def _scalar_operand(name: str, type: Type) -> str:
    constraint = _CONSTRAINTS.get(type.name)
    return f'"{constraint}"({name}_in)' if constraint else f'"h"((unsigned short){name}_in)'


def _asm(lines: Sequence[str], operands: str) -> list[str]:
    """In `lines`, # marks an operand."""
    escaped = [line.replace("%", "%%").replace("#", "%") for line in ("{", *indented(lines), "}")]
    return ["  asm volatile(", *(f'    "{line}\\n"' for line in escaped), f'    : : {operands} : "memory");']


def _as_cuda_function(function: Function) -> str:
    """An asm block cannot define a function. So CUDA declares one with the same structs, and asm is its body."""
    name = function.name
    structs = (("takes", function.takes), ("returns", function.returns))
    return "\n".join(
        [
            *(f"struct {name}_{which} {{ unsigned long long words[{size // 8}]; }};" for which, size in structs),
            f'extern "C" __device__ __noinline__ __attribute__((used)) {name}_returns {name}({name}_takes) {{',
            *_asm([*function.lines, "ret;"], ""),
            "  return {};",
            "}",
            "",
        ]
    )
