"""Intel's DPAS, as cl_intel_subgroup_matrix_multiply_accumulate 1.1 and its _tf32 extension offer it to OpenCL C."""

from lanewise.kernels.atoms.record import Atom
from lanewise.kernels.types import BF16, F16, F32, S4, S8, S32, TF32, U4, U8, Type
from lanewise.layout import Layout
from lanewise.model.capabilities import Needs

_ROW_BITS = 256  # of A; a column of B has as many
_IN_MACHINE_CODE = {S32: "d", F32: "f", F16: "hf", BF16: "bf", S8: "b", U8: "ub"}  # the others keep their names
_CPU_DEVICE = Needs(backends=("sycl",), archs=("cpu",), features=frozenset({"shuffle"}))


def _dpas(lanes: int, m: int, a: Type, b: Type, c: Type) -> Atom:
    """A lane holds a column of B and of C, and an equal part of each row of A."""
    k = _ROW_BITS // a.bits
    if k >= lanes:
        of_a = Layout((lanes, (k // lanes, m)), (k // lanes, (1, k)))
    else:  # the first k lanes hold the even rows, and the others the odd ones, or else what is ignored
        of_a = Layout(((k, 2), -(-m // 2)), ((1, k if m > 1 else 0), 2 * k))
    of_b, of_c = Layout((lanes, k), (1, lanes)), Layout((lanes, m), (1, lanes))
    # The machine instruction has a depth of 8 and repeats for each row. Its operands are D, C, B and A.
    operands = " ".join(_IN_MACHINE_CODE.get(type, type.name) for type in (c, c, b, a))
    return Atom(
        name=f"dpas.m{m}n{lanes}k{k}.{c}.{a}.{b}",
        vendor="intel",
        family="dpas",
        instruction=f"intel_sub_group_{a}_{b}_matrix_mad_k{k}".replace("_s8", "_i8").replace("_s4", "_i4"),
        m=m,
        n=lanes,
        k=k,
        a=a,
        b=b,
        c=c,
        d=c,
        lanes=lanes,
        layouts=(of_a, of_b, of_c, of_c),
        dialects=("opencl",),
        hardware=Needs(features=frozenset({"dpas_tf32" if a is TF32 else f"dpas{lanes}"})),
        imitation=_CPU_DEVICE,
        opcode=rf"dpas\.8x{m} \({lanes}\) {operands}",
        flushes=not c.is_integer,  # the extension promises nothing about subnormals
    )


_INTEGERS = [(a, b, S32) for width in ((S8, U8), (S4, U4)) for a in width for b in width]
_AT_8_LANES = [*_INTEGERS, (BF16, BF16, F32), (F16, F16, F32)]
_AT_16_LANES = [*_AT_8_LANES, (BF16, BF16, BF16), (F16, F16, F16), (TF32, TF32, F32)]

DPAS = tuple(
    _dpas(lanes, m, *types)
    for lanes, offered in ((16, _AT_16_LANES), (8, _AT_8_LANES))
    for types in offered
    for m in (1, 2, 4, 8)
)
