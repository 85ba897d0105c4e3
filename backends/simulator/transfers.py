"""Decodes loads, stores and atomics."""

import re
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from lanewise.backends.simulator import addressing, registers
from lanewise.backends.simulator.addressing import Address
from lanewise.backends.simulator.counters import Queue
from lanewise.backends.simulator.faults import Unsupported
from lanewise.backends.simulator.lockstep import scalar_of, uniform
from lanewise.backends.simulator.memory import item
from lanewise.backends.simulator.syntax import M0, SHARED_APERTURE, Operand, Statement, operand
from lanewise.backends.simulator.tables.atomics import ATOMICS
from lanewise.backends.simulator.tables.floats import flushed
from lanewise.backends.simulator.tables.integers import same
from lanewise.backends.simulator.values import B32, B64, dtype, scalar_reader, scalar_writer, vector_writer
from lanewise.backends.simulator.wave import Chip, Instruction, Pause, Wave
from lanewise.model.arguments import Array
from lanewise.oracles.formats import scalar_called

SPACES = ("global", "flat", "scratch", "buffer", "ds")
# The bytes that an opcode moves, in the spellings of CDNA and of RDNA. A name that begins with s or i is signed.
_SIZES = {
    **dict.fromkeys(("byte", "ubyte", "sbyte", "b8", "u8", "i8"), 1),
    **dict.fromkeys(("short", "ushort", "sshort", "b16", "u16", "i16"), 2),
    "dword": 4,
    **{f"dwordx{words}": 4 * words for words in (2, 3, 4, 8, 16)},
    **{f"b{32 * words}": 4 * words for words in (1, 2, 3, 4, 8, 16)},
}
_SIGNED = ("sbyte", "sshort", "i8", "i16")
_TRANSFER = re.compile(
    rf"\w+?_(load|read|store|write)(2|2st64|_2addr|_2addr_stride64)?(_d16(?:_hi)?)?_({'|'.join(_SIZES)})(_d16(?:_hi)?)?"
)
_ATOMIC = re.compile(rf"(?:ds|\w+_atomic)_({'|'.join(ATOMICS)})(_rtn)?(?:_([biuf](?:32|64)|b?f16|x2))?")
_TO_SHARED = re.compile(r"global_load_lds_(dword|dwordx3|dwordx4)")
_TRANSPOSING = re.compile(r"ds_read_b64_tr_b(8|16)")
_Put = Callable[[Wave, Array], None]
_Move = Callable[[Wave], Array | None]  # a load gives its addresses, unless they are private
_Count = Callable[[Wave, Array | None, int], None]


def decode(statement: Statement, chip: Chip) -> Instruction:
    """Any instruction that names one of the `SPACES`."""
    if found := _ATOMIC.fullmatch(statement.opcode):
        return _atomic(statement, found[1], found[3] or "", chip)
    if found := _TO_SHARED.fullmatch(statement.opcode):
        return _load_to_shared(statement, _SIZES[found[1]], chip)
    if found := _TRANSPOSING.fullmatch(statement.opcode):
        return _transposing_load(statement, int(found[1]) // 8, chip)
    if not (found := _TRANSFER.fullmatch(statement.opcode)):
        raise Unsupported(f"the opcode {statement.opcode}")
    coherent = addressing.take_cache_hints(statement)
    verb, pair, half, size = found[1], found[2], found[3] or found[5] or "", _SIZES[found[4]]
    loads, operands = verb in ("load", "read"), statement.operands
    data = [operands.pop(0 if loads or _space(statement) == "buffer" else 1) for _ in range(1 + (bool(pair) > loads))]
    if pair:
        return _pair(statement, data, operands, size * (64 if "64" in pair else 1), size, chip)
    place, count = _address(statement, operands, size, chip), _counter(statement, loads, chip)
    value = replace(data[0], high=half.endswith("hi")) if half else data[0]
    if loads:
        put, loaded = _loader(value, found[4], half, chip)
        move, uses = _load(place, size, put), place.uses
    else:
        move, loaded = _store(place, size, value), 0
        uses = place.uses | (registers.half_of(value) if size < 4 else registers.of(value))
    polls = loads and coherent

    def run(wave: Wave) -> Pause | None:
        count(wave, move(wave), loaded)
        return wave.polled() if polls else None

    return Instruction(run, uses, loaded)


def _pair(
    statement: Statement, data: list[Operand], base: Sequence[Operand], unit: int, size: int, chip: Chip
) -> Instruction:
    """Two places in shared memory. A load has one operand for both, and reads its address before it writes."""
    places = [addressing.plain("ds", base, statement.take(f"offset{index}") * unit) for index in (0, 1)]
    loaded = registers.of(data[0]) * (len(data) == 1)
    stores = [_store(place, size, each) for place, each in zip(places, data, strict=True)] if not loaded else []
    put, _ = _loader(data[0], f"b{16 * size}", "", chip)

    def run(wave: Wave) -> None:
        for store in stores:
            store(wave)
        if loaded:
            items = np.zeros((wave.shape.width, 2), item(size))
            for index, place in enumerate(places):
                lanes, addresses = place.locate(wave)
                items[lanes, index] = wave.memory.read(lanes, addresses, size)
            put(wave, items.view(item(2 * size))[:, 0])
        wave.issue(Queue.SHARED, loaded)

    return Instruction(run, registers.of(*base, *data * (not loaded)), loaded)


def _load_to_shared(statement: Statement, size: int, chip: Chip) -> Instruction:
    """The lanes' items lie in a row from M0, and the offset applies on both sides. Three words take up four."""
    addressing.take_cache_hints(statement)
    offset, stride = statement.take("offset"), 4 if size == 4 else 16
    if offset < 0:  # the guide does not say what it does to the second address
        raise Unsupported("a negative offset in a load to shared memory")
    place = addressing.plain("global", statement.operands, offset)

    def run(wave: Wave) -> None:
        lanes, addresses = place.locate(wave)
        start = SHARED_APERTURE + (uniform(wave.scalar[M0]) & 0x3FFFC) + offset
        wave.memory.write(lanes, start + stride * (lanes % chip.lanes), wave.memory.read(lanes, addresses, size))
        wave.issue(Queue.VECTOR, 0)

    return Instruction(run, place.uses | registers.of(operand("m0")))


def _transposing_load(statement: Statement, element: int, chip: Chip) -> Instruction:
    """Each 16 lanes read a matrix of 16 columns, row after row, and each of them gets one column."""
    result, *base = statement.operands
    place = addressing.plain("ds", base, statement.take("offset"))
    put, loaded = _loader(result, "b64", "", chip)

    def run(wave: Wave) -> None:
        if not wave.active.all():
            raise Unsupported("a transposing load with inactive lanes")
        rows = wave.memory.read(*place.locate(wave), 8).view(item(element)).reshape(-1, 8 // element, 16)
        put(wave, rows.swapaxes(1, 2).ravel().view(item(8)))
        wave.issue(Queue.SHARED, loaded)

    return Instruction(run, place.uses, loaded)


def scalar_load(statement: Statement, chip: Chip) -> Instruction:
    """It ignores the bits of its address below a word, or below its size if that is less."""
    if (name := statement.opcode.removeprefix("s_load_")) not in _SIZES:
        raise Unsupported(f"the opcode {statement.opcode}")
    addressing.take_cache_hints(statement)
    (result, base, shift), size, offset = statement.operands, _SIZES[name], statement.take("offset")
    if shift.value:  # which has a sign, as a register has not
        offset, shift = offset + int(shift.value), replace(shift, value=0)
    read_base, read_shift, write = scalar_reader(base, B64), scalar_reader(shift, B32), scalar_writer(result)
    loaded, is_signed = registers.of(result), name in _SIGNED

    def run(wave: Wave) -> None:
        address = read_base(wave) + read_shift(wave) + offset & 2**64 - min(size, 4)
        addresses = np.array(address, np.uint64, ndmin=1).view(np.int64)
        items = wave.memory.read(np.zeros_like(addresses), addresses, size, least=4)
        write(wave, scalar_of([int.from_bytes(each, "little", signed=is_signed) for each in items.tolist()]))
        wave.issue(Queue.SCALAR, loaded)

    return Instruction(run, registers.of(base, shift), loaded)


def _space(statement: Statement) -> str:
    return statement.opcode.partition("_")[0]


def _address(statement: Statement, operands: Sequence[Operand], size: int, chip: Chip) -> Address:
    if _space(statement) == "buffer":
        return addressing.buffer(statement, operands, size, chip)
    return addressing.plain(_space(statement), operands, statement.take("offset"))


def _counter(statement: Statement, returns: bool, chip: Chip) -> _Count:
    """A flat access is in both queues. RDNA counts stores apart, and no register waits for those."""
    space = _space(statement)
    in_vector = space != "ds" and (returns or chip.generation == 9)

    def count(wave: Wave, addresses: Array | None, loaded: int) -> None:
        shared = space == "ds"
        if space == "flat":
            shared = bool(loaded) and addresses is not None and SHARED_APERTURE >> 32 in (addresses >> 32).tolist()
        if space in ("ds", "flat"):
            wave.issue(Queue.SHARED, loaded * shared)
        if in_vector:
            wave.issue(Queue.VECTOR, loaded * (not shared))

    return count


def _loader(result: Operand, name: str, half: str, chip: Chip) -> tuple[_Put, int]:
    """What puts each lane's item into the registers, and which those are."""
    first, end = result.first, result.first + result.count

    def put_words(wave: Wave, items: Array) -> None:
        np.copyto(wave.vector[first:end], items[:, None].view("<u4").T, where=wave.active)

    if (size := _SIZES[name]) >= 4:
        return put_words, registers.of(result)
    # With ECC on, as it is on CDNA, a load of half a register clears the other half.
    keeps, type = bool(half) and chip.generation > 9, dtype("i" if name in _SIGNED else "u", 8 * size)
    write = vector_writer(result, 16 if half else 32, keeps_other_half=keeps)
    loaded = registers.half_of(result) if keeps else registers.of(result)
    return lambda wave, items: write(wave, items.view(type), wave.active), loaded


def _load(place: Address, size: int, put: _Put) -> _Move:
    def move(wave: Wave) -> Array | None:
        if (own := wave.memory.private(place.private_offset(wave), size)) is not None:
            put(wave, own)
            return None
        lanes, addresses = place.locate(wave)
        items = wave.memory.read(lanes, addresses, size)
        if len(lanes) < wave.shape.width:
            items, some = np.zeros(wave.shape.width, item(size)), items
            items[lanes] = some
        put(wave, items)
        return addresses

    return move


def _store(place: Address, size: int, data: Operand) -> _Move:
    type, first = item(size), 2 * data.high

    def move(wave: Wave) -> None:
        items = _bytes_of(wave, data)[:, first : first + size].view(type)[:, 0]
        if (own := wave.memory.private(place.private_offset(wave), size)) is not None:
            np.copyto(own, items, where=wave.active)
        else:
            lanes, addresses = place.locate(wave)
            wave.memory.write(lanes, addresses, items[lanes])

    return move


def _bytes_of(wave: Wave, data: Operand) -> Array:
    """A row for each lane."""
    return wave.vector[data.first : data.first + data.count].T.copy().view(np.uint8)


def _element(operation: str, suffix: str) -> tuple[np.dtype[Any], int]:
    """The type that an atomic works in, and its bytes. CDNA names the sign in the operation."""
    if suffix.endswith("16"):
        return np.dtype(scalar_called("bfloat16" if suffix == "bf16" else "float16")), 4
    kind = suffix[0] if suffix[:1] in ("i", "f") else "i" if operation in ("smin", "smax") else "u"
    size = 8 if suffix.endswith(("64", "x2")) else 4
    return dtype(kind, 8 * size), size


def _flushes(wave: Wave, statement: Statement, chip: Chip, bits: int) -> bool:
    """Whether an atomic sum takes subnormals as zero. Only shared memory follows the wave's mode."""
    return any(wave.flushes(bits)) if _space(statement) == "ds" else (chip.arch, bits) == ("gfx90a", 32)


def _atomic(statement: Statement, operation: str, suffix: str, chip: Chip) -> Instruction:
    """The lanes take their turns in order."""
    function, (type, size), operands = ATOMICS[operation], _element(operation, suffix), statement.operands
    returns = any(
        ("_rtn" in statement.opcode, *map(statement.take, ("glc", "sc0")), "RETURN" in statement.take("th", ""))
    )
    addressing.take_cache_hints(statement)
    if _space(statement) == "buffer":  # its data's registers take the old value
        result, data, rest = operands[0].part(0, size // 4), operands[:1], operands[1:]
    else:
        result, first, *data = operands if returns else [operands[0], *operands]
        data, rest = (data, [first]) if _space(statement) == "ds" else (data[:1], [first, *data[1:]])
    place, count = _address(statement, rest, size, chip), _counter(statement, returns, chip)
    loaded, per_value = registers.of(result) * returns, size // type.itemsize

    def run(wave: Wave) -> Pause | None:
        lanes, addresses = place.locate(wave)
        given = np.hstack([_bytes_of(wave, each) for each in data]).view(type).reshape(wave.shape.width, -1, per_value)
        before = np.zeros((wave.shape.width, size), np.uint8)
        flushes = suffix[:1] == "f" and operation == "add" and _flushes(wave, statement, chip, 8 * type.itemsize)
        kept = flushed if flushes else same
        for lane, cell in wave.memory.cells(lanes, addresses, size):
            before[lane], values = cell, cell.view(type)
            for index in range(per_value):
                values[index] = kept(function(kept(values[index]), *map(kept, given[lane, :, index])))
        if returns:
            np.copyto(wave.vector[result.first : result.first + result.count], before.view("<u4").T, where=wave.active)
        count(wave, addresses, loaded)
        return wave.polled() if returns else None

    return Instruction(run, place.uses | registers.of(*data), loaded)
