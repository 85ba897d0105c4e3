"""What each Intel GPU can do, for building with none at hand."""

from lanewise.backends.targets.intel_features import DIALECTS
from lanewise.model.capabilities import Capabilities

_SUB_GROUPS = {"shuffle", "ballot", "lane_mask", "vote", "reduce", "scan", "block_io", "shared_block_io"}
_ONLY_AS_SPIRV = {"matrix_offsets"}  # see Ocloc.compile


def _gpu(arch: str, sizes: tuple[int, ...], shared_kib: int, types: set[str], more: set[str]) -> Capabilities:
    return Capabilities(
        backend="sycl",
        arch=arch,
        model="no device",
        dialects=DIALECTS,
        sub_group_sizes=sizes,
        shared_bytes=1024 * shared_kib,  # ocloc itself accepts any amount
        group_size=1024,
        types=frozenset(types),
        features=frozenset(_SUB_GROUPS | _ONLY_AS_SPIRV | more),
        gpu=True,
    )


def targets() -> dict[str, Capabilities]:
    """Every Intel GPU that can be built for, by name."""
    return {
        "pvc": _gpu("pvc", (16, 32), 128, {"f16", "f64"}, {"dpas16", "dpas_tf32", "block_2d", "block_io32"}),
        "dg2": _gpu("dg2", (8, 16, 32), 64, {"f16"}, {"dpas8"}),
    }
