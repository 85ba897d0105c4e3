"""What each NVIDIA architecture can do, for building with no GPU at hand."""

from lanewise.model.architectures import NVIDIA, SM_SHARED_KIB, rank
from lanewise.model.capabilities import Capabilities

_OLDEST_TARGET = 70  # before Volta, the lanes of a sub-group have no program counters of their own
_KIB_WITHOUT_OPTING_IN = 48


def capabilities(arch: str) -> Capabilities:
    """Also for a GPU that is newer than the table, whose driver then gives the sizes."""
    number = rank(arch).number
    features = {"shuffle", "ballot", "vote", "lane_mask", *["match"] * (number >= 70), *["reduce"] * (number >= 80)}
    features |= {"cooperative", *["cluster"] * (number >= 90)}
    return Capabilities(
        backend="cuda",
        arch=f"sm_{number}",
        model="no device",
        dialects=("cuda",),
        sub_group_sizes=(32,),
        shared_bytes=1024 * SM_SHARED_KIB.get(number, _KIB_WITHOUT_OPTING_IN),
        group_size=1024,
        types=frozenset({"f16", "f64", "long", *["bf16"] * (number >= 80)}),
        features=frozenset(features),
        gpu=True,
    )


def targets() -> dict[str, Capabilities]:
    """sm_90 and sm_90a are one target: a kernel is built in the exclusive form when it needs that."""
    return {name: capabilities(name) for name in NVIDIA if rank(name).number >= _OLDEST_TARGET}
