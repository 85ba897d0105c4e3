"""What the host devices can do, which is the same on every machine."""

import platform
from collections.abc import Iterator, Sequence

from lanewise.model.capabilities import Capabilities

# A kernel's other options are meant for a GPU's compiler.
ACCEPTED_FLAGS = ("-D", "-U", "-I", "-O", "-std=", "-fsanitize", "-fno-sanitize")
_VALUED = {"-D": "-D", "-U": "-U", "-I": "-I", "--define-macro": "-D", "--undefine-macro": "-U", "--include-path": "-I"}


def accepted_options(options: Sequence[str]) -> Iterator[str]:
    """Those that mean something to a C++ compiler, each in one word, however NVRTC lets it be spelt."""
    words = (word for option in options for word in (option.split(maxsplit=1) if option[2:3] == " " else [option]))
    for word in words:
        flag, _, value = word.partition("=")
        if flag in _VALUED:
            yield _VALUED[flag] + (value or next(words, ""))
        elif word.startswith(ACCEPTED_FLAGS):
            yield word


def capabilities(lanes: int) -> Capabilities:
    """The limits, types and features of the host device with this many lanes."""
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
        features=frozenset(
            {"shuffle", "ballot", "vote", "match", "cooperative", "reduce" if like_cuda else "lane_mask"}
        ),
        gpu=False,
        emulated=True,
    )


def targets() -> dict[str, Capabilities]:
    """Both host devices, by their number of lanes."""
    return {str(lanes): capabilities(lanes) for lanes in (32, 64)}
