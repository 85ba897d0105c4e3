"""The options of a run: `--device` to `lanewise run`, and `--lw-device` to pytest."""

import re
from collections.abc import Iterable
from typing import Any

TIERS = ("smoke", "standard", "full")
CHAIN_OPTIONS = ("compiler", "toolchain", "assembler")  # those that choose the compiler's stages
WORKERS_PER_GPU = 8  # each has a context there, and they take turns at it

RUN_OPTIONS: dict[str, dict[str, Any]] = {
    "device": {
        "action": "append",
        "metavar": "D",
        "help": "a device that the run requires: cuda[:N], hip[:N], sycl[:cpu|:gpu|:N], host:32, host:64, "
        "sim[:ARCH], numba-cuda[:N] or dpex; may be repeated "
        "(default: the GPUs; with none, sycl:cpu or else host)",
    },
    "tier": {"choices": TIERS, "help": "how much of the built-in suites to run (default: standard)"},
    "seed": {"type": int, "metavar": "N", "help": "varies every case's inputs (default: 0)"},
    "compiler": {
        "metavar": "NAME",
        "help": "nvrtc, nvcc or clang for cuda; hiprtc, hipcc or clang for hip and sim; triton for its own "
        "kernels alone (default: the first of each)",
    },
    "toolchain": {
        "metavar": "DIR|NAME==VERSION",
        "help": "the compiler to use in place of the installed one: a folder, or a release to install, "
        "such as nvrtc==12.9.86, nvcc==13.0.88 or intel-opencl-rt==2025.0.4",
    },
    "assembler": {
        "metavar": "DIR|ptxas==VERSION|driver",
        "help": "what turns PTX into machine code (default: the toolchain's own)",
    },
    "compiler-option": {
        "action": "append",
        "metavar": "OPTION",
        "help": "one more option for the compiler, given with =, as in --compiler-option=-O0; may be repeated",
    },
    "prebuilt": {"metavar": "PACK", "help": "take every kernel from this pack of `lanewise build`, and compile none"},
    "as": {"metavar": "ARCH", "help": "gate and build as an older NVIDIA architecture, and run that through PTX"},
    "out": {"metavar": "DIR", "help": "the folder for results.jsonl"},
    "overwrite": {"action": "store_true", "help": "replace an earlier run in that folder"},
    "strict": {"action": "store_true", "help": "let known issues fail"},
    "timeout": {"type": float, "metavar": "SECONDS", "help": "the deadline of each launch (default: 30)"},
    "repeat": {"type": int, "metavar": "N", "help": "run each case up to N times on the same inputs, to find races"},
    "triage": {
        "type": int,
        "metavar": "N",
        "help": "rerun up to N failures to see what changes them, and write their replay folders (default: 20)",
    },
    "each-device": {"action": "store_true", "help": "run every case on every visible GPU, to find a bad card"},
    "workers-per-gpu": {"type": int, "metavar": "N", "help": "the most workers of -n that share a GPU (default: 8)"},
    "shard": {"metavar": "I/N", "help": "run only the Ith of N equal parts, for `lanewise merge` to join"},
    "sanitize": {
        "nargs": "?",
        "const": "memcheck",
        "choices": ("memcheck", "racecheck"),
        "metavar": "TOOL",
        "help": "check every access: on cuda with compute-sanitizer's memcheck (the default) or racecheck, "
        "and on host with ASan and UBSan",
    },
    "config": {"metavar": "FILE", "help": "your waivers and requirements (default: the nearest lanewise.toml)"},
}


def compiler_options(typed: Iterable[str] | None) -> tuple[str, ...]:
    """What `--compiler-option` was given. `-mllvm X` is two words to clang, though everybody quotes it as one."""
    words: list[str] = []
    for option in typed or ():
        words += option.split() if re.match(r"-(mllvm|Xclang)\s", option) else [option]
    return tuple(words)
