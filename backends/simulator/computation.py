"""Binds a vector row to its operands: how it reads them, rounds, clamps and writes."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from lanewise.backends.simulator import registers, values
from lanewise.backends.simulator.faults import Unsupported
from lanewise.backends.simulator.lanes import Dpp
from lanewise.backends.simulator.lockstep import scalar_of
from lanewise.backends.simulator.syntax import Operand, Place
from lanewise.backends.simulator.tables.floats import flushed, is_signalling, quieted, wide
from lanewise.backends.simulator.tables.rows import Row
from lanewise.backends.simulator.values import MASK, P32, Read, Type, Write, signed, then
from lanewise.backends.simulator.wave import Chip, Instruction, Wave
from lanewise.model.arguments import Array

Field = tuple[int, int]  # of a register: its lowest bit, and its width
WHOLE: Field = (0, 32)
_DX10_CLAMP, _IEEE = 1 << 8, 1 << 9  # of MODE. RDNA4 has neither, and acts as if both were set.


@dataclass(frozen=True)
class Modifiers:
    """Those that belong to no single operand."""

    clamp: bool = False
    factor: float = 1  # the output modifier
    dpp: Dpp | None = None
    source_fields: tuple[Field, ...] = ()  # under SDWA, or where an operand is a byte
    result_field: Field | None = None
    unused: str = "UNUSED_PAD"  # what becomes of the result's other bits
    keeps_other_half: bool = True  # of a 16-bit result's register


class Computation(NamedTuple):
    """In two steps, so that several can read before any writes."""

    compute: Callable[[Wave], Sequence[Array]]
    writers: Sequence[Write]
    uses: int
    dpp: Dpp | None = None


def bind(row: Row, results: Sequence[Operand], sources: Sequence[Operand], how: Modifiers, chip: Chip) -> Computation:
    """Raises Unsupported if the operands are not those of the row."""
    implied = {"result": results[0], "vcc": values.vcc(chip.lanes), "lower": Operand(Place.NOWHERE)}
    sources = [*sources, *(implied[name] for name in row.unwritten)]
    if (len(sources), len(results)) != (len(row.sources), len(row.results)):
        raise Unsupported("this number of operands")
    operands = list(zip((*sources, *results), (*row.sources, *row.results), strict=True))
    if any(operand.high and type.bits != 16 for operand, type in operands):
        raise Unsupported("the upper half of an operand that has not 16 bits")
    readers = [_reader(row, index, source, how, chip) for index, source in enumerate(sources)]
    if "lower" in row.unwritten:
        lower = np.array([(1 << lane) - 1 for lane in range(chip.lanes)])
        readers[-1] = lambda wave: lower[wave.shape.lane]
    function, rival = row.function, row.rival or row.function
    finish, single = _finisher(row, how, chip), len(results) == 1

    def compute(wave: Wave) -> Sequence[Array]:
        found = (rival if wave.bias else function)(*[read(wave) for read in readers])
        return (finish(wave, found),) if single else (finish(wave, found[0]), *found[1:])

    uses = 0
    for operand, type in operands:
        uses |= registers.half_of(operand) if type.bits == 16 and not how.source_fields else registers.of(operand)
    return Computation(compute, [_writer(*each, how) for each in zip(results, row.results, strict=True)], uses, how.dpp)


def alone(computation: Computation) -> Instruction:
    """An ordinary instruction."""
    compute, writers, uses, dpp = computation

    def run(wave: Wave) -> None:
        lanes = dpp.written(wave) if dpp else wave.active
        for write, found in zip(writers, compute(wave), strict=True):
            write(wave, found, lanes)

    return Instruction(run, uses)


def together(first: Computation, second: Computation) -> Instruction:
    """The two halves of a packed or a dual instruction."""

    def compute(wave: Wave) -> Sequence[Array]:
        return [found.copy() for each in (first, second) for found in each.compute(wave)]

    return alone(Computation(compute, [*first.writers, *second.writers], first.uses | second.uses))


def _reader(row: Row, index: int, operand: Operand, how: Modifiers, chip: Chip) -> Read:
    if (type := row.sources[index]) == MASK:
        return values.mask_reader(operand, chip.lanes)
    read = values.bits_reader(operand, type)
    if how.dpp and index == how.dpp.position:
        read = how.dpp.moved(read)
    if index < len(how.source_fields):
        read = _selected(read, how.source_fields[index], extends=operand.sign_extended)
    elif operand.sign_extended:
        raise Unsupported("sext outside SDWA")
    read = values.typed(read, operand, type)
    if type.kind != "f" or row.flushes is False:
        return read
    return _under_mode(then(read, flushed) if row.flushes else read, type, chip)


def _under_mode(read: Read, type: Type, chip: Chip) -> Read:
    """A float source. The rows assume IEEE mode, which makes a difference only to signalling NaNs."""
    ieee = _IEEE * (chip.generation < 12)
    usual = ieee | 1 << (4 if type.bits == 32 else 6)  # and subnormal inputs are kept

    def checked(wave: Wave) -> Array:
        found = read(wave)
        if wave.mode & usual == usual:
            return found
        if ieee & ~wave.mode and is_signalling(found)[wave.active].any():
            raise Unsupported("signalling NaNs outside IEEE mode")
        return flushed(found) if wave.flushes(type.bits)[0] else found

    return checked


def _selected(read: Read, field: Field, *, extends: bool) -> Read:
    low, width = field
    if extends:
        return then(read, lambda bits: signed(bits.astype(np.int64) >> low, width).astype(np.uint32))
    return then(read, lambda bits: bits >> low & (1 << width) - 1)


def _finisher(row: Row, how: Modifiers, chip: Chip) -> Callable[[Wave, Array], Array]:
    """From the function's first result to the bits that are written."""
    type = row.results[0]
    if type.kind == "f":
        return _rounder(row, how, chip)
    if how.factor != 1 or (how.clamp and (type.kind not in "iu" or type.bits == 64)):
        raise Unsupported("clamp or an output modifier on this instruction")
    if type == P32:
        return _with_f16_subnormals
    least, most = type.limits
    return (lambda wave, found: np.clip(found, least, most)) if how.clamp else lambda wave, found: found


def _with_f16_subnormals(wave: Wave, pair: Array) -> Array:
    if wave.flushes(16)[1]:
        raise Unsupported("the flushing of packed f16 results")
    return pair


def _rounder(row: Row, how: Modifiers, chip: Chip) -> Callable[[Wave, Array], Array]:
    bits, has_modes = row.results[0].bits, chip.generation < 12
    narrow, word = values.dtype("f", bits), values.dtype("u", bits)

    def finish(wave: Wave, exact: Array) -> Array:
        found = quieted(exact).astype(narrow, copy=False)
        if row.error and wave.bias:
            found = _biased(found, exact, row.error, wave.bias)
        if flushes := row.flushes or wave.flushes(bits)[1]:
            found = flushed(found)
        # Before RDNA4, an output modifier is ignored in IEEE mode, and where results may be subnormal.
        if how.factor != 1 and (not has_modes or (flushes and not wave.mode & _IEEE)):
            found = flushed((flushed(found) + 0) * how.factor)  # the sum turns -0 into +0
        if how.clamp:
            stays = np.isnan(found) & (has_modes and not wave.mode & _DX10_CLAMP)
            found = np.where((found > 0) | stays, np.minimum(found, 1), 0)
        return found.view(word)

    return finish


def _biased(nearest: Array, true: Array, error: int, bias: int) -> Array:
    """As far to one side of the true value as the ISA allows. Signs, zeros, infinities and NaNs are exact."""
    if error > 1:
        moved = nearest + bias * (error - 1) * np.spacing(np.abs(nearest))
    else:
        moved = np.where((wide(nearest) - true) * bias > 0, nearest, np.nextafter(nearest, bias * np.inf))
    is_open = np.isfinite(nearest) & np.isfinite(moved) & (true != 0) & (np.signbit(moved) == np.signbit(true))
    return np.where(is_open, moved, nearest)


def _writer(operand: Operand, type: Type, how: Modifiers) -> Write:
    if operand.modified:
        raise Unsupported("a modifier on a destination")
    if operand.place is not Place.VECTOR:
        write = values.scalar_writer(operand)
        if type == MASK:
            return lambda wave, found, lanes: write(wave, wave.shape.mask_of(found & lanes))
        return lambda wave, found, lanes: write(wave, scalar_of(found[:: wave.shape.lanes].tolist()) % 2**type.bits)
    if how.result_field:
        return _field_writer(operand, type, how.result_field, how.unused)
    return values.vector_writer(operand, type.bits, keeps_other_half=how.keeps_other_half)


def _field_writer(operand: Operand, type: Type, field: Field, unused: str) -> Write:
    (low, width), write = field, values.vector_writer(operand, 32)
    ones = (1 << min(width, type.bits)) - 1
    fills: dict[str, Callable[[Any, Array], Any]] = {
        "UNUSED_PAD": lambda field, old: field << low,
        "UNUSED_SEXT": lambda field, old: signed(field, width) << low,
        "UNUSED_PRESERVE": lambda field, old: field << low | old.astype(np.int64) & ~((1 << width) - 1 << low),
    }
    fill = fills[unused]
    return lambda wave, found, lanes: write(
        wave, fill(found.astype(np.int64) & ones, wave.vector[operand.first]), lanes
    )
