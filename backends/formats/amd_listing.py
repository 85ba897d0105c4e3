"""Lists the opcodes of each kernel in an AMD code object, with any disassembler."""

import re
from collections.abc import Callable
from functools import cache

from lanewise.backends.formats import amd_code_object
from lanewise.model.errors import Failure, Kind
from lanewise.support.shared_memory import SizedListing

TextAt = Callable[[int], tuple[str, int] | None]  # from an address to the text and the size of its instruction
_MATRIX_MODIFIER = re.compile(r" (?:clamp|(?:neg|neg_lo|neg_hi|op_sel|cbsz|abid|blgp):\S+)")
_MOST_REMEMBERED = 100_000


def listing(module: bytes, text_at: TextAt) -> SizedListing:
    """Raises Failure if a kernel contains bytes that are not an instruction."""
    arch, kernels = amd_code_object.arch_of(module), amd_code_object.kernels(module)
    return SizedListing(
        {name: _opcodes(kernel, arch, text_at) for name, kernel in kernels.items()},
        {name: kernel.static_shared_bytes for name, kernel in kernels.items()},
    )


def opcode(instruction: str) -> str:
    """Of a line of disassembly. A matrix instruction keeps its modifiers, which change what it computes."""
    name = instruction.split()[0]
    return "".join([name, *(_MATRIX_MODIFIER.findall(instruction) if name.startswith(("v_mfma", "v_wmma")) else [])])


def _opcodes(kernel: amd_code_object.CompiledKernel, arch: str, text_at: TextAt) -> frozenset[str]:
    """Most encodings recur, and a lookup is ten times as fast as a disassembler. No encoding begins with another."""
    known, code, found, at = _opcodes_by_encoding(arch), kernel.code, set(), 0
    if len(known) > _MOST_REMEMBERED:
        known.clear()
    while at < len(code):
        if not (name := known.get(encoding := code[at : at + 4]) or known.get(encoding := code[at : at + 8])):
            if not (instruction := text_at(kernel.address + at)) or at + instruction[1] > len(code):
                cause = f"the bytes {code[at : at + 8].hex()} in the machine code are not an instruction of {arch}"
                raise Failure(Kind.COMPILE, cause)
            encoding = code[at : at + instruction[1]]
            name = known[encoding] = opcode(instruction[0])
        found.add(name)
        at += len(encoding)
    return frozenset(found)


@cache
def _opcodes_by_encoding(arch: str) -> dict[bytes, str]:
    """A compiler's process uses one disassembler, so the chip is all that an entry depends on."""
    return {}
