"""What each NVIDIA architecture can do, for building with no GPU at hand."""

from lanewise.architectures import rank
from lanewise.capabilities import Capabilities

# The most KiB of shared memory that a group can opt in to. CUDA C++ Programming Guide, "Compute Capabilities".
_SHARED_KIB = {70: 96, 72: 96, 75: 64, 80: 163, 86: 99, 87: 163, 89: 99, 90: 227, 100: 227, 103: 227, 120: 99, 121: 99}


def capabilities(arch: str) -> Capabilities:
    number = rank(arch).number
    features = {"shuffle", "ballot", "vote", "lane_mask", *["match"] * (number >= 70), *["reduce"] * (number >= 80)}
    return Capabilities(
        backend="cuda",
        arch=f"sm_{number}",
        model="no device",
        dialects=("cuda",),
        sub_group_sizes=(32,),
        shared_bytes=1024 * _SHARED_KIB.get(number, 48),
        group_size=1024,
        types=frozenset({"f16", "f64", "long", *["bf16"] * (number >= 80)}),
        features=frozenset(features),
        gpu=True,
    )


def targets() -> dict[str, Capabilities]:
    """sm_90 and sm_90a are one target: a kernel is built in the exclusive form when it needs that."""
    return {name: capabilities(name) for name in (*(f"sm_{number}" for number in _SHARED_KIB), "sm_90a")}
