"""Whose devices might run a case, given any chip and compiler. On another vendor's device it is not applicable.

Intel's CPU device counts as Intel's, and the host devices as a vendor of their own.
"""

from collections.abc import Iterable, Mapping

from lanewise.model.architectures import rank
from lanewise.model.capabilities import Capabilities, Needs

Vendors = frozenset[str]
NVIDIA, AMD, INTEL, HOST = (frozenset([name]) for name in ("NVIDIA", "AMD", "Intel", "host"))
ANY = NVIDIA | AMD | INTEL | HOST

# What these tables do not name, any vendor may have.
_BACKENDS = {"cuda": NVIDIA, "numba-cuda": NVIDIA, "hip": AMD, "sycl": INTEL, "dpex": INTEL, "host": HOST}
_ARCHITECTURES = {"sm": NVIDIA, "cdna": AMD, "rdna": AMD}
_DIALECTS = {
    "cuda": NVIDIA | HOST,
    "hip": AMD | HOST,
    "triton": NVIDIA | AMD,
    "hsaco": AMD,
    **dict.fromkeys(("ptx", "cubin", "numba_cuda"), NVIDIA),
    **dict.fromkeys(("opencl", "sycl", "spirv", "dpex"), INTEL),
}
_COMPILERS = {
    **dict.fromkeys(("nvrtc", "nvcc", "ptxas", "numba-cuda"), NVIDIA),
    **dict.fromkeys(("hipcc", "hiprtc"), AMD),
    **dict.fromkeys(("intel-opencl-rt", "ocloc", "icpx", "opencl-clang", "numba-dpex"), INTEL),
}
_SUB_GROUP_SIZES = {"4": INTEL, "8": INTEL, "16": INTEL, "64": ANY - NVIDIA}
_FEATURES_AND_TYPES = {
    "cluster": NVIDIA,
    "reduce": ANY - AMD,
    "bf16": NVIDIA | HOST,
    **dict.fromkeys(("match", "cooperative", "long"), ANY - INTEL),
    **dict.fromkeys(("scan", "block_io", "shared_block_io", "block_io32", "block_2d", "matrix_offsets"), INTEL),
    **dict.fromkeys(("dpas8", "dpas16", "dpas_tf32"), INTEL),
}


def meeting(*needs: Needs) -> Vendors:
    """Those with a device that might meet all of `needs`."""
    return ANY.intersection(*map(_meeting, needs))


def taking(dialects: Iterable[str]) -> Vendors:
    """Those with a device that takes any of `dialects`."""
    return _with_any(dialects, _DIALECTS)


def exclude(vendors: Vendors, device: Capabilities) -> bool:
    """Whether `device` is known to be of none of `vendors`. A third party's back end never is."""
    return device.backend in _BACKENDS and _BACKENDS[device.backend].isdisjoint(vendors)


def _meeting(needs: Needs) -> Vendors:
    return ANY.intersection(
        _with_any(needs.backends, _BACKENDS),
        _with_any((rank(arch).family for arch in needs.archs), _ARCHITECTURES),
        _ARCHITECTURES.get(rank(needs.min_arch or "").family, ANY),
        _SUB_GROUP_SIZES.get(str(needs.sub_group_size), ANY),
        _COMPILERS.get(needs.compiler.name if needs.compiler else "", ANY),
        *(_FEATURES_AND_TYPES.get(name, ANY) for name in needs.features | needs.types),
        frozenset[str]().union(*map(_meeting, needs.one_of)) if needs.one_of else ANY,
    )


def _with_any(names: Iterable[str], table: Mapping[str, Vendors]) -> Vendors:
    return frozenset[str]().union(*(table.get(name, ANY) for name in names)) or ANY
