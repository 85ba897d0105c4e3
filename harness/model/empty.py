"""The kernel that does nothing, with which a compiler and a device are first tried."""

from lanewise.model import triton
from lanewise.model.kernel import Kernel
from lanewise.model.triton import TRITON

_CPP = 'extern "C" __global__ void empty() {}'

EMPTY = Kernel("empty", cuda=_CPP, hip=_CPP, opencl="kernel void empty() {}")
EMPTY._sources |= {
    "ptx": ".version 6.0\n.target sm_50\n.address_size 64\n.visible .entry empty() { ret; }\n",
    # numba-dpex learns the device from an array among the arguments.
    "numba_cuda": "def empty(unused):\n    pass\n",
    "dpex": "def empty(item, unused):\n    pass\n",
    TRITON: "import triton\n\n\n@triton.jit\ndef empty():\n    pass\n",
}
EMPTY._options[TRITON] = triton.options("empty", {"num_warps": 1}, ())
EMPTY._dialects = tuple(EMPTY._sources)
