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
        "metavar": "DEVICE",
        "help": "run on this device: cuda[:N], hip[:N], sycl[:cpu|:gpu|:N], host[:32|:64], sim[:ARCH], "
        "numba-cuda[:N] or dpex. Repeat the option to use several devices "
        "(default: the devices that lanewise.toml requires, or else the GPUs, or else sycl:cpu or host)",
    },
    "tier": {"choices": TIERS, "help": "how many of the built-in cases to include (default: standard)"},
    "seed": {"type": int, "metavar": "N", "help": "the seed for the random inputs of every case (default: 0)"},
    "compiler": {
        "metavar": "NAME",
        "help": "the compiler to test: nvrtc, nvcc or clang for cuda; hiprtc, hipcc or clang for hip and sim; "
        "or triton, for Triton kernels only (default: nvrtc for cuda, hiprtc for hip and sim)",
    },
    "toolchain": {
        "metavar": "DIR|NAME==VERSION",
        "help": "the release of the compiler: a folder, or a release to download, such as nvrtc==12.9.86, "
        "nvcc==13.0.88 or intel-opencl-rt==2025.0.4 (default: the installed release)",
    },
    "assembler": {
        "metavar": "DIR|ptxas==VERSION|driver",
        "help": "the assembler that turns PTX into machine code (default: the toolchain's own assembler)",
    },
    "compiler-option": {
        "action": "append",
        "metavar": "OPTION",
        "help": "pass an extra option to the compiler. Join it with =, as in --compiler-option=-O0. "
        "Repeat this to pass several options",
    },
    "prebuilt": {"metavar": "PACK", "help": "compile nothing, and load the kernels from this pack of `lanewise build`"},
    "as": {
        "metavar": "ARCH",
        "help": "select and compile the cases for an older NVIDIA architecture, such as sm_75, "
        "and run their PTX on this GPU",
    },
    "out": {
        "metavar": "DIR",
        "help": "write results.jsonl and the replay folders here (default: a new folder in lanewise-results/)",
    },
    "overwrite": {"action": "store_true", "help": "replace an earlier run in the --out folder"},
    "strict": {"action": "store_true", "help": "count known issues as failures"},
    "no-batch": {"action": "store_true", "help": "compile each of your own kernels as a module of its own"},
    "timeout": {"type": float, "metavar": "SECONDS", "help": "the time limit for each launch (default: 30)"},
    "repeat": {
        "type": int,
        "metavar": "N",
        "help": "run each case up to N times with the same inputs, to find races (default: 1)",
    },
    "triage": {
        "type": int,
        "metavar": "N",
        "help": "rerun up to N failures to locate their cause, and write a replay folder for each (default: 20)",
    },
    "each-device": {"action": "store_true", "help": "run every case on every visible GPU, to find a faulty card"},
    "workers-per-gpu": {
        "type": int,
        "metavar": "N",
        "help": f"let at most N of the workers of -n share a GPU (default: {WORKERS_PER_GPU})",
    },
    "shard": {"metavar": "I/N", "help": "run only part I of N equal parts. `lanewise merge` joins their results"},
    "sanitize": {
        "nargs": "?",
        "const": "memcheck",
        "choices": ("memcheck", "racecheck"),
        "metavar": "TOOL",
        "help": "check every memory access. On cuda, TOOL is compute-sanitizer's memcheck or racecheck "
        "(default: memcheck). On host, the checks are ASan and UBSan",
    },
    "config": {
        "metavar": "FILE",
        "help": "read waivers and requirements from this file (default: the nearest lanewise.toml)",
    },
}
# Plain pytest writes no results and reruns no test unless it is told to.
_PYTEST_DEFAULTS = {"out": "write nothing", "triage": "20 with --out, and otherwise 0"}


def plugin_help(name: str) -> str:
    """The help of a run's option, with pytest's spellings and defaults."""
    text: str = RUN_OPTIONS[name]["help"]
    if name in _PYTEST_DEFAULTS:
        text = f"{text.partition(' (default: ')[0]} (default: {_PYTEST_DEFAULTS[name]})"
    return text.replace("--", "--lw-")


def compiler_options(typed: Iterable[str] | None) -> tuple[str, ...]:
    """What `--compiler-option` was given. `-mllvm X` is two words to clang, though everybody quotes it as one."""
    words: list[str] = []
    for option in typed or ():
        words += option.split() if re.match(r"-(mllvm|Xclang)\s", option) else [option]
    return tuple(words)
