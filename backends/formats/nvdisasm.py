"""Reads the opcodes out of a cubin. PTX would prove nothing: it only echoes inline assembly."""

import os
import re
import shutil
import subprocess
import tempfile
from pathlib import Path

from lanewise.backends import libraries
from lanewise.model.stages import Listing

_SECTION = re.compile(r"^\s*\.section\s+\.text\.([^,\s]+)", re.MULTILINE)
_OPCODE = re.compile(r"^\s*/\*[0-9a-f]+\*/\s+(?:@!?\w+\s+)?([A-Z][\w.]*)", re.MULTILINE)


def disassemble(cubin: bytes, toolchain: Path | None) -> Listing | str:
    """The opcodes of each function, or else the reason why they cannot be read."""
    # The toolchain's own first: from CUDA 13 on, nvdisasm no longer reads sm_70.
    own = libraries.in_folder(toolchain, "nvdisasm") if toolchain else None
    found = [
        own,
        libraries.in_wheel("nvidia-cuda-nvdisasm", "nvdisasm"),
        *(shutil.which("nvdisasm", path=folder) for folder in os.get_exec_path()),
    ]
    why_not = "there is no nvdisasm; install Lanewise's nvrtc extra"
    with tempfile.NamedTemporaryFile(suffix=".cubin") as file:
        file.write(cubin)
        file.flush()
        for tool in filter(None, found):
            done = subprocess.run([tool, "-c", "-ndf", file.name], capture_output=True, text=True)
            if done.returncode == 0:
                _, *sections = _SECTION.split(done.stdout)
                pairs = zip(sections[::2], sections[1::2], strict=True)
                return {name: frozenset(_OPCODE.findall(text)) for name, text in pairs}
            why_not = f"this nvdisasm cannot read the module: {' '.join(done.stderr.split())}"
    return why_not
