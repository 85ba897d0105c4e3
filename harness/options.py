"""The options of a run: `--device` to `lanewise run`, and `--lw-device` to pytest."""

from typing import Any

TIERS = ("smoke", "standard", "full")

RUN_OPTIONS: dict[str, dict[str, Any]] = {
    "device": {
        "action": "append",
        "metavar": "D",
        "help": "a device that the run requires: cuda[:N], hip[:N], sycl[:cpu|:gpu|:N], host:32 or host:64; "
        "may be repeated (default: the GPUs; with none, sycl:cpu or else host)",
    },
    "tier": {"choices": TIERS, "help": "how much of the built-in suites to run (default: standard)"},
    "seed": {"type": int, "metavar": "N", "help": "varies every case's inputs (default: 0)"},
    "toolchain": {"metavar": "DIR", "help": "the compiler to use in place of the installed one"},
    "as": {"metavar": "ARCH", "help": "gate and build as an older NVIDIA architecture, and run that through PTX"},
    "out": {"metavar": "DIR", "help": "the folder for results.jsonl"},
    "overwrite": {"action": "store_true", "help": "replace an earlier run in that folder"},
    "strict": {"action": "store_true", "help": "let known issues fail"},
    "timeout": {"type": float, "metavar": "SECONDS", "help": "the deadline of each launch (default: 30)"},
}
