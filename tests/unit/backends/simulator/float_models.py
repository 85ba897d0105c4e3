"""Models of the vector ALU's floating-point instructions, comparisons and conversions."""

import math
import operator
from fractions import Fraction
from functools import partial, reduce

from .models import bit, median, model
from .number_formats import F16, F32, F64, FLOATS, Signalling, exactly, type_named

# The first bits of 2 / pi, as in the tables of C's math libraries.
TWO_OVER_PI = int(
    "A2F9836E4E441529FC2757D1F534DDC0DB6295993C439041FE5163ABDEBBC561B7246E3A424DD2E006492EEA09D1921CFE1DEB1CB129A73E"
    "E88235F52EBB4484E99C7026B45F7E413991D639835339F49C845F8BBDF9283B1FF897FFDE05980FEF2F118B5A0A6D1F6D367ECF27CB09B7"
    "4F463F669E5FEA2D7527BAC7EBE5F17B3D0739F78A5292EA6BFB5FB11F8D5D0856033046FC7B",
    16,
)  # 1,200 of them


def fma(a, b, c):
    return exactly(lambda a, b, c: a * b + c, a, b, c)


def product(a, b):
    return exactly(operator.mul, a, b)


def total(a, b):
    return exactly(operator.add, a, b)


def is_signalling(value):
    return isinstance(value, Signalling)


def extreme(choose, poisons):
    """NaNs lose, unless one `poisons` the result. -0 is below +0."""

    def apply(a, b):
        numbers = [each for each in (a, b) if each == each]
        if poisons(a) or poisons(b) or not numbers:
            return math.nan
        return choose(numbers, key=lambda each: (each, math.copysign(1, each)))

    return apply


def float_median(low, high):
    def apply(a, b, c):
        if any(map(math.isnan, (a, b, c))):
            return low(low(a, b), c)
        rest = [a, b, c]
        rest.remove(max(rest))  # the first that is equal to it, so the sign of a zero can be surprising
        return high(*rest)

    return apply


def whole(rounded):
    return lambda a: math.copysign(rounded(a), a) if math.isfinite(a) else a


def scaled(a, power):
    return product(a, 1.0) if not a or not math.isfinite(a) else Fraction(a) * Fraction(2) ** median(-3000, power, 3000)


def reciprocal(a):
    return math.copysign(math.inf, a) if a == 0 else 1 / a


def root(a):
    return math.nan if a < 0 else math.sqrt(a)


def sine(turns, ahead=0):
    if not math.isfinite(turns):
        return math.nan
    within = (Fraction(turns) + ahead + Fraction(1, 4)) % 1 - Fraction(1, 4)
    return math.sin(math.tau * min(within, Fraction(1, 2) - within)) if turns or ahead else turns


def exponent_field(type, value):
    return (type.encoded(value)[0] >> type.fraction) % 2**type.exponent


def segment_of_two_over_pi(a, segment):
    exponent = exponent_field(F64, a)
    end = 53 * (segment % 32 + 1) + max(0, exponent - 1077)
    if end > 1200:
        return None
    exact = Fraction((TWO_OVER_PI >> 1200 - end) % 2**53 * 2 ** (128 * (exponent >= 1968)), 2**end)
    return Fraction(math.floor(exact * 2**1074), 2**1074)


def division_models(name, type, up, far):
    def scale(a, denominator, numerator):
        above, below = exponent_field(type, numerator), exponent_field(type, denominator)
        if above - below >= far:
            powers = up, 0
        elif below == 0:
            powers = up, up
        elif below > 2**type.exponent - 4:
            powers = -up, 0 if below - above >= far else -up
        elif below - above >= far:
            powers = 0, up
        else:
            powers = (up, up) if above < type.fraction + 2 else (0, 0)
        return scaled(a, powers[a != denominator]) if numerator and denominator else math.nan, abs(above - below) >= far

    def fmas(a, b, c, unequal):
        exact = fma(a, b, c)
        return exact * Fraction(2) ** (up if abs(c) >= 2 else -up) if unequal and exact else exact

    def fix_up(quotient, denominator, numerator):
        special = product(numerator, math.copysign(1, denominator))
        if not denominator or not math.isfinite(denominator):
            return product(numerator, reciprocal(denominator))
        if not numerator or not math.isfinite(numerator):
            return special
        if up and exponent_field(type, denominator) - exponent_field(type, numerator) > type.bias + type.fraction:
            return math.copysign(0, special)
        return math.copysign(quotient if math.isfinite(quotient) else math.inf, special)

    model(f"div_scale_({name})", "{0} {0} {0} -> {0} u1", scale)
    model(f"div_fmas_({name})", "{0} {0} {0} vcc -> {0}", fmas, flushes="results")
    model(f"div_fixup(?:_legacy)?_({name})", "{0} {0} {0} -> {0}", fix_up)


def approximate_models(name, true, **traits):
    """With no bias, f32 and f64 are cut to 24 bits, but for the reciprocals from which a division starts."""

    def truncated(type, a):
        found = true(a)
        if found is None or not math.isfinite(type.rounded(found)):
            return found
        if "rcp" in name and abs(math.frexp(a)[0]) == 1 - 2.0 ** -(type.fraction + 1):
            return found
        if "rcp" in name and type is F32 and abs(a) < 2**24 and a == int(a):
            return found
        unit = 2.0 ** (math.frexp(max(abs(found), type.least_normal))[1] - 24)
        return math.copysign(math.trunc(found / unit) * unit, found)

    model(f"{name}_f16", "f16 -> f16", true, ulps=1)
    model(f"{name}_f32", "f32 -> f32", partial(truncated, F32), rival=true, ulps=1, **traits)
    model(f"{name}_f64", "f64 -> f64", partial(truncated, F64), rival=true, ulps=2**29)


def float_models():
    one, two, three, into = "{0} -> {0}", "{0} {0} -> {0}", "{0} {0} {0} -> {0}", "{0} {0} ={0} -> {0}"
    model(r"add_(f\d+)", two, total)
    model(r"sub_(f\d+)", two, lambda a, b: total(a, -b))
    model(r"subrev_(f\d+)", two, lambda a, b: total(-a, b))
    model(r"mul_(f\d+)", two, product)
    model(r"fma(?:ak|mk|_legacy)?_(f\d+)", three, fma)
    model(r"fmac_(f\d+)", into, fma)
    model("mul_(?:legacy|dx9_zero)_(f32)", two, lambda a, b: product(a, b) if a and b else 0.0)
    for name, signature in (("fma", three), ("fmac", into)):
        model(f"{name}_dx9_zero_(f32)", signature, lambda a, b, c: fma(a, b, c) if a and b else c)
    for name, type in (("f16", F16), ("f32", F32), ("f64", F64)):

        def unfused(a, b, c, type=type):
            return total(type.flushed(type.rounded(product(a, b))), c)

        def fraction(a, type=type):
            return min(a % 1, 1 - 2.0 ** -(type.fraction + 1)) if math.isfinite(a) else math.nan

        model(f"mad(?:ak|mk|_legacy)?_({name})", three, unfused, flushes="always")
        model(f"mac_({name})", into, unfused, flushes="always")
        model(f"fract_({name})", one, fraction)
    for long, tail, poisons in (("", "", is_signalling), ("", "_num", lambda a: False), ("imum", "", math.isnan)):
        low, high = extreme(min, poisons), extreme(max, poisons)
        for name, other, first, second in (("min", "max", low, high), ("max", "min", high, low)):
            model(rf"{name}{long}{tail}_(f\d+)", two, first)
            model(rf"{name}{long}3{tail}_(f\d+)", three, lambda *abc, first=first: reduce(first, abc))
            model(rf"{name}{long}{other}{long}{tail}_(f\d+)", three, lambda a, b, c, f=first, g=second: g(f(a, b), c))
        model(rf"med3{long}{tail}_(f\d+)", three, float_median(low, high))
    for name, function in {"floor": math.floor, "ceil": math.ceil, "trunc": math.trunc, "rndne": round}.items():
        model(rf"{name}_(f\d+)", one, whole(function))
    model("ldexp_f16", "f16 i16 -> f16", scaled)
    model("ldexp_(f32|f64)", "{0} i32 -> {0}", scaled)
    model(r"frexp_mant_(f\d+)", one, lambda a: math.frexp(a)[0])
    model(r"frexp_exp_i(\d+)_(f\d+)", "{1} -> b{0}", lambda a: math.frexp(a)[1])
    model("trig_preop_f64", "f64 b32 -> f64", segment_of_two_over_pi)
    for name, function in {
        "rcp(?:_iflag)?": reciprocal,
        "rsq": lambda a: reciprocal(root(a)),
        "sqrt": root,
        "exp": lambda a: math.inf if a > 1000 else 2.0**a,
        "log": lambda a: math.nan if a < 0 else math.log2(a) if a else -math.inf,
    }.items():
        approximate_models(f"(?:s_)?{name}", function, flushes="always")
    approximate_models("sin", lambda a: sine(a) if 2 * a % 1 or not a else None)
    approximate_models("cos", lambda a: sine(a, Fraction(1, 4)))
    division_models("f16", F16, 0, 0)
    division_models("f32", F32, 64, 96)
    division_models("f64", F64, 128, 768)


def class_of(a, type):
    if math.isnan(a):
        return 0 if is_signalling(a) else 1
    size = 0 if a == 0 else 1 if abs(a) < type.least_normal else 2 if math.isfinite(a) else 3
    return (5, 4, 3, 2)[size] if math.copysign(1, a) < 0 else (6, 7, 8, 9)[size]


def comparison_models():
    def relation(a, b):
        return "<" if a < b else "=" if a == b else ">" if a > b else "?"

    relations = "f:, lt:<, eq:=, le:<=, gt:>, lg:<>, ne:<>, ge:>=, o:<=>, u:?, nge:<?, nlg:=?, ngt:<=?, nle:>?, "
    for name, holds in (each.split(":") for each in f"{relations}neq:<>?, nlt:>=?, t:<=>?, tru:<=>?".split(", ")):
        model(rf"cmp_{name}_([iuf]\d+)", "{0} {0} -> u1", lambda a, b, holds=holds: relation(a, b) in holds)
    for name, type in FLOATS.items():
        model(f"cmp_class_({name})", "{0} b16 -> u1", lambda a, b, t=type: bit(b, class_of(a, t)), flushes="never")


def to_integer(type, rounded=math.trunc, nan=lambda a: 0):
    return lambda a: type_named(type).saturated(nan(a) if a != a else rounded(median(-(2.0**40), a, 2.0**40)))


def normalised(type):
    least, most = (-1, 32767) if type == "i16" else (0, 65535)
    return to_integer(type, lambda a: round(Fraction(median(least, a, 1)) * most))


def f16_toward_zero(a):
    bits = F16.encoded(a)[0]
    return F16.value(bits - 1) if abs(F16.value(bits)) > abs(a) else a


def into_byte(a, index, octets):
    return [to_integer("u8", round)(a) if place == index % 4 else old for place, old in enumerate(octets)]


def by_exponent(values, scale, direction):
    exponent = scale >> 23 & 255
    return [math.nan if exponent == 255 else scaled(each, direction * (exponent - 127)) for each in values]


def conversion_models():
    def each(function):
        return lambda *values: list(map(function, values))

    model(r"cvt_(f\d+)_([iuf]\d+|bf16)", "{1} -> {0}", lambda a: a)
    for index in range(4):
        model(f"cvt_f32_ubyte{index}", "u8x4 -> f32", operator.itemgetter(index))
    model("cvt_off_f32_i4", "i4 -> f32", lambda a: a / 16)
    for type in ("i16", "u16", "i32", "u32"):
        model(rf"cvt_({type})_(f\d+)", "{1} -> {0}", to_integer(type))
        model(f"cvt_pk_({type})_f32", "f32 f32 -> {0}x2", each(to_integer(type)))
        model(f"cvt_norm_({type})_f16", "f16 -> {0}", normalised(type))
        model(rf"cvt_pk_?norm_({type})_(f\d+)", "{1} {1} -> {0}x2", each(normalised(type)))
    for names, rounded in {"flr|floor": math.floor, "rpi|nearest": lambda a: (2 * Fraction(a) + 1) // 2}.items():
        saturating = to_integer("i32", rounded, lambda a: int(math.copysign(2**40, a)))
        model(f"cvt_(?:{names})_i32_f32", "f32 -> i32", to_integer("i32", rounded), rival=saturating)
    model("cvt_pk_u8_f32", "f32 b32 u8x4 -> u8x4", into_byte)
    model(
        "pack_b32_f16", "f16 f16 -> f16x2", each(float), rival=lambda *ab: None if any(map(is_signalling, ab)) else ab
    )
    model("cvt_pk_(b?f16)_f32", "f32 f32 -> {0}x2", each(float))
    model("cvt_pk_?rtz_f16_f32", "f32 f32 -> f16x2", each(f16_toward_zero))
    for archs, z in (("gfx942", "z"), ("gfx", "")):
        model("cvt_f32_([fb][pf]8)", f"{{0}}{z} -> f32", float, archs=archs)
        model("cvt_pk_f32_([fb][pf]8)", f"{{0}}{z}x2 -> f32x2", list, archs=archs)
        model("cvt_pk_([fb][pf]8)_f32", f"f32 f32 -> {{0}}{z}x2", each(float), archs=archs)

    def scaling(pattern, signature, direction):
        def apply(*sources):
            return by_exponent(sources[0] if isinstance(sources[0], list) else sources[:-1], sources[-1], direction)

        def rival(*sources):
            return None if any(each != each for each in apply(*sources)) else apply(*sources)

        model(f"cvt_scalef32_{pattern}", signature, apply, rival=rival)

    scaling("f32_(fp8|bf8)", "{0} b32 -> f32x1", 1)
    scaling("pk_(f32|b?f16)_(fp8|bf8|fp4)", "{1}x2 b32 -> {0}x2", 1)
    scaling("pk_(fp8|bf8|fp4)_f32", "f32 f32 b32 -> {0}x2", -1)
    scaling("pk_(fp8|bf8|fp4)_(b?f16)", "{1}x2 b32 -> {0}x2", -1)


def dot_models():
    """On small whole numbers, where no rounding matters. RDNA3 is exact on those only if no term is negative."""

    def dot(a, b, c):
        return sum(map(operator.mul, a, b), c)

    def rdna3(a, b, c):
        return dot(a, b, c) if min(*a, *b, c) > 0 else None

    small = (1, 2, 3, 4, 5, 6, 7, -1, -5)
    for archs, function, traits in (("gfx9", dot, {"ulps": 1}), ("gfx11", rdna3, {}), ("gfx12", dot, {})):
        for pattern, signature in {
            "dot2_(f32|b?f16)_(b?f16)": "{1}x2 {1}x2 {0} -> {0}",
            "dot2(?:c|acc)_f32_(b?f16)": "{0}x2 {0}x2 =f32 -> f32",
            "dot4_f32_(fp8|bf8)_(fp8|bf8)": "{0}x4 {1}x4 f32 -> f32",
        }.items():
            model(pattern, signature, function, rival=dot, values=small, archs=archs, **traits)


float_models()
comparison_models()
conversion_models()
dot_models()
