"""What each Intel GPU can do, for building with none at hand."""

from lanewise.backends.targets.intel_features import DIALECTS
from lanewise.model.capabilities import Capabilities

_SUB_GROUPS = {"shuffle", "ballot", "lane_mask", "vote", "reduce", "scan", "block_io", "shared_block_io"}
_ONLY_AS_SPIRV = {"matrix_offsets"}  # see Ocloc.compile


def _gpu(
    arch: str, sizes: tuple[int, ...], shared_kib: int, group_size: int, types: set[str], more: set[str]
) -> Capabilities:
    return Capabilities(
        backend="sycl",
        arch=arch,
        model="no device",
        dialects=DIALECTS,
        sub_group_sizes=sizes,
        shared_bytes=1024 * shared_kib,  # ocloc itself accepts any amount
        group_size=group_size,
        types=frozenset(types),
        features=frozenset(_SUB_GROUPS | _ONLY_AS_SPIRV | more),
        gpu=True,
    )


def targets() -> dict[str, Capabilities]:
    """Every Intel GPU that can be built for, by name."""
    at_16_lanes = {"dpas16", "dpas_tf32", "block_2d", "block_io32"}
    return {
        "pvc": _gpu("pvc", (16, 32), 128, 1024, {"f16", "f64"}, at_16_lanes),
        "dg2": _gpu("dg2", (8, 16, 32), 64, 1024, {"f16"}, {"dpas8"}),
        **{arch: _gpu(arch, (16, 32), 128, 2048, {"f16", "f64"}, at_16_lanes) for arch in ("bmg", "lnl", "ptl")},
    }
