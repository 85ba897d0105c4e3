"""What a test asked of a device, and what came of it: the evidence from which a replay folder is made."""

from dataclasses import dataclass

from lanewise.build.builder import Built
from lanewise.model.arguments import Argument
from lanewise.model.interface import Launch

LARGEST_RECORDED = 64 << 20  # bytes of a launch's memory. A larger launch gets no replay folder.


@dataclass
class Call:
    built: Built
    arguments: tuple[Argument, ...]
    launch: Launch | None = None  # once it is built, and its arguments fit
    after: bytearray | None = None  # once it has ended and written only its outputs; a copy that the test cannot change
    too_large: bool = False  # and then none of its buffers are kept
