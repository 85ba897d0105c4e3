"""What each AMD architecture can do, for building with no GPU at hand."""

from dataclasses import replace

from lanewise.model.architectures import AMD, rank
from lanewise.model.capabilities import Capabilities

SIMULATED = ("gfx90a", "gfx942", "gfx950", "gfx1100", "gfx1201")


def capabilities(arch: str) -> Capabilities:
    """The wave size, limits, types and features of one architecture."""
    return Capabilities(
        backend="hip",
        arch=arch,
        model="no device",
        dialects=("hip",),
        # RDNA has waves of 64 too, but HIP does not support them there.
        sub_group_sizes=(64 if rank(arch).family == "cdna" else 32,),
        shared_bytes=1024 * (160 if arch == "gfx950" else 64),
        group_size=1024,
        types=frozenset({"f16", "f64", "long"}),
        features=frozenset({"shuffle", "ballot", "vote", "lane_mask", "match", "cooperative"}),
        gpu=True,
    )


def simulated(arch: str) -> Capabilities:
    """One of the `SIMULATED` architectures, as the simulator offers it."""
    return replace(capabilities(arch), model=f"simulator of {arch}", gpu=False, simulated=True)


def targets() -> dict[str, Capabilities]:
    """Every AMD architecture that can be built for, by name."""
    return {arch: capabilities(arch) for arch in AMD}
