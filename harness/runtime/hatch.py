"""A file in memory through which a launch's buffers go to a worker and back. A socket copies them several times."""

import os
import tempfile

_KEPT_BYTES = 1 << 26


class Hatch:
    def __init__(self, descriptor: int) -> None:
        self.descriptor = descriptor

    @classmethod
    def make(cls) -> "Hatch":
        if hasattr(os, "memfd_create"):
            return cls(os.memfd_create("lanewise"))
        with tempfile.TemporaryFile() as file:
            return cls(os.dup(file.fileno()))

    def put(self, memory: bytearray) -> None:
        done = 0
        with memoryview(memory) as whole:
            while done < len(memory):
                done += os.pwrite(self.descriptor, whole[done:], done)

    def take(self, size: int) -> bytearray:
        memory, done = bytearray(size), 0
        with memoryview(memory) as whole:
            while done < size:
                if not (read := os.preadv(self.descriptor, [whole[done:]], done)):
                    raise EOFError
                done += read
        if size > _KEPT_BYTES:
            os.ftruncate(self.descriptor, 0)
        return memory

    def close(self) -> None:
        os.close(self.descriptor)
