"""What a process found before its first case: all that the recorder, which may be elsewhere, needs to begin."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from lanewise.execute.discovery import Selection
from lanewise.model.capabilities import Capabilities
from lanewise.model.errors import Unavailable
from lanewise.plugin.distributed.shards import Partition


@dataclass
class DeviceInventory:
    """A process's devices, and its view of the collection."""

    devices: dict[str, Capabilities] = field(default_factory=dict)  # those that work, by their name in the results
    problems: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    partition: Partition | None = None
    dropped: dict[str, str] = field(default_factory=dict)  # why each of these modules skipped as a whole
    machine_fault: bool = False  # whether that is among the problems

    @classmethod
    def of(cls, selection: Selection, partition: Partition | None, dropped: Mapping[str, str]) -> "DeviceInventory":
        working = {name: each for name, each in selection.devices.items() if not isinstance(each, Unavailable)}
        devices = {name: connection.capabilities for name, connection in working.items()}
        fault = selection.machine_failed
        return cls(devices, selection.problems, list(selection.warnings), partition, dict(dropped), fault)
