"""The features that an OpenCL device's extensions stand for."""

from collections.abc import Sequence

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


def offered_by(extensions: set[str], sub_group_sizes: Sequence[int]) -> frozenset[str]:
    # The matrix builtins are defined only at the device's least sub-group size.
    at_least_size: dict[int, dict[str, tuple[str, ...]]] = {
        8: {"dpas8": (_MATRIX,)},
        16: {"dpas16": (_MATRIX,), "dpas_tf32": (_MATRIX, f"{_MATRIX}_tf32")},
    }
    candidates = _EXTENSIONS | at_least_size.get(min(sub_group_sizes, default=0), {})
    return frozenset(feature for feature, needed in candidates.items() if extensions.issuperset(needed))
