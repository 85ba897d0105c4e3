"""Reads the opcodes out of an AMD code object, with the llvm-objdump of the LLVM that built it."""

import re
import subprocess
import tempfile
from pathlib import Path

from lanewise.backends.formats import amd_code_object
from lanewise.model.errors import Failure, Kind
from lanewise.model.stages import Listing
from lanewise.support.shared_memory import SizedListing

_SYMBOL = re.compile(r"(?m)^([0-9a-f]+) <(.+)>:$")
_INSTRUCTION = re.compile(r"(?m)^\t(\S.*?)\s*// ([0-9A-F]+): (.*)")


def disassemble(module: bytes, tools: Path) -> Listing | str:
    """As comgr would list it. Only the one in `tools` will do: an older one misreads a newer chip's code."""
    if not (tool := tools / "llvm-objdump").is_file():
        return f"there is no llvm-objdump in {tools}; install or build it"
    done = _run(tool, module)
    if done.returncode:
        return f"{tool} cannot read the module: {' '.join(done.stderr.split())}"
    _, *parts = _SYMBOL.split(done.stdout)
    symbols = zip(parts[::3], parts[1::3], parts[2::3], strict=True)
    kernels, opcodes = amd_code_object.kernels(module), {}
    for start, name, text in symbols:
        if name in kernels:
            opcodes[name] = _opcodes(text, int(start, 16) + len(kernels[name].code))
    return SizedListing(opcodes, {name: kernel.static_shared_bytes for name, kernel in kernels.items()})


def lines(module: bytes, tool: Path) -> dict[int, tuple[str, int]]:
    """By address, each instruction that the tool can read, and its bytes."""
    return {
        int(address, 16): (instruction, 4 * len(re.findall(r"\b[0-9A-F]{8}\b", words.partition("<")[0])))
        for instruction, address, words in _INSTRUCTION.findall(_run(tool, module).stdout)
        if not instruction.startswith((".", "<"))
    }


def _run(tool: Path, module: bytes) -> subprocess.CompletedProcess[str]:
    with tempfile.NamedTemporaryFile(suffix=".hsaco") as file:
        file.write(module)
        file.flush()
        return subprocess.run([tool, "-d", "--disassemble-zeroes", file.name], capture_output=True, text=True)


def _opcodes(text: str, end: int) -> frozenset[str]:
    """Padding follows the `end` of a kernel."""
    found = set()
    for instruction, address, words in _INSTRUCTION.findall(text):
        if int(address, 16) < end:
            if instruction.startswith((".", "<")):
                raise Failure(Kind.COMPILE, f"{words} in the machine code is no instruction of its chip")
            found.add(amd_code_object.opcode(instruction))
    return frozenset(found)
