"""Inputs for sub-group operations. The last axis is the lane."""

from functools import cache

import numpy as np

from lanewise.kernels.types import Type
from lanewise.model.arguments import Array
from lanewise.oracles.formats import finfo
from lanewise.oracles.lanes import peers

Shape = tuple[int, ...]


def random_bits(rng: np.random.Generator, type: Type, shape: Shape | int) -> Array:
    """Uniformly random unsigned integers as wide as `type`."""
    return rng.integers(0, 1 << 8 * type.dtype.itemsize, shape, dtype=f"u{type.dtype.itemsize}")


@cache
def edge_bits(type: Type) -> Array:
    """The values that a detour through another type would change: signs, extremes, subnormals, NaN payloads."""
    if type.pair_of:
        halves = edge_bits(type.pair_of).astype(np.uint32)
        return halves | halves[::-1] << np.uint32(16)
    sign = 1 << type.bits - 1
    edges = [0, 1, sign, sign - 1, 2 * sign - 1]
    if not type.is_integer:
        fraction = int(finfo(type.dtype).nmant)
        infinity = sign - (1 << fraction)
        quiet_nan, signalling_nan = infinity | 1 << fraction - 1, infinity | 1
        edges += [infinity, sign | infinity, infinity - 1, quiet_nan, signalling_nan]
    return np.array(edges, f"u{type.dtype.itemsize}")


def payloads(rng: np.random.Generator, type: Type, shape: Shape) -> Array:
    """Bit patterns that differ in every lane of a sub-group. The sub-groups take turns at the edge values."""
    size, rows = shape[-1], int(np.prod(shape[:-1]))
    edges = edge_bits(type)
    ordinary = np.setdiff1d(random_bits(rng, type, 8 * size + 64), edges)
    values = rng.permuted(np.tile(ordinary, (rows, 1)), axis=1)[:, :size]
    count = min(len(edges), size // 2)
    values[:, :count] = edges[np.arange(rows * count).reshape(rows, count) % len(edges)]
    return rng.permuted(values, axis=1).reshape(shape).view(type.dtype)


def every_operand(rng: np.random.Generator, shape: Shape) -> Array:
    """Each operand below the size, for a whole sub-group; in the sub-groups left over, one for each lane."""
    size = shape[-1]
    operands = rng.integers(0, size, shape, dtype=np.int32)
    operands.reshape(-1, size)[:size] = np.arange(size)[:, None]
    return operands


def operands_to_peers(rng: np.random.Generator, op: str, width: int, teams: Array) -> Array:
    """Operands under which each lane reads from its own team, and from another lane where it can."""
    other = np.arange(teams.shape[-1])
    lane = other[:, None]
    operands = {"idx": other + 0 * lane, "up": lane - other, "down": other - lane, "xor": lane ^ other}[op]
    reachable = peers(teams) & (operands >= 0) & (lane // width == other // width) & (lane != other)
    chosen = np.where(reachable.any(-1), (rng.uniform(1, 2, reachable.shape) * reachable).argmax(-1), other)
    return np.asarray(operands[other, chosen], np.int32)


def _one_lane_in_turn(shape: Shape) -> tuple[Array, Array]:
    """One lane marked in each sub-group, the next in the next; and how often each has gone round all lanes."""
    size = shape[-1]
    lap, lane = np.divmod(np.arange(np.prod(shape[:-1])).reshape(*shape[:-1], 1), size)
    return np.arange(size) == lane, lap


def votes(rng: np.random.Generator, shape: Shape) -> Array:
    """Each lane in turn is the only no, then the only yes. Later sub-groups vote all, none or at random."""
    one, lap = _one_lane_in_turn(shape)
    share = np.array([1, 0, 0.5])[one.argmax(-1, keepdims=True) % 3]
    ayes = np.select([lap == 0, lap == 1], [~one, one], rng.random(shape) < share)
    any_int_but_zero = rng.choice(np.array([1, 2, -1, 1 << 16, -(1 << 31)], np.int32), shape)
    return np.where(ayes, any_int_but_zero, np.int32(0))


def keys(rng: np.random.Generator, type: Type, shape: Shape) -> Array:
    """Keys that repeat within a sub-group, and that otherwise differ in a single bit, anywhere in the word.

    The last sub-groups go through the bits: in each, one lane differs from all the rest, in that bit alone.
    """
    word = np.dtype(f"u{type.dtype.itemsize}").type
    top = type.bits - 1
    per_sub_group = (*shape[:-1], 1)
    base = random_bits(rng, type, per_sub_group)
    if not type.is_integer:
        # Exponents of 01.. or 10.. with a 0 and a 1 to spare: no single flip makes a NaN or a zero,
        # which CUDA matches by bits and HIP by value.
        base = base & ~word(0b1111 << top - 4) | word(0b0110 << top - 4)
    choices = rng.integers(0, type.bits, (*shape[:-1], 4))
    choices[..., 0] = rng.integers(top - 7, top + 1, shape[:-1])
    flipped = np.take_along_axis(choices, rng.integers(0, 4, shape), -1)
    flips = np.where(votes(rng, shape) == 0, word(1) << flipped.astype(word), word(0))
    last = flips.reshape(-1, shape[-1])[-type.bits :]
    bit = np.arange(len(last), dtype=word)
    last[...] = 0
    last[bit, rng.integers(0, shape[-1], len(last))] = word(1) << bit
    return np.asarray(base ^ flips).view(type.dtype)


def terms(rng: np.random.Generator, op: str, type: Type, shape: Shape) -> Array:
    """Values that `op` combines exactly, in any order, and with no signed overflow. Every lane matters somewhere."""
    size = shape[-1]
    if op == "mul" and type.is_signed:
        factors = np.ones(shape, np.int64)
        factors[..., :3] = [2, 3, 5]
        return np.asarray(rng.permuted(factors, axis=-1) * rng.choice([-1, 1], shape)).astype(type.dtype)
    one, _ = _one_lane_in_turn(shape)
    if op in ("min", "max"):
        return _with_extreme_at(one, op, _ending_with_one_sign(type, _ordered_values(rng, type, shape)))
    if not type.is_integer:
        most = (1 << type.precision) // size
        return np.asarray(rng.integers(1, most, shape) * rng.choice([-1, 1], shape)).astype(type.dtype)
    if op == "add" and type.is_signed:
        most = type.limits[1] // size
        return rng.integers(-most, most, shape, endpoint=True).astype(type.dtype)
    values = random_bits(rng, type, shape)
    if op in ("and", "or"):  # a bit in a few lanes, or some would hide the others; and one lane's is its own
        bit = (np.uint64(1) << rng.integers(0, type.bits, shape, dtype=np.uint64)).astype(values.dtype)
        own = (bit * one).max(-1, keepdims=True)
        few = np.where(one, own, bit * (rng.random(shape) < type.bits / size) & ~own)
        values = few if op == "or" else ~few
    elif op == "mul":
        values |= values.dtype.type(1)  # even factors would soon make it 0
    return values.view(type.dtype)


def _ordered_values(rng: np.random.Generator, type: Type, shape: Shape) -> Array:
    """Values that differ in every lane, with no NaN and no zero among floating-point ones."""
    if type.is_integer:
        values = payloads(rng, type, shape)
        # The edges would be the answer everywhere, so beyond the first group they move towards the middle.
        values[1:] += rng.integers(0, 100, (shape[0] - 1, *shape[1:-1], 1)).astype(type.dtype)
        return values
    ranks = rng.permuted(
        np.broadcast_to(np.arange(shape[-1]) - rng.integers(0, shape[-1], (*shape[:-1], 1)), shape), axis=-1
    )
    return np.asarray((ranks + 0.5) * rng.uniform(1, 100, (*shape[:-1], 1))).astype(type.dtype)


def _ending_with_one_sign(type: Type, values: Array) -> Array:
    """In the last two sub-groups no top bit is set, and every one is. Only there would a wrong identity win."""
    words = values.view(f"u{values.itemsize}").reshape(-1, values.shape[-1]).copy()
    top, lowest = words.dtype.type(1 << type.bits - 1), words.dtype.type(1)
    words[-2], words[-1] = words[-2] & ~top | lowest, words[-1] | top
    return words.reshape(values.shape).view(type.dtype)


def _with_extreme_at(one: Array, op: str, values: Array) -> Array:
    extreme = (np.argmin if op == "min" else np.argmax)(values, axis=-1, keepdims=True)
    rotated = (np.arange(values.shape[-1]) + extreme - one.argmax(-1, keepdims=True)) % values.shape[-1]
    return np.take_along_axis(values, rotated, -1)
