"""One wave on which to run lines of assembly, with Python's integers going in and out."""

import numpy as np

from lanewise.backends.simulator import registers
from lanewise.backends.simulator.decoder import decode
from lanewise.backends.simulator.memory import AddressSpace
from lanewise.backends.simulator.syntax import Place, operand
from lanewise.backends.simulator.wave import Chip, Wave

USUAL = 0x3F0  # the MODE of HIP's kernels: IEEE, DX10_CLAMP, and subnormals kept
FLUSHING = 0x300
UNALLOCATED = registers.ALL_VECTOR & ~registers.vector_range(0, 32)


class Machine:
    """Registers are indexed by their names. A vector register holds a list with an integer for each lane."""

    def __init__(self, arch="gfx942", *, mode=USUAL, bias=0, count=1, **values):
        self.chip = Chip(arch)
        self.lanes = self.chip.lanes
        self.wave = Wave(self.lanes, AddressSpace([]), mode=mode, bias=bias, count=count, forbidden=UNALLOCATED)
        for name, value in values.items():
            self[name] = value

    def __setitem__(self, name, value):
        register = operand(name)
        for index in range(register.count):
            if register.place is Place.VECTOR:
                self.wave.vector[register.first + index] = np.asarray(value, np.uint64) >> np.uint64(32 * index)
            else:
                self.wave.scalar[register.first + index] = value >> 32 * index & 0xFFFF_FFFF
        self.wave.exec_changed()

    def __getitem__(self, name):
        register = operand(name)
        if register.place is Place.SCALAR:
            return sum(self.wave.scalar[register.first + index] << 32 * index for index in range(register.count))
        words = self.wave.vector[register.first : register.first + register.count]
        return words.T.copy().view(f"u{4 * register.count}").ravel().tolist()

    def decode(self, line):
        """Past the decoder's cache, since tests change the tables."""
        return decode.__wrapped__(line, self.chip)

    def run(self, *lines):
        with np.errstate(all="ignore"):
            for line in lines:
                self.decode(line).run(self.wave)
        return self
