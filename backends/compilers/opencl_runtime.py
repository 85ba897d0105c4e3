"""What the compilers in Intel's OpenCL and Level Zero runtimes are made of."""

import re
from collections.abc import Sequence
from importlib import metadata
from pathlib import Path

from lanewise.backends import libraries, opencl
from lanewise.backends.compilers.identity import Parts
from lanewise.backends.runtimes.sycl_devices import CPU_RUNTIME, CPU_WHEEL
from lanewise.model.capabilities import CompilerInfo
from lanewise.support.hashes import file_sha256

# For every processor, and not only those that this one loads, so that machines agree.
_BESIDE_THE_CPU_RUNTIME = ("cl.cfg", "*.rtl", "cllibrary*.o", "*ocl_svml_*.so", "libOclCpuBackEnd*.so.*")
_GPU_COMPILER = ("libigc", "libigdfcl", "libopencl-clang")


def cpu_parts(runtime: Path) -> Parts:
    """The CPU runtime would accept a binary of another release, or for another processor."""
    beside = [file for pattern in _BESIDE_THE_CPU_RUNTIME for file in runtime.parent.glob(pattern)]
    processor = set(re.findall(r"(?m)^(?:vendor_id|cpu family|model|flags)\s*:.*", Path("/proc/cpuinfo").read_text()))
    needed = libraries.needed_by(runtime)
    if not any(file.name.startswith("libcommon_clang") for file in needed):  # it is opened for the first build
        needed += runtime.parent.glob("libcommon_clang.so.*")
    return Parts(
        [runtime, *needed, *beside],
        prefixes=("CL_CONFIG_", "VOLCANO_", "OCL_"),
        local_files=[Path(opencl.__file__), *libraries.preloaded()],
        local_words=sorted(processor),
        searched=[runtime.parent],
    )


def gpu_parts(drivers: Sequence[Path]) -> Parts:
    """Once the driver has built a kernel, and so has opened its compiler."""
    own = [*drivers, *libraries.loaded(*_GPU_COMPILER)]
    return Parts([*own, *libraries.needed_by(*own)], prefixes=("IGC_",))


def runtime_info(runtime: Path, driver_version: str) -> CompilerInfo:
    """Releases of the CPU runtime go by their package's version, which is not the one that the driver reports."""
    name, numbers = runtime.name.partition(".")[0].removeprefix("lib"), re.match(r"\d+(\.\d+)*", driver_version)
    version = numbers[0] if numbers else "0"
    if runtime.name.startswith(CPU_RUNTIME) and (packaged := _package_version(runtime)):
        name, version = CPU_WHEEL, packaged
    return CompilerInfo(name, version, driver_version, str(runtime), file_sha256(runtime), system_headers=True)


def _package_version(runtime: Path) -> str | None:
    """A wheel has it in PREFIX/lib, and conda one folder further down."""
    prefix = runtime.parent.parent
    folders = [str(folder) for folder in (prefix, *prefix.glob("lib*/python*/*-packages"))]
    if wheel := next(iter(metadata.distributions(name=CPU_WHEEL, path=folders)), None):
        return wheel.version
    record = next(prefix.parent.glob(f"conda-meta/{CPU_WHEEL}-[0-9]*.json"), None)
    return record.name.split("-")[-2] if record else None
