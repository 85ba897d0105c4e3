"""What a run's devices cannot show. Every summary and report says so in these words."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any


def caveats(devices: Iterable[Mapping[str, Any]]) -> Iterator[str]:
    """Each device is given by its capabilities, as `vars` or a run's header has them."""
    devices = list(devices)
    no_gpu = bool(devices) and not any(device.get("gpu") for device in devices)
    if dry := [f"{device.get('backend')}/{device.get('arch')}" for device in devices if device.get("dry_run")]:
        yield (
            f"Nothing executed on {', '.join(dict.fromkeys(dry))}: the driver only built kernels and accepted "
            "launches, so those results say nothing about values or hardware."
        )
    if any(device.get("simulated") for device in devices):
        opening = "No GPU was tested: simulated" if no_gpu else "Simulated"
        yield f"{opening} results are evidence about the compiler's machine code, and not about hardware."
    elif no_gpu and len(dry) == len(devices):
        yield "No GPU was tested."
    elif no_gpu:
        yield "No GPU was tested: these results are evidence about CPU devices only."
