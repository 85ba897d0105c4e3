"""Operations on the two halves or four bytes of a word: CUDA's SIMD and DPX intrinsics, and elsewhere vectors."""

from collections.abc import Iterator
from functools import partial

import numpy as np

from lanewise.kernels.operations.arithmetic import MEANINGS, Meaning, exact, on_integers, wrapped
from lanewise.kernels.operations.record import Operation, spelt
from lanewise.kernels.types import S8, S16, S32, U8, U16, U32, Type
from lanewise.model.arguments import Array
from lanewise.model.capabilities import Needs

PARTS = {f"{part}x{32 // part.bits}": part for part in (S8, U8, S16, U16)}
# Earlier releases declare __dp4a and __dp2a, but have no definition of them.
_WITH_DOTS = Needs(backends=("cuda", "host"), builtins=frozenset({"dot_products"}))


def _parts(words: Array, part: Type) -> Array:
    return words[..., None].view(part.dtype)


def _by_part(part: Type, family: str, count: int, spellings: dict[str, str], meaning: Meaning) -> Operation:
    each = on_integers(meaning, part, part)

    def on_words(*words: Array) -> Array:
        return np.asarray(each(*(_parts(word, part) for word in words))).view(np.uint32)[..., 0]

    return Operation(f"v{family}.{part}x{32 // part.bits}", (U32,) * count, U32, on_words, spellings)


def _simd(part: Type) -> Iterator[Operation]:
    n, sign = 32 // part.bits, part.name[0]
    a, b = (f"as_{part.opencl}{n}({name})" for name in "AB")
    x, y = (f"operand<vector_of<{part}, {n}>>({name})" for name in "AB")

    def of(
        family: str, cuda: str | None, opencl: str, hip: str | None = None, meaning: Meaning | None = None
    ) -> Operation:
        names = "A, B" if b in opencl else "A"
        spellings = spelt(
            cuda=cuda and f"__v{cuda}{n}({names})", hip=hip and f"operand<u32>({hip})", opencl=f"as_uint({opencl})"
        )
        return _by_part(part, family, names.count(",") + 1, spellings, meaning or MEANINGS[family])

    yield of("add_sat", f"add{sign}s", f"add_sat({a}, {b})")
    yield of("sub_sat", f"sub{sign}s", f"sub_sat({a}, {b})")
    yield of("min", f"min{sign}", f"min({a}, {b})", f"{x} < {y} ? {x} : {y}")
    yield of("max", f"max{sign}", f"max({a}, {b})", f"{x} > {y} ? {x} : {y}")
    yield of("abs_diff", f"absdiff{sign}", f"abs_diff({a}, {b})")
    for family, symbol in {"lt": "<", "ge": ">=", **({} if part.is_signed else {"eq": "==", "ne": "!="})}.items():
        holds, builtin = MEANINGS[family], family + sign * (family in ("lt", "ge"))
        all_ones = partial(lambda holds, t, a, b: -1 * holds(t, a, b), holds)
        yield of(family, f"cmp{builtin}", f"{a} {symbol} {b}", f"{x} {symbol} {y}", all_ones)
        yield of(f"set_{family}", f"set{builtin}", f"-({a} {symbol} {b})", None, holds)
    if part.is_signed:
        yield of("abs", "abs", f"abs({a})")
        yield of("abs_sat", "absss", f"max({a}, sub_sat(({part.opencl}{n})0, {a}))")
        yield of("neg_sat", "negss", f"sub_sat(({part.opencl}{n})0, {a})")
    else:  # a signed vector's overflow would be undefined
        yield of("add", "add", f"{a} + {b}", f"{x} + {y}")
        yield of("sub", "sub", f"{a} - {b}", f"{x} - {y}")
        yield of("mul", None, f"{a} * {b}", f"{x} * {y}")
        yield of("neg", "neg", f"-{a}", f"-{x}")
        yield of("mean_down", "haddu", f"hadd({a}, {b})")
        yield of("mean_up", "avgu", f"rhadd({a}, {b})")

    def summed_differences(a: Array, b: Array) -> Array:
        return wrapped(abs(exact(_parts(a, part)) - exact(_parts(b, part))).sum(-1), U32)

    yield Operation(f"vsad.{part}x{n}", (U32, U32), U32, summed_differences, spelt(cuda=f"__vsad{sign}{n}(A, B)"))


def _dots(word: Type, half: Type, byte: Type) -> Iterator[Operation]:
    def dot(part: Type, chosen: slice, a: Array, b: Array, c: Array) -> Array:
        return wrapped((exact(_parts(a, part)) * exact(_parts(b, byte))[..., chosen]).sum(-1) + (c >> 1), word)

    # Half of C leaves room for the sum, whose overflow the manual does not speak of.
    for name, part, chosen in (("dp4a", byte, slice(4)), ("dp2a_lo", half, slice(2)), ("dp2a_hi", half, slice(2, 4))):
        spellings = spelt(cuda=f"__{name}(A, B, C >> 1)")
        yield Operation(f"{name}.{word}", (word,) * 3, word, partial(dot, part, chosen), spellings, needs=_WITH_DOTS)


def _dpx(op: str) -> Iterator[Operation]:
    extreme = MEANINGS[op]

    def relu(type: Type, a: Array, b: Array) -> Array:
        return np.asarray(np.maximum(extreme(type, a, b), 0))

    for type in (S32, U32):
        spellings = spelt(cuda=f"__vi{op}3_{type}(A, B, C)")
        yield Operation(f"{op}3.{type}", (type,) * 3, type, on_integers(extreme, type, type), spellings)
    for part in (S16, U16):
        yield _by_part(part, f"{op}3", 3, spelt(cuda=f"__vi{op}3_{part}x2(A, B, C)"), extreme)
    spellings = spelt(cuda=f"__vi{op}_s32_relu(A, B)")
    yield Operation(f"{op}_relu.s32", (S32, S32), S32, on_integers(relu, S32, S32), spellings)
    yield _by_part(S16, f"{op}_relu", 2, spelt(cuda=f"__vi{op}_s16x2_relu(A, B)"), relu)
    of_sum = on_integers(lambda t, a, b, c: extreme(t, (a + b) % (1 << 32), c), U32, U32)
    yield Operation(f"add_{op}.u32", (U32,) * 3, U32, of_sum, spelt(cuda=f"__viadd{op}_u32(A, B, C)"))


PACKED = (
    *(operation for part in PARTS.values() for operation in _simd(part)),
    *_dots(S32, S16, S8),
    *_dots(U32, U16, U8),
    *_dpx("min"),
    *_dpx("max"),
)
