"""Models of the vector ALU's integer and bit instructions."""

import operator
from functools import reduce

from .models import bit, median, model, run_length
from .number_formats import Integer, type_named


def distance(a, b):
    return sum(abs(x - y) for x, y in zip(a, b, strict=True))


def carrying(function):
    return lambda *values: (exact := function(*values), not 0 <= exact < 2**32)


def field(a, offset, width, kind):
    return Integer(kind, width % 32).value((a >> offset % 32) % 2 ** (width % 32)) if width % 32 else 0


def permuted(high, low, selectors):
    octets = low + high
    return [octets[n] if n < 8 else 255 * bit(octets[2 * n - 15], 7) if n < 12 else 255 * (n > 12) for n in selectors]


def saturated(type, *values):
    return [type_named(type).saturated(each) for each in values]


def integer_models():
    two, three, words = "{0} {0} -> {0}", "{0} {0} {0} -> {0}", "b32 b32 b32 -> b32"
    model(r"mov_(b\d+)", "{0} -> {0}", lambda a: a)
    model(r"accvgpr_(?:read|write|mov)_b32", "b32 -> b32", lambda a: a)
    model(r"cndmask_(b\d+)", "{0} {0} u1 -> {0}", lambda a, b, mask: b if mask else a)
    for name, function in {"add": operator.add, "sub": operator.sub, "subrev": lambda a, b: b - a}.items():
        model(rf"{name}(?:_nc)?_([iu]\d+)", two, function)
        model(f"{name}_co_u32", "u32 u32 -> u32 u1", carrying(function))
    model("addc_co_u32|add_co_ci_u32", "u32 u32 u1 -> u32 u1", carrying(lambda a, b, carry: a + b + carry))
    model("subb_co_u32|sub_co_ci_u32", "u32 u32 u1 -> u32 u1", carrying(lambda a, b, borrow: a - (b + borrow)))
    model("subbrev_co_u32|subrev_co_ci_u32", "u32 u32 u1 -> u32 u1", carrying(lambda a, b, borrow: b - (a + borrow)))
    model("add3_u32", words, lambda *terms: sum(terms))
    model("lshl_add_u32", words, lambda a, n, c: a * 2 ** (n % 32) + c)
    model("add_lshl_u32", words, lambda a, b, n: (a + b) * 2 ** (n % 32))
    model("xad_u32", words, lambda a, b, c: c + (a ^ b))
    model("lshl_add_u64", "b64 b32 b64 -> b64", lambda a, n, c: a * (1, 2, 4, 8, 16, 1, 1, 1)[n % 8] + c)

    model("mul_lo_(u16)", two, operator.mul)
    model("mul_lo_u32", "b32 b32 -> b32", operator.mul)
    model("mul_hi_([iu]32)", "{0} {0} -> b32", lambda a, b: a * b // 2**32)
    model("mul_([iu]32)_([iu]24)", "{1} {1} -> {0}", operator.mul)
    model("mul_hi_([iu]32)_([iu]24)", "{1} {1} -> {0}", lambda a, b: a * b // 2**32)
    model("mad(?:_legacy)?_([iu]16)", three, lambda a, b, c: a * b + c)
    model("mad_([iu]32)_([iu](?:16|24))", "{1} {1} {0} -> {0}", lambda a, b, c: a * b + c)
    model("mad(?:_co)?_([iu]64)_([iu]32)", "{1} {1} {0} -> b64 u1", lambda a, b, c: (a * b + c, bit(a * b + c, 64)))
    for suffix, mark in (("", ""), ("c", "=")):
        model(
            rf"dot(\d){suffix}_([iu]32)_([iu]\d+)",
            f"{{2}}x{{0}} {{2}}x{{0}} {mark}{{1}} -> {{1}}",
            lambda a, b, c: sum(map(operator.mul, a, b), c),
        )

    for name, function in {"min": min, "max": max}.items():
        model(rf"{name}_([iu]\d+)", two, function)
        model(rf"{name}3_([iu]\d+)", three, function)
    model(r"med3_([iu]\d+)", three, median)
    model("minmax_([iu]32)", three, lambda a, b, c: max(min(a, b), c))
    model("maxmin_([iu]32)", three, lambda a, b, c: min(max(a, b), c))

    model(r"not_(b\d+)", "{0} -> {0}", lambda a: -1 - a)
    for name, function in {"and": operator.and_, "or": operator.or_, "xor": operator.xor}.items():
        model(rf"{name}_(b\d+)", two, function)
        model(f"{name}3_b32", words, lambda *terms, function=function: reduce(function, terms))
    model("xnor_(b32)", two, lambda a, b: a ^ ~b)
    model("and_or_b32", words, lambda a, b, c: (a & b) | c)
    model("lshl_or_b32", words, lambda a, n, c: (a * 2 ** (n % 32)) | c)
    model("prng_b32", "b32 -> b32", lambda a: 2 * a ^ (197 if bit(a, 31) else 0))
    for bits in (16, 32, 64):
        signature = f"b16 {{0}} -> b{bits}"
        model(f"lshlrev_(b{bits})", signature, lambda n, a, bits=bits: a * 2 ** (n % bits))
        model(f"[la]shrrev_([bi]{bits})", signature, lambda n, a, bits=bits: a // 2 ** (n % bits))

    model("bfi_b32", words, lambda mask, a, b: b ^ ((a ^ b) & mask))
    model("bfe_u32", words, lambda a, offset, width: field(a, offset, width, "u"))
    model("bfe_i32", "i32 b32 b32 -> b32", lambda a, offset, width: field(a, offset, width, "i"))
    model("bfm_b32", "b32 b32 -> b32", lambda width, offset: (2 ** (width % 32) - 1) * 2 ** (offset % 32))
    model("alignbit_b32", words, lambda high, low, n: (high * 2**32 + low) // 2 ** (n % 32))
    model("alignbyte_b32", "u8x4 u8x4 b32 -> u8x4", lambda high, low, n: (low + high)[n % 4 :][:4])
    model("perm_b32", "u8x4 u8x4 u8x4 -> u8x4", permuted)
    model("bfrev_b32", "u1x32 -> u1x32", lambda bits: bits[::-1])

    model("bcnt_u32_b32", "b32 b32 -> b32", lambda a, b: a.bit_count() + b)
    model("ffbh_u32|clz_i32_u32", "b32 -> b32", lambda a: run_length(a, range(31, -1, -1), 0))
    model("ffbh_i32|cls_i32", "b32 -> b32", lambda a: run_length(a, range(31, -1, -1), bit(a, 31)))
    model("ffbl_b32|ctz_i32_b32", "b32 -> b32", lambda a: run_length(a, range(32), 0))
    model("mbcnt_lo_u32_b32", "u1x32 b32 lane -> b32", lambda bits, b, lane: sum(bits[:lane], b))
    model("mbcnt_hi_u32_b32", "u1x32 b32 lane -> b32", lambda bits, b, lane: sum(bits[: max(0, lane - 32)], b))

    model("sad_u8", "u8x4 u8x4 u32 -> u32", lambda a, b, c: distance(a, b) + c)
    model("sad_hi_u8", "u8x4 u8x4 u32 -> u32", lambda a, b, c: distance(a, b) * 2**16 + c)
    model("sad_u16", "u16x2 u16x2 u32 -> u32", lambda a, b, c: distance(a, b) + c)
    model("sad_u32", "u32x1 u32x1 u32 -> u32", lambda a, b, c: distance(a, b) + c)
    model("msad_u8", "u8x4 u8x4 u32 -> u32", lambda a, b, c: sum(map(lambda x, y: y and abs(x - y), a, b), c))
    model("lerp_u8", "u8x4 u8x4 u8x4 -> u8x4", lambda *abc: list(map(lambda a, b, c: (a + b + bit(c, 0)) // 2, *abc)))
    model("cvt_pk_i16_i32", "i32 i32 -> i16x2", lambda a, b: saturated("i16", a, b))
    model("cvt_pk_u16_u32", "u32 u32 -> u16x2", lambda a, b: saturated("u16", a, b))
    model("sat_pk_u8_i16", "i16x2 -> u8x2", lambda halves: saturated("u8", *halves))
    model("ashr_pk_i8_i32", "i32 i32 b32 -> i8x2", lambda a, b, n: saturated("i8", a >> n % 32, b >> n % 32))
    model("ashr_pk_u8_i32", "i32 i32 b32 -> u8x2", lambda a, b, n: saturated("u8", a >> n % 32, b >> n % 32))
    model("cvt_[iu]32_([iu]16)", "{0} -> b32", lambda a: a)


integer_models()
