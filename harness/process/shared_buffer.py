"""A file in memory through which a launch's buffers go to a worker and back. A socket copies them several times."""

import os
import tempfile

from lanewise.model import clock

_KEPT_BYTES = 1 << 26


class SharedBuffer:
    """Both processes hold its descriptor."""

    def __init__(self, descriptor: int) -> None:
        self.descriptor = descriptor
        self.clock = clock.Clock(descriptor)  # the buffers lie behind it

    @classmethod
    def make(cls) -> "SharedBuffer":
        if hasattr(os, "memfd_create"):
            descriptor = os.memfd_create("lanewise")
        else:
            with tempfile.TemporaryFile() as file:
                descriptor = os.dup(file.fileno())
        os.ftruncate(descriptor, clock.BYTES)
        return cls(descriptor)

    def put(self, memory: bytearray) -> None:
        done = 0
        with memoryview(memory) as whole:
            while done < len(memory):
                done += os.pwrite(self.descriptor, whole[done:], clock.BYTES + done)

    def take(self, size: int) -> bytearray:
        memory, done = bytearray(size), 0
        with memoryview(memory) as whole:
            while done < size:
                if not (read := os.preadv(self.descriptor, [whole[done:]], clock.BYTES + done)):
                    raise EOFError
                done += read
        if size > _KEPT_BYTES:
            os.ftruncate(self.descriptor, clock.BYTES)
        return memory

    def close(self) -> None:
        os.close(self.descriptor)
