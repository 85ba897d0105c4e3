"""Whether a device can run an empty kernel. If it cannot, no case's failure on it would say anything."""

from typing import TYPE_CHECKING

from lanewise.build.builder import EMPTY, Builder, Module
from lanewise.model.capabilities import Capabilities
from lanewise.model.errors import Failure, State, Unavailable
from lanewise.model.interface import SEGMENT_ALIGNMENT, ArgumentType, Launch
from lanewise.model.stages import Unit

if TYPE_CHECKING:
    from lanewise.execute.session import DeviceSession

_SECONDS = 30  # at least, however short the user's deadline is
# numba-dpex learns the device from an array among the arguments.
_IN_PYTHON = {"numba_cuda": "def empty(unused):\n    pass\n", "dpex": "def empty(item, unused):\n    pass\n"}


class RunsNothing(Unavailable):
    """The device opens, but fails even an empty kernel."""


def run_empty_kernel(connection: "DeviceSession") -> None:
    """Raises Failure. A device that takes none of the empty kernel's dialects is not tried."""
    if not (module := _module(connection.builder, connection.capabilities)):
        return
    types = (ArgumentType("int32", (1,)),) if connection.backend.interpreter else ()
    memory, segments = bytearray(SEGMENT_ALIGNMENT), ((0, SEGMENT_ALIGNMENT),)
    launch = Launch(EMPTY.name, (1, 1, 1), (1, 1, 1), 0, None, (0,) * len(types), memory, segments, types, 1)
    connection.launch(module, launch, seconds=max(connection.launch_seconds, _SECONDS))


def require_working(connection: "DeviceSession") -> None:
    try:
        run_empty_kernel(connection)
    except Failure as failure:
        fix = "update or reinstall the device's runtime and compiler, or name another --toolchain"
        raise RunsNothing(State.BROKEN, f"it cannot run an empty kernel: {failure}", fix) from None


def _module(builder: Builder, device: Capabilities) -> Module | None:
    if text := _IN_PYTHON.get(dialect := device.dialects[0]):
        return builder.build_unit(Unit(dialect, device.arch, text, (EMPTY.name,), ()))
    if EMPTY._unmet_by(device):
        return None
    if isinstance(module := builder.build(EMPTY).module, Failure):
        raise module
    return module
