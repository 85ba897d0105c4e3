"""Which lane each lane reads, under DPP and in the instructions that move data across a wave."""

import re
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from lanewise.backends.simulator import registers
from lanewise.backends.simulator.counters import Queue
from lanewise.backends.simulator.faults import Unsupported
from lanewise.backends.simulator.lockstep import scalar_of, uniform
from lanewise.backends.simulator.syntax import Statement
from lanewise.backends.simulator.values import B32, Read, bits_reader, scalar_reader, scalar_writer, vector_writer
from lanewise.backends.simulator.wave import Chip, Instruction, Wave
from lanewise.model.arguments import Array

_NONE = -1
_ROW = 16
# The hardware reverses the sources of these before DPP, which therefore moves the second. The guides omit this; see
# LLVM's isSrc1DPPRevOpcode. The shifts do so only before RDNA3.
_REVERSED_DIFFERENCES = re.compile(r"v_subb?rev_\w*u(16|32)")
_REVERSED_SHIFTS = re.compile(r"v_(lshl|lshr|ashr)rev_\w+")


def _in_row(lane: Array, place: Array) -> Array:
    return np.where((place >= 0) & (place < _ROW), lane - lane % _ROW + place, _NONE)


def _listed(lane: Array, places: tuple[int, ...]) -> Array:
    return np.asarray(lane - lane % len(places) + np.take(places, lane % len(places)))


# From the lanes and the modifier's value, to their sources. See DPP_CTRL in the ISA guides.
DPP_CONTROLS: dict[str, Callable[..., Array]] = {
    "quad_perm": _listed,
    "dpp8": _listed,
    "row_shl": lambda lane, by: _in_row(lane, lane % _ROW + by),
    "row_shr": lambda lane, by: _in_row(lane, lane % _ROW - by),
    "row_ror": lambda lane, by: _in_row(lane, (lane - by) % _ROW),
    "row_share": lambda lane, place: lane - lane % _ROW + place,
    "row_newbcast": lambda lane, place: lane - lane % _ROW + place,
    "row_xmask": lambda lane, mask: lane ^ mask,
    "row_mirror": lambda lane, _: lane ^ 15,
    "row_half_mirror": lambda lane, _: lane ^ 7,
    "row_bcast": lambda lane, last: (lane & ~last) - 1,
    "wave_shl": lambda lane, by: np.where(lane + by < len(lane), lane + by, _NONE),
    "wave_shr": lambda lane, by: lane - by,
    "wave_rol": lambda lane, by: (lane + by) % len(lane),
    "wave_ror": lambda lane, by: (lane - by) % len(lane),
}
_SWIZZLES: dict[str, Callable[..., Array]] = {
    "QUAD_PERM": lambda lane, a, b, c, d: _listed(lane, (a, b, c, d)),
    "SWAP": lambda lane, size: lane ^ size,
    "REVERSE": lambda lane, size: lane ^ size - 1,
    "BROADCAST": lambda lane, size, place: lane - lane % size + place,
}


class Dpp(NamedTuple):
    """Data-parallel primitives: an instruction takes one of its sources from another lane."""

    sources: Array
    rival_sources: Array  # as a row's rival
    enabled: Array  # by the row and bank masks
    zero_fills: bool  # or else a lane with no source is not written
    reads_inactive: bool
    position: int = 0  # of the source that is moved

    @classmethod
    def of(cls, statement: Statement, chip: Chip) -> "Dpp":
        """Takes its modifiers from the statement."""
        lane, opcode = np.arange(chip.lanes), statement.opcode
        if not (control := next((name for name in statement.modifiers if name in DPP_CONTROLS), None)):
            raise Unsupported("this form of DPP")
        sources = rival = DPP_CONTROLS[control](lane, statement.take(control))
        if control == "row_bcast":  # the guides give the first rows no source; in AMD's emulator they read themselves
            sources = np.where(rival == _NONE, lane, rival)
        rows, banks = statement.take("row_mask", 15), statement.take("bank_mask", 15)
        enabled = (rows >> lane // _ROW) & (banks >> lane // 4 % 4) & 1 != 0
        zero_fills = statement.take("bound_ctrl", None) is not None or control == "dpp8"  # once spelt bound_ctrl:0
        reverses = _REVERSED_DIFFERENCES.match(opcode) or (chip.generation < 11 and _REVERSED_SHIFTS.match(opcode))
        return cls(sources, rival, enabled, zero_fills, bool(statement.take("fi")), 1 if reverses else 0)

    def moved(self, read: Read) -> Read:
        """What each lane gets from its source, or 0."""
        return lambda wave: self._moved(wave, read(wave))

    def written(self, wave: Wave) -> Array:
        """The lanes that take a result."""
        has_source = self.zero_fills or self._moved(wave, np.ones(wave.shape.width, bool))
        return np.asarray(wave.active & self.enabled[wave.shape.lane] & has_source)

    def _moved(self, wave: Wave, values: Array) -> Array:
        sources = self.rival_sources if wave.bias else self.sources
        return _gathered(wave, values, sources[wave.shape.lane], self.reads_inactive)


def _gathered(wave: Wave, values: Array, sources: Array, reads_inactive: bool) -> Array:
    """From another lane of the same wave. It is 0 where there is none to read."""
    readable = values if reads_inactive else values * wave.active
    return np.asarray(readable[wave.shape.first_lane + sources] * (sources != _NONE))


def _read_lane(statement: Statement, chip: Chip) -> Instruction:
    result, source, *chosen = statement.operands
    read, write = bits_reader(source, B32), scalar_writer(result)
    read_lane = scalar_reader(chosen[0], B32) if chosen else None

    def run(wave: Wave) -> None:
        if read_lane:
            values = read(wave)[uniform(read_lane(wave)) % chip.lanes :: chip.lanes]
        else:  # the first active lane
            values = read(wave)[wave.shape.first_lane[:: chip.lanes] + wave.active.reshape(wave.shape).argmax(1)]
        write(wave, scalar_of(values.tolist()))

    return Instruction(run, registers.of(*statement.operands))


def _write_lane(statement: Statement, chip: Chip) -> Instruction:
    result, value, lane = statement.operands
    read, read_lane = scalar_reader(value, B32), scalar_reader(lane, B32)

    def run(wave: Wave) -> None:
        wave.vector[result.first, uniform(read_lane(wave)) % chip.lanes :: chip.lanes] = read(wave)

    return Instruction(run, registers.of(*statement.operands))


def _permute_rows(statement: Statement, chip: Chip) -> Instruction:
    """Each lane picks from its own row, or from the other of its pair."""
    result, source, *selectors = statement.operands
    reads_inactive, zero_fills, *others = statement.take("op_sel", (0, 0))
    if any(others):
        raise Unsupported("that op_sel")
    read, *readers = (bits_reader(each, B32) for each in (source, *selectors))
    write, other_row = vector_writer(result, 32), _ROW * ("x16" in statement.opcode)

    def run(wave: Wave) -> None:
        lane, places = wave.shape.lane, readers[0](wave)
        if len(readers) == 2:  # sixteen selectors of four bits, in two scalars
            places = np.where(lane % _ROW < 8, places, readers[1](wave)) >> 4 * (lane % 8)
        sources = (lane - lane % _ROW ^ other_row) + (places & 15)
        written = wave.active & (bool(zero_fills or reads_inactive) | _gathered(wave, wave.active, sources, True))
        write(wave, _gathered(wave, read(wave), sources, reads_inactive), written)

    return Instruction(run, registers.of(*statement.operands))


def _swap(statement: Statement, chip: Chip) -> Instruction:
    """Two registers change places, or two halves."""
    first, second = statement.operands
    parts = 2 if statement.opcode == "v_swap_b16" else 1

    def run(wave: Wave) -> None:
        a, b = (wave.vector[each.first].view(f"u{4 // parts}")[each.high :: parts] for each in (first, second))
        a[wave.active], b[wave.active] = b[wave.active], a[wave.active]

    uses = registers.half_of if parts == 2 else registers.of
    return Instruction(run, uses(first) | uses(second))


def _swap_rows(statement: Statement, chip: Chip) -> Instruction:
    """The odd rows, or the upper half, of the first register change places with the rest of the second."""
    (first, second), span = statement.operands, 16 if "16" in statement.opcode else 32
    for about_inactive_lanes in ("fi", "bound_ctrl"):
        statement.take(about_inactive_lanes)

    def run(wave: Wave) -> None:
        if not wave.active.all():
            raise Unsupported("the meaning of this instruction with inactive lanes")
        upper = np.flatnonzero(wave.shape.lane & span)
        a, b = wave.vector[first.first], wave.vector[second.first]
        a[upper], b[upper - span] = b[upper - span], a[upper]

    return Instruction(run, registers.of(first, second))


def _exchange_halves(statement: Statement, chip: Chip) -> Instruction:
    """Only RDNA has it, and there it does nothing in a wave of 32."""
    return Instruction(lambda wave: None)


def _swizzle_sources(pattern: int | str, lane: Array) -> Array:
    """Each keeps within 32 lanes. LLVM prints a rotation without its mask, so that cannot be honoured."""
    name, *arguments = re.findall(r"\w+", str(pattern).removeprefix("swizzle"))
    if name == "BITMASK_PERM":  # for each bit of the lane, from the highest: set, clear, preserve or invert
        kept, flipped = (int("".join(str(int(each in ones)) for each in arguments[0]), 2) for ones in ("pi", "1i"))
        return np.asarray(lane & (32 | kept) ^ flipped)
    if name not in _SWIZZLES:
        raise Unsupported(f"the pattern {pattern}")
    return np.asarray(_SWIZZLES[name](lane, *map(int, arguments)))


def _through_shared(statement: Statement, chip: Chip) -> Instruction:
    """These use the crossbar of shared memory and none of its bytes. An inactive source gives 0."""
    result, *sources = statement.operands
    *addresses, read = (bits_reader(each, B32) for each in sources)
    opcode, offset, write = statement.opcode, statement.take("offset"), vector_writer(result, 32)
    fixed = None if addresses else _swizzle_sources(offset or 'swizzle(BITMASK_PERM,"00000")', np.arange(chip.lanes))

    def run(wave: Wave) -> None:
        others = (addresses[0](wave) + offset) // 4 % chip.lanes if fixed is None else fixed[wave.shape.lane]
        if opcode == "ds_permute_b32":
            values = np.zeros(wave.shape.width, np.uint32)
            values[(wave.shape.first_lane + others)[wave.active]] = read(wave)[wave.active]
        else:
            values = _gathered(wave, read(wave), others, opcode == "ds_bpermute_fi_b32")
        write(wave, values, wave.active)
        wave.issue(Queue.SHARED, loaded)

    loaded = registers.of(result)
    return Instruction(run, registers.of(*sources), loaded)


ACROSS_LANES: dict[str, Callable[[Statement, Chip], Instruction]] = {
    **dict.fromkeys(("v_readlane_b32", "v_readfirstlane_b32"), _read_lane),
    "v_writelane_b32": _write_lane,
    **dict.fromkeys((f"v_permlane{x}16{var}_b32" for x in ("", "x") for var in ("", "_var")), _permute_rows),
    "v_permlane64_b32": _exchange_halves,
    **dict.fromkeys(("v_swap_b16", "v_swap_b32"), _swap),
    **dict.fromkeys(("v_permlane16_swap_b32", "v_permlane32_swap_b32"), _swap_rows),
    **dict.fromkeys(("ds_swizzle_b32", "ds_permute_b32", "ds_bpermute_b32", "ds_bpermute_fi_b32"), _through_shared),
}
