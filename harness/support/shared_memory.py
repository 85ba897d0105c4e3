"""The static shared memory that a module gives a kernel, against what the kernel declares and the device has."""

from collections.abc import Mapping

from lanewise.model.capabilities import Capabilities, Needs
from lanewise.model.errors import Failure, Kind
from lanewise.model.stages import Listing


class SizedListing(Listing):
    """A listing from a disassembler that also knows each kernel's static shared memory."""

    def __init__(self, opcodes: Listing, static_shared_bytes: Mapping[str, int]) -> None:
        super().__init__(opcodes)
        self.static_shared_bytes = static_shared_bytes

    def check(self, entry: str, needs: Needs, device: Capabilities) -> None:
        """Not for equality: a compiler may pad, or move a private array to shared memory, so long as all fits."""
        if (given := self.static_shared_bytes.get(entry)) is None:
            raise Failure(Kind.COMPILE, f"the module has no kernel {entry}")
        if given < needs.static_shared_bytes:
            used = f"uses {needs.static_shared_bytes} bytes of static shared memory"
            raise Failure(Kind.COMPILE, f"{entry} {used}, but its machine code has {given}")
        require_room(entry, device, given, needs.shared_bytes, Kind.COMPILE)


def require_room(entry: str, device: Capabilities, static: int, dynamic: int, kind: Kind = Kind.LAUNCH) -> None:
    """Raises Failure if a kernel's static and dynamic shared memory together exceed the device's."""
    if static + dynamic > device.shared_bytes:
        asked = f"{static} bytes of static and {dynamic} of dynamic shared memory"
        raise Failure(kind, f"{entry} takes {asked}, but {device.arch} has {device.shared_bytes}")
