"""What the host devices can do, which is the same on every machine."""

import platform

from lanewise.capabilities import Capabilities

# A kernel's other options are meant for a GPU's compiler.
HEEDED_OPTIONS = ("-D", "-U", "-I", "-O", "-std=", "-fsanitize", "-fno-sanitize")


def capabilities(lanes: int) -> Capabilities:
    like_cuda = lanes == 32
    return Capabilities(
        backend="host",
        arch=str(lanes),
        model=f"{platform.machine()} CPU, {lanes} lanes",
        dialects=("cuda", "hip") if like_cuda else ("hip",),
        sub_group_sizes=(lanes,),
        shared_bytes=65536,
        group_size=1024,
        types=frozenset({"f16", "f64", "long", *["bf16"] * like_cuda}),
        # CUDA's lane masks are inline PTX, which no C++ compiler reads; HIP has no reductions before ROCm 7.
        features=frozenset({"shuffle", "ballot", "vote", "match", "reduce" if like_cuda else "lane_mask"}),
        gpu=False,
        emulated=True,
    )


def targets() -> dict[str, Capabilities]:
    return {str(lanes): capabilities(lanes) for lanes in (32, 64)}
