"""The scalar ALU's integer instructions, on Python's integers."""

from collections.abc import Callable
from operator import add, and_, invert, mul, or_, sub, xor

from lanewise.backends.simulator.tables.comparisons import ORDERS
from lanewise.backends.simulator.tables.rows import Table, rows
from lanewise.backends.simulator.values import signed

_OF_TWO, _BITS = "T T -> T", "b32 b64"
_RESULT, _SCC = ("result",), ("scc",)
Function = Callable[..., int]

# RDNA3 renamed those that invert an operand.
_LOGIC: dict[str, Function] = {
    "and": and_,
    "or": or_,
    "xor": xor,
    "nand": lambda a, b: ~(a & b),
    "nor": lambda a, b: ~(a | b),
    "xnor": lambda a, b: ~(a ^ b),
    **dict.fromkeys(("andn2", "and_not1"), lambda a, b: a & ~b),
    **dict.fromkeys(("orn2", "or_not1"), lambda a, b: a | ~b),
}
LOGIC_INTO_EXEC: dict[str, Function] = {
    **_LOGIC,
    **dict.fromkeys(("andn1", "and_not0"), lambda a, b: ~a & b),
    **dict.fromkeys(("orn1", "or_not0"), lambda a, b: ~a | b),
}


def _field(bits: int, *, is_signed: bool) -> Function:
    def extract(a: int, place: int) -> int:
        width = place >> 16 & 127
        found = a >> place % bits & (1 << width) - 1
        return int(signed(found, width)) if is_signed and width else found

    return extract


def _of_width(bits: int) -> Table:
    b, i, u = (f"{kind}{bits}" for kind in "biu")

    def leading_zeros(a: int) -> int:
        return bits - a.bit_length() if a else -1

    def quads(a: int) -> list[int]:
        return [quad for quad in range(bits // 4) if a >> 4 * quad & 15]

    return {
        **rows("s_lshl_T", "T u32 -> T", lambda a, by: a << by % bits, b, scc="nonzero"),
        **rows("s_lshr_T", "T u32 -> T", lambda a, by: a >> by % bits, b, scc="nonzero"),
        **rows("s_ashr_T", "T u32 -> T", lambda a, by: a >> by % bits, i, scc="nonzero"),
        **rows("s_bfe_T", "T u32 -> T", _field(bits, is_signed=False), u, scc="nonzero"),
        **rows("s_bfe_T", "T u32 -> T", _field(bits, is_signed=True), i, scc="nonzero"),
        **rows("s_bfm_T", "u32 u32 -> T", lambda width, offset: (1 << width % bits) - 1 << offset % bits, b),
        **rows("s_brev_T", "T -> T", lambda a: int(f"{a:0{bits}b}"[::-1], 2), b),
        **rows("s_wqm_T", "T -> T", lambda a: sum(15 << 4 * quad for quad in quads(a)), b, scc="nonzero"),
        **rows("s_quadmask_T", "T -> T", lambda a: sum(1 << quad for quad in quads(a)), b, scc="nonzero"),
        **rows("s_bcnt0_i32_T", "T -> b32", lambda a: bits - a.bit_count(), b, scc="nonzero"),
        **rows("s_bcnt1_i32_T", "T -> b32", int.bit_count, b, scc="nonzero"),
        **rows("s_ff0_i32_T", "T -> b32", lambda a: ((~a & a + 1) % 2**bits).bit_length() - 1, b),
        **rows("s_ff1_i32_T s_ctz_i32_T", "T -> b32", lambda a: (a & -a).bit_length() - 1, b),
        **rows(f"s_flbit_i32_T s_clz_i32_{u}", "T -> b32", leading_zeros, b),
        **rows(
            "s_flbit_i32 s_cls_i32" if bits == 32 else "s_flbit_i32_T s_cls_i32_T",
            "T -> b32",
            lambda a: leading_zeros(~a if a < 0 else a),
            i,
        ),
        **rows("s_bitset0_T", "u32 T -> T", lambda bit, a: a & ~(1 << bit % bits), b, unwritten=_RESULT),
        **rows("s_bitset1_T", "u32 T -> T", lambda bit, a: a | 1 << bit % bits, b, unwritten=_RESULT),
        **rows("s_bitcmp0_T", "T u32 ->", lambda a, bit: not a >> bit % bits & 1, b, scc="given"),
        **rows("s_bitcmp1_T", "T u32 ->", lambda a, bit: a >> bit % bits & 1, b, scc="given"),
    }


def _families() -> Table:
    table = _of_width(32) | _of_width(64)
    for name, function in _LOGIC.items():
        table |= rows(f"s_{name}_T", _OF_TWO, function, _BITS, scc="nonzero")
    for name, holds in {**ORDERS, "lg": lambda a, b: a != b}.items():
        table |= rows(f"s_cmp_{name}_T", "T T ->", holds, "i32 u32" + " u64" * (name in ("eq", "lg")), scc="given")
        table |= rows(f"s_cmpk_{name}_i32", "i32 i16 ->", holds, scc="given")
        table |= rows(f"s_cmpk_{name}_u32", "u32 u16 ->", holds, scc="given")
    for by in (1, 2, 3, 4):
        table |= rows(f"s_lshl{by}_add_T", _OF_TWO, lambda a, b, by=by: (a << by) + b, "u32", scc="overflow")
    for name, a_shift, b_shift in (("ll", 0, 0), ("lh", 0, 16), ("hl", 16, 0), ("hh", 16, 16)):
        table |= rows(f"s_pack_{name}_b32_b16", _OF_TWO, _packing(a_shift, b_shift), "b32")
    return table


def _packing(a_shift: int, b_shift: int) -> Function:
    return lambda a, b: a >> a_shift & 0xFFFF | b >> b_shift << 16


SCALARS: Table = {
    **rows("s_mov_T", "T -> T", int, _BITS),
    **rows("s_movk_i32 s_sext_i32_i16", "i16 -> b32", int),
    **rows("s_sext_i32_i8", "i8 -> b32", int),
    **rows("s_cselect_T", "T T b32 -> T", lambda a, b, scc: a if scc else b, _BITS, unwritten=_SCC),
    **rows("s_cmov_T", "T T b32 -> T", lambda a, old, scc: a if scc else old, _BITS, unwritten=_RESULT + _SCC),
    **rows("s_cmovk_i32", "i16 b32 b32 -> b32", lambda a, old, scc: a if scc else old, unwritten=_RESULT + _SCC),
    **rows("s_add_T s_add_co_T", _OF_TWO, add, "i32 u32", scc="overflow"),
    **rows("s_sub_T s_sub_co_T", _OF_TWO, sub, "i32 u32", scc="overflow"),
    **rows("s_addc_T s_add_co_ci_T", "T T T -> T", lambda a, b, c: a + b + c, "u32", scc="overflow", unwritten=_SCC),
    **rows("s_subb_T s_sub_co_ci_T", "T T T -> T", lambda a, b, c: a - b - c, "u32", scc="overflow", unwritten=_SCC),
    **rows("s_addk_i32 s_addk_co_i32", "i16 i32 -> i32", add, scc="overflow", unwritten=_RESULT),
    **rows("s_add_nc_T", _OF_TWO, add, "u64"),
    **rows("s_sub_nc_T", _OF_TWO, sub, "u64"),
    **rows("s_mul_T", _OF_TWO, mul, "i32 u64"),
    **rows("s_mulk_i32", "i16 i32 -> i32", mul, unwritten=_RESULT),
    **rows("s_mul_hi_T", _OF_TWO, lambda a, b: a * b >> 32, "i32 u32"),
    **rows("s_min_T", _OF_TWO, lambda a, b: (min(a, b), a < b), "i32 u32", scc="given"),
    **rows("s_max_T", _OF_TWO, lambda a, b: (max(a, b), a >= b), "i32 u32", scc="given"),
    **rows("s_abs_T", "T -> T", abs, "i32", scc="nonzero"),
    **rows("s_absdiff_T", _OF_TWO, lambda a, b: abs(signed(a - b, 32)), "i32", scc="nonzero"),
    **rows("s_not_T", "T -> T", invert, _BITS, scc="nonzero"),
    **rows("s_bitreplicate_b64_b32", "b32 -> b64", lambda a: 3 * int(f"{a:b}", 4)),
    **_families(),
}
