"""The built-in compilers. Only the modules that these records name load a vendor's library or start its program."""

from lanewise.backends.compilers import releases
from lanewise.backends.targets.host import ACCEPTED_FLAGS
from lanewise.model.stages import PTX, Compiler

_HERE = "lanewise.backends.compilers"

NVRTC = Compiler(
    "nvrtc",
    f"{_HERE}.nvrtc:Nvrtc",
    translates=(("cuda", "cubin"), ("cuda", PTX)),
    optimiser_off=("-G",),
    wheels=releases.nvrtc,
    file="libnvrtc.so.*",
)
NVCC = Compiler("nvcc", f"{_HERE}.nvcc:Nvcc", (("cuda", PTX),), ("-G",), wheels=releases.nvcc, file="nvcc")
PTXAS = Compiler("ptxas", f"{_HERE}.ptxas:Ptxas", ((PTX, "cubin"),), ("-Xptxas=-O0",), wheels=releases.ptxas)
CLANG = Compiler("clang", f"{_HERE}.clang:Clang", (("cuda", PTX), ("hip", "hsaco")), ("-O0",), file="clang")
HIPRTC = Compiler("hiprtc", f"{_HERE}.hiprtc:Hiprtc", (("hip", "hsaco"),), ("-O0",), file="libhiprtc.so*")
HIPCC = Compiler("hipcc", f"{_HERE}.hipcc:Hipcc", (("hip", "hsaco"),), ("-O0",), file="hipcc")
TRITON = Compiler(
    "triton",
    f"{_HERE}.triton:Triton",
    translates=(("triton", "cubin"), ("triton", PTX), ("triton", "hsaco")),
    optimiser_off=("-O0",),
    accepted_flags=("-O0", "-I", "-Xptxas"),
    needs_arch=True,
    wheels=releases.triton,
)
OCLOC = Compiler("ocloc", f"{_HERE}.ocloc:Ocloc", (("opencl", "intel gpu binary"),))
HOST = Compiler(
    "c++",
    f"{_HERE}.host:HostCompiler",
    translates=(("cuda", "host library"), ("hip", "host library")),
    optimiser_off=("-O0",),
    accepted_flags=ACCEPTED_FLAGS,
)

# These lie inside their drivers.
OPENCL = Compiler("intel-opencl-rt", None, optimiser_off=("-cl-opt-disable",), wheels=releases.intel_opencl_rt)
NUMBA_CUDA = Compiler("numba-cuda", None, optimiser_off=("-O0",), accepted_flags=("-O0", "-I"), needs_types=True)
NUMBA_DPEX = Compiler("numba-dpex", None, optimiser_off=("-O0",), accepted_flags=("-O0", "-I"), needs_types=True)
