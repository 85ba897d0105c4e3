"""Operations between threads. templates/fuzz/collectives.j2 has their text.

Every array has the shape (group, sub-group, lane), and `teams` is as lanewise.oracles.lanes takes it.
"""

from collections.abc import Iterator
from functools import partial

import numpy as np

from lanewise.kernels.atoms import ATOMS, Atom
from lanewise.kernels.atoms.record import Fragment
from lanewise.kernels.operations.arithmetic import Meaning
from lanewise.kernels.operations.record import Operation, Scope
from lanewise.kernels.types import F32, F64, S16, S32, U8, U32, U64, Type
from lanewise.model.arguments import Array
from lanewise.model.capabilities import Needs
from lanewise.model.kernel import C_DIALECTS
from lanewise.oracles import lanes

_PAYLOADS = (U8, S16, S32, U32, U64, F32, F64)
_DIALECTS = {"nvidia": "cuda", "amd": "hip", "intel": "opencl"}
_ATOMS = """
    mma.m8n8k16.s32.s8.u8  mma.m16n8k16.s32.u8.s8  mma.m16n8k32.s32.s8.s8  mma.m16n8k32.s32.u8.u8.satfinite
    mma.m16n8k32.s32.s4.u4
    gfx90a.mfma_i32_16x16x16i8  gfx942.mfma_i32_16x16x32_i8  gfx1201.wmma_i32_16x16x16_iu8.s8.u8
    dpas.m2n16k32.s32.s8.u8  dpas.m1n8k32.s32.u8.s8
"""


def _collective(
    name: str,
    operands: tuple[Type, ...],
    result: Type,
    meaning: Meaning,
    scope: Scope,
    features: str = "",
    dialects: tuple[str, ...] = C_DIALECTS,
    atom: Atom | None = None,
) -> Operation:
    needs = atom.needs if atom else Needs(features=frozenset(features.split()))
    return Operation(name, operands, result, meaning, dict.fromkeys(dialects, ""), scope, needs=needs, atom=atom)


def _shuffle(op: str, teams: Array, values: Array, operand: Array) -> Array:
    """A lane whose source is beyond the sub-group, or is not taking part, keeps its own value."""
    size = values.shape[-1]
    moved, defined = lanes.shuffle(op, values, operand % size, size, teams, clamps=True)
    return np.where(defined, moved, values)


def _among_lanes() -> Iterator[Operation]:
    of = partial(_collective, scope=Scope.MASK, features="shuffle ballot vote")
    for type in _PAYLOADS:
        for op in ("idx", "xor", "up", "down"):
            yield of(f"shuffle_{op}.{type}", (type, S32), type, partial(_shuffle, op))
    for type in (S32, U32):
        pair = type, type
        yield of(f"ballot.{type}", pair, U64, lambda teams, a, b: lanes.ballot(a < b, teams))
        yield of(f"any.{type}", pair, S32, lambda teams, a, b: lanes.vote_any(a == b, teams).astype(np.int32))
        yield of(f"all.{type}", pair, S32, lambda teams, a, b: lanes.vote_all(a != b, teams).astype(np.int32))
    for type in (U32, U64):
        yield of(f"match_any.{type}", (type,), U64, lambda teams, a: lanes.match_any(a, teams))
    for op, type in (*((op, U32) for op in ("add", "min", "max", "and", "or", "xor")), ("min", S32), ("max", S32)):
        for form, dialects in (("reduce", C_DIALECTS), ("inclusive", ("opencl",)), ("exclusive", ("opencl",))):
            meaning = partial(lambda op, form, teams, a: lanes.combine(op, form, a, teams), op, form)
            yield of(f"{form}.{op}.{type}", (type,), type, meaning, dialects=dialects)


def _by_thread(array: Array) -> Array:
    return array.reshape(len(array), -1)


def _exchange(teams: Array, values: Array, sources: Array) -> Array:
    slots = _by_thread(values)
    return np.take_along_axis(slots, _by_thread(sources) % slots.shape[1], 1).reshape(values.shape)


def _tally(teams: Array, values: Array, targets: Array) -> Array:
    sums = _by_thread(np.zeros_like(values))
    np.add.at(sums, (np.arange(len(sums))[:, None], _by_thread(targets) % sums.shape[1]), _by_thread(values))
    return sums.reshape(values.shape)


def _across_barriers() -> Iterator[Operation]:
    for type in _PAYLOADS:
        yield _collective(f"exchange.{type}", (type, S32), type, _exchange, Scope.GROUP)
        yield _collective(f"barrier.{type}", (type,), type, lambda teams, a: a, Scope.GROUP)
    yield _collective("tally.u32", (U32, S32), U32, _tally, Scope.GROUP)


def _matrix(fragment: Fragment, registers: tuple[Array, ...]) -> Array:
    """The matrix that each sub-group's registers hold."""
    bits, places = fragment.type.bits, np.arange(fragment.values)
    words = np.stack(registers, -1).astype(np.int64)[..., places // fragment.per_register]
    least = fragment.type.limits[0]
    values = ((words >> places % fragment.per_register * bits) - least) % (1 << bits) + least
    matrix = np.zeros((*values.shape[:-2], fragment.layout.cosize), np.int64)
    matrix[..., fragment.layout.offsets()] = values
    return matrix.reshape(*values.shape[:-2], *fragment.shape[1:])


def _multiply(atom: Atom, teams: Array, *registers: Array) -> Array:
    """C is halved, so that no sum overflows. D's registers are summed with odd weights, so that each one counts."""
    of_a, of_b, of_c, of_d = atom.fragments.values()
    end_a, end_b = of_a.registers, of_a.registers + of_b.registers
    a, b, c = _matrix(of_a, registers[:end_a]), _matrix(of_b, registers[end_a:end_b]), _matrix(of_c, registers[end_b:])
    d = (a @ b + (c >> 1)).reshape(*a.shape[:-2], -1)[..., of_d.layout.offsets()]
    return np.asarray(d @ np.arange(1, 2 * of_d.registers, 2)).astype(np.uint32)


def _mma(atom: Atom) -> Operation:
    a, b, c = (atom.fragments[name].registers for name in "abc")
    operands = (U32,) * (a + b) + (S32,) * c
    name = f"mma.{atom.name.removeprefix('mma.')}"
    return _collective(
        name, operands, U32, partial(_multiply, atom), Scope.GROUP, dialects=(_DIALECTS[atom.vendor],), atom=atom
    )


COLLECTIVE = (*_among_lanes(), *_across_barriers(), *(_mma(ATOMS[name]) for name in _ATOMS.split()))
