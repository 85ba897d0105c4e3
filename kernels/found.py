"""What `lanewise fuzz` has found and reduced, with some kin of each. A name begins with that of its bug."""

from lanewise.build.batches import BATCH_COST
from lanewise.kernels.fuzz.kernel import ProgramKernel
from lanewise.kernels.fuzz.text import parse


def _program(inputs: str, *statements: str, size: int | None = None) -> str:
    """Its statements' results are a, b, c and so on, and the last is stored."""
    lines = [f"{name} = {statement}" for name, statement in zip("abcde", statements, strict=False)]
    return "\n".join([*[f"size {size}"] * bool(size), f"in {inputs}", *lines, f"out {lines[-1][0]}"])


PROGRAMS = {
    # The negation of a narrow type's least value is that value again, and so is negative when it is widened.
    "negated.s16_to_s32": _program("x:s16", "neg.s16 x", "cast.s32 a"),
    "negated.s16_to_s64": _program("x:s16", "neg.s16 x", "cast.s64 a"),
    "negated.s16_to_f32": _program("x:s16", "neg.s16 x", "to_float.s16.f32 a"),
    "negated.s8_to_s16": _program("x:s32", "neg.s32 x", "cast.s8 a", "cast.s16 b"),
    "negated.s8_to_s32": _program("x:s8", "neg.s8 x", "cast.s32 a"),
    "negated.s32_to_s64": _program("x:s32", "neg.s32 x", "cast.s64 a"),
    "negated.by_multiplying": _program("x:s16", "mul.s16 -256 x", "cast.s32 a"),
    "negated.then_divided": _program("x:s16 y:s16", "neg.s16 x", "div.s16 a y"),
    # Likewise its absolute value.
    "abs_of_abs.s32_to_s64": _program("x:s32", "abs.s32 x", "abs.s64 a"),
    "abs_of_abs.s16_to_s32": _program("x:s16", "abs.s16 x", "abs.s32 a"),
    # The low 32 bits of a product of positive numbers can be negative.
    "mul24_sign.compared": _program("x:u16 y:u16 z:u16", "mul24.s32 x y", "select.s32 a x y z"),
    "mul24_sign.square_halved": _program("x:s32", "mul24.s32 x x", "shr.s32 a 1"),
    "mul24_sign.square_widened": _program("x:s32", "mul24.s32 x x", "cast.s64 a"),
    # An odd number's square is odd, so setting its lowest bit adds nothing.
    "odd_square.or_15": _program("x:s32", "or.s32 x 0xffff", "mul.s32 a a", "or.s32 15 b"),
    "odd_square.or_1": _program("x:s32", "or.s32 x 1", "mul.s32 a a", "or.s32 1 b"),
    "odd_square.s64": _program("x:s64", "or.s64 x 0xffff", "mul.s64 a a", "or.s64 15 b"),
    # -0 is not less than 0, so `x < 0 ? x : 0` is never -0.
    "signed_zero.min_f64": _program("x:f64 y:f64", "fdiv.f64 x y", "fmin.f64 a 0.0"),
    "signed_zero.max_f64": _program("x:f64 y:f64", "fdiv.f64 x y", "fmax.f64 a -0.0"),
    "signed_zero.min_f32": _program("x:f32 y:f32", "fmul.f32 x y", "fmin.f32 a 0.0"),
    # The low byte of a float's bits is no conversion of that float.
    "float_byte.stored": _program("x:u8", "to_float.u8.f32 x", "to_bits.f32 a", "cast.u8 b"),
    # A negative byte or half, extended to 32 bits, is a NaN as a float.
    **{
        f"extended_nan.{type}": _program(
            "x:u32 y:u32", "add.u32 x y", f"cast.{type} a", "from_bits.f32 b", "fne.f32 c c"
        )
        for type in ("s8", "s16")
    },
    "extended_nan.f16": _program("x:u32", "cast.s8 x", "widen.f16 a"),
    # Unsigned operands whose upper bits are all set are large, and so are no narrow numbers.
    "narrowed_division.u32": _program("x:s8 y:s8", "div.u32 x y"),
    "narrowed_division.u64": _program("x:u16 y:u16", "not.u64 y", "div.u64 a x"),
    "narrowed_division.remainder": _program("x:s16", "rem.u64 0xffffffffffffffdf x"),
    # A product is no fused sum with +0, which turns -0 into +0.
    "half_product.zero": _program("x:f32 y:f32", "fmul.f32 x y", "narrow.f32 a"),
    # A byte may be less than a count of zeros.
    "lost_abs.s8": _program("x:s8 y:s8", "abs.s8 x", "ctz.s8 y", "abs_diff.s8 x b", "add.s8 c a"),
    # The lower half of a word is a constant, and the upper is not.
    "constant_half.bytes": _program("x:u32", "vmax.u8x4 x 0x7ffffff"),
    "constant_half.returned": "in x:s16\na = call.s16.s16_s16 x\n  yield 8 a_arg0\nout a_1",
    # A negation that lives across a barrier.
    **{
        f"kept_negation.{type}": _program(f"x:{type}", f"fneg.{type} x", f"barrier.{type} a", size=32)
        for type in ("f32", "f64")
    },
    # Saturating conversions, in sub-groups wider than the widest vector.
    **{
        f"saturating.{source}_to_{target}_by_{size}": _program(
            f"x:{source}", f"to_int_sat.{source}.{target} x", size=size
        )
        for source, target in (("f32", "s32"), ("f64", "u8"))
        for size in (16, 32, 64)
    },
}


def found(program: str, level: str) -> ProgramKernel:
    """One that may not compile has a module to itself."""
    return ProgramKernel(parse(PROGRAMS[program]), cost=BATCH_COST if "saturating" in program else 1).at(level)
