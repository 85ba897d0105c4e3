"""Launches a code object on Lanewise's simulator of AMD GPUs. Unlike the other launchers, it needs Lanewise."""

import pkgutil
from collections.abc import Callable, Sequence
from typing import Any

from lanewise.backends import SIM
from lanewise.model.errors import Failure, Kind
from lanewise.model.interface import Driver, Launch, PendingStruct


def load(module: bytes, about: dict[str, Any], options: list[str]) -> Callable[..., str | None]:
    """Read the code object, and return a function that launches its kernel."""
    driver: Driver = pkgutil.resolve_name(SIM.driver)(about["arch"], None)
    loaded, launch = driver.load(module), about["launch"]
    sizes = tuple(launch["groups"]), tuple(launch["threads"]), launch["shared_bytes"], launch["sub_group_size"]
    segments = tuple(map(tuple, launch["segments"]))
    described = [*launch["arguments"], *launch.get("buffers", ())]
    buffers = tuple(sorted((each["offset"], each["offset"] + each["bytes"]) for each in described if "bytes" in each))
    together = launch.get("cooperative", False)

    def run(memory: bytearray, arguments: Sequence[Any]) -> str | None:
        passed = tuple(
            PendingStruct(each.octets, each.pointers) if each.is_struct else each.passed for each in arguments
        )
        call = Launch(about["entry"], *sizes, passed, memory, segments, buffers=buffers, cooperative=together)
        try:
            driver.launch(loaded, call)
        except Failure as failure:
            if failure.kind not in (Kind.CRASH, Kind.OVERRUN):
                raise
            return str(failure)
        return None

    return run
