"""The features that an OpenCL device's extensions stand for."""

from collections.abc import Collection, Sequence

_ARITHMETIC = ("cl_khr_subgroup_non_uniform_arithmetic", "cl_khr_subgroup_extended_types")
_BLOCK_IO = tuple(f"cl_intel_subgroups{width}" for width in ("", "_char", "_short", "_long"))
_EXTENSIONS = {
    "shuffle": ("cl_khr_subgroup_shuffle", "cl_khr_subgroup_shuffle_relative"),
    "ballot": ("cl_khr_subgroup_ballot",),
    "lane_mask": ("cl_khr_subgroup_ballot",),
    "vote": ("cl_khr_subgroup_non_uniform_vote",),
    "reduce": _ARITHMETIC,
    "scan": _ARITHMETIC,
    "block_io": _BLOCK_IO,
    "shared_block_io": (*_BLOCK_IO, "cl_intel_subgroup_local_block_io"),
}
_MATRIX = "cl_intel_subgroup_matrix_multiply_accumulate"
# The matrix builtins are defined only at the device's least sub-group size.
_AT_LEAST_SIZE: dict[int, dict[str, tuple[str, ...]]] = {
    8: {"dpas8": (_MATRIX,)},
    16: {
        "dpas16": (_MATRIX,),
        "dpas_tf32": (_MATRIX, f"{_MATRIX}_tf32"),
        "block_2d": (_MATRIX, "cl_intel_subgroup_2d_block_io"),  # dpctl cannot ask for SYCL's own aspect
    },
}
MATRIX_OFFSETS = 6238  # SPIR-V's capability CooperativeMatrixOffsetInstructionsINTEL
DIALECTS = ("opencl", "spirv", "sycl")  # SYCL C++ last, so that having icpx never changes which source a case uses


def offered_by(
    extensions: set[str], sub_group_sizes: Sequence[int], spirv_capabilities: Collection[int] = ()
) -> frozenset[str]:
    """The features of a device with these extensions, sub-group sizes and SPIR-V capabilities."""
    least = min(sub_group_sizes, default=0)
    candidates = _EXTENSIONS | _AT_LEAST_SIZE.get(least, {})
    # cl_intel_required_subgroup_size lets a device refuse a construct at some sizes. GPUs of 8 lanes refuse this one.
    if least != 8:
        candidates["block_io32"] = _BLOCK_IO
    if MATRIX_OFFSETS in spirv_capabilities:
        candidates["matrix_offsets"] = (_MATRIX,)
    return frozenset(feature for feature, needed in candidates.items() if extensions.issuperset(needed))
