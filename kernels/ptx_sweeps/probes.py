"""A probe is one instruction, or one that feeds another, with a source for each of their other operands."""

import zlib
from collections.abc import Iterable, Iterator
from typing import Literal, NamedTuple

from lanewise.kernels.operations import Operation
from lanewise.kernels.operations.ptx.rows import UNSIGNED
from lanewise.kernels.ptx_sweeps.edges import EDGES
from lanewise.kernels.types import PRED, Type

Origin = Literal["loaded", "immediate", "parameter"]
PARAMETERS = (3, 9, 15, 29)  # the numbers of the edges that a kernel gets as parameters, of each type


class Leaf(NamedTuple):
    """An operand that no instruction of the probe computes."""

    origin: Origin
    type: Type
    halves: bool
    number: int  # of its column where it is loaded, and else of its edge


class Probe(NamedTuple):
    """An instruction and its operands."""

    operation: Operation
    operands: tuple["Leaf | Probe", ...]


# Where the producer's first operand, its others and the consumer's others come from. The assembler merges immediates,
# folds a producer of constants itself, and moves one of parameters to the uniform data path.
_MIXES: tuple[tuple[Origin, Origin, Origin], ...] = (
    ("loaded", "loaded", "loaded"),
    ("loaded", "immediate", "immediate"),
    ("immediate", "immediate", "loaded"),
    ("parameter", "immediate", "parameter"),
)


def alone(operation: Operation) -> Iterator[Probe]:
    """With its operands all loaded, all constants or all parameters; and with each in turn an immediate."""
    count = len(operation.operands)
    mixes: list[list[Origin]] = [["loaded"] * count, ["immediate"] * count, ["parameter"] * count]
    for place in sorted(set(range(count)) - set(operation.registers_only)):
        mixes.append(["immediate" if at == place else "loaded" for at in range(count)])
    probes = (Probe(operation, _leaves(operation, mix, 0, str(turn))) for turn, mix in enumerate(mixes))
    yield from dict.fromkeys(probes)


def pairs(producers: Iterable[Operation], consumer: Operation) -> Iterator[Probe]:
    """Each producer in each operand of the consumer that can take its result, in each mix of origins."""
    for producer in producers:
        for place, type in enumerate(consumer.operands):
            if carrier(type) is carrier(producer.result):
                yield from dict.fromkeys(_pair(producer, consumer, place, mix) for mix in _MIXES)


def carrier(type: Type) -> Type:
    """The same for all the types that one register can stand for."""
    return UNSIGNED[type.bits] if type.is_integer else type


def _pair(producer: Operation, consumer: Operation, place: int, mix: tuple[Origin, Origin, Origin]) -> Probe:
    first, others, consumers = mix
    salt = f"{producer} {consumer} {place} {first}"
    inner = Probe(producer, _leaves(producer, [first, others, others, others], 0, salt))
    leaves = _leaves(consumer, [consumers] * 4, 4, salt)
    return Probe(consumer, (*leaves[:place], inner, *leaves[place + 1 :]))


def _leaves(operation: Operation, origins: list[Origin], first_column: int, salt: str) -> tuple[Leaf, ...]:
    """Which edge a constant is depends only on names, so that a new row of the table changes no other probe."""
    leaves, choices = [], zlib.crc32(f"{operation} {salt} {first_column}".encode())
    for place, (type, origin) in enumerate(zip(operation.operands, origins, strict=False)):
        choices, edge = divmod(choices, EDGES)
        halves = operation.group == "half" and place in operation.registers_only
        if origin == "loaded" or type is PRED:
            leaves.append(Leaf("loaded", type, halves, first_column + place))
        elif origin == "parameter":
            leaves.append(Leaf(origin, type, False, PARAMETERS[edge % len(PARAMETERS)]))
        else:
            leaves.append(Leaf(origin, type, halves, edge))
    return tuple(leaves)
