"""The Python environments of the compilers of Python kernels, which need not be Lanewise's own."""

import importlib.util
import os
import sys
from pathlib import Path

from lanewise.model.errors import State, Unavailable
from lanewise.model.interface import Interpreter

NUMBA_CUDA_FIX = (
    "install Lanewise with its numba extra, either here or in another environment that LANEWISE_NUMBA_CUDA points to"
)
DPEX_FIX = (
    "run ci/install-dpex in a checkout; or install Lanewise with its dpex extra in a Python 3.11 environment "
    "of its own, and set LANEWISE_DPEX to that folder"
)
_CHECKOUT_TOOLS = Path(__file__).resolve().parents[2] / ".tools"


def numba_cuda(toolchain: Path | None) -> Interpreter:
    """The interpreter in which numba-cuda's driver runs."""
    return Interpreter(_environment("numba-cuda", "numba_cuda", toolchain, NUMBA_CUDA_FIX))


def dpex(toolchain: Path | None) -> Interpreter:
    """Its wheels find neither each other's libraries nor their own OpenCL runtime. The user's stay listed."""
    folder = _environment("dpex", "numba_dpex", toolchain, DPEX_FIX)
    libraries = (folder or Path(sys.prefix)) / "lib"
    first = {"LD_LIBRARY_PATH": libraries, "OCL_ICD_FILENAMES": libraries / "libintelocl.so"}
    paths = {name: os.pathsep.join(filter(None, [str(path), os.environ.get(name)])) for name, path in first.items()}
    return Interpreter(folder, paths)


def _environment(device: str, package: str, toolchain: Path | None, fix: str) -> Path | None:
    """The one that is named; or else Lanewise's own, which is None; or else the one that a checkout has made."""
    variable = f"LANEWISE_{device.upper().replace('-', '_')}"
    if named := toolchain or os.environ.get(variable):
        if not Path(named, "bin", "python").exists():
            cause = f"{'--toolchain' if toolchain else variable} names {named}, which has no bin/python"
            raise Unavailable(State.NOT_INSTALLED, cause, f"set it to a Python environment that has {package}")
        return Path(named).resolve()
    if importlib.util.find_spec(package):
        return None
    if (_CHECKOUT_TOOLS / device / ".installed").exists():
        return _CHECKOUT_TOOLS / device
    raise Unavailable(State.NOT_INSTALLED, f"{package.replace('_', '-')} is not installed", fix)
