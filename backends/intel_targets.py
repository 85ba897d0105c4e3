"""What each Intel GPU can do, for building with none at hand."""

from lanewise.capabilities import Capabilities

# Not shared_block_io: ocloc 22.43 neither defines that extension's macro nor declares its builtins.
_SUB_GROUPS = {"shuffle", "ballot", "lane_mask", "vote", "reduce", "scan", "block_io"}


def _gpu(arch: str, sizes: tuple[int, ...], shared_kib: int, types: set[str], matrix: set[str]) -> Capabilities:
    return Capabilities(
        backend="sycl",
        arch=arch,
        model="no device",
        dialects=("opencl",),
        sub_group_sizes=sizes,
        shared_bytes=1024 * shared_kib,  # ocloc itself accepts any amount
        group_size=1024,
        types=frozenset(types),
        features=frozenset(_SUB_GROUPS | matrix),
        gpu=True,
    )


def targets() -> dict[str, Capabilities]:
    return {
        "pvc": _gpu("pvc", (16, 32), 128, {"f16", "f64"}, {"dpas16", "dpas_tf32"}),
        "dg2": _gpu("dg2", (8, 16, 32), 64, {"f16"}, {"dpas8"}),
    }
