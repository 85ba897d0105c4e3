"""Launches a code object on Lanewise's simulator of AMD GPUs. Unlike the other launchers, it needs Lanewise."""

import pkgutil
from collections.abc import Callable, Sequence
from typing import Any

from lanewise.backends import SIM
from lanewise.model.errors import Failure, Kind
from lanewise.model.interface import Driver, Launch


def load(module: bytes, about: dict[str, Any], options: list[str]) -> Callable[..., str | None]:
    """Read the code object, and return a function that launches its kernel."""
    driver: Driver = pkgutil.resolve_name(SIM.driver)(about["arch"], None)
    loaded, launch = driver.load(module), about["launch"]
    sizes = tuple(launch["groups"]), tuple(launch["threads"]), launch["shared_bytes"], launch["sub_group_size"]
    segments = tuple(map(tuple, launch["segments"]))
    buffers = sorted(
        (each["offset"], each["offset"] + each["bytes"]) for each in launch["arguments"] if "bytes" in each
    )

    def run(memory: bytearray, arguments: Sequence[int | bytes]) -> str | None:
        call = Launch(about["entry"], *sizes, tuple(arguments), memory, segments, buffers=tuple(buffers))
        try:
            driver.launch(loaded, call)
        except Failure as failure:
            if failure.kind not in (Kind.CRASH, Kind.OVERRUN):
                raise
            return str(failure)
        return None

    return run
