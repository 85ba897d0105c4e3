"""Which instructions each case of the sweeps tries."""

from collections import defaultdict
from dataclasses import dataclass, replace

from lanewise.kernels.operations import OPERATIONS, PTX, Operation
from lanewise.kernels.ptx_sweeps import probes
from lanewise.kernels.ptx_sweeps.kernel import SweepKernel
from lanewise.model.capabilities import Needs


def _named(names: str) -> tuple[Operation, ...]:
    return tuple(OPERATIONS[f"ptx.{name}"] for name in names.split())


# One or two forms of each kind of instruction, and more on 32 bits, where most of an assembler's rules apply.
REPRESENTATIVE = _named("""
    add.u32 sub.s32 add.sat.s32 sub.sat.s32 mul.lo.s32 mul.hi.u32 mul.hi.s32 mad.lo.u32 mul24.lo.s32 sad.u32 neg.s32
    abs.s32 min.s32 max.s32 min.u32 max.relu.s32 mul.wide.s32 mul.wide.u16 addc.zero.u32 sub.cc.borrow.u32
    and.b32 or.b32 xor.b32 not.b32 cnot.b32 lop3.b32.0xca shl.b32 shr.u32 shr.s32 shf.l.wrap.b32 shf.r.clamp.b32
    prmt.b32 bfe.s32 bfe.u32 bfi.b32 popc.b32 clz.b32 bfind.s32 brev.b32 szext.clamp.s32 bmsk.clamp.b32
    dp4a.s32.u32 add.s16x2 min.u16x2 selp.b32 slct.s32.s32 set.gt.u32.s32 setp.lt.s32 setp.ge.u32 setp.eq.b32
    not.pred xor.pred cvt.s32.s8.in32 cvt.u32.u16 cvt.s32.s16 cvt.u16.u32 cvt.sat.u32.s32 cvt.sat.s32.u32
    cvt.sat.u8.s32.in32 cvt.sat.s16.s32 cvt.s64.s32 cvt.u64.u32 cvt.u32.u64 cvt.sat.s32.s64 cvt.pack.sat.s16.s32
    mov.b32.pack2 mov.b32.unpack2.1 mov.b64.pack2 mov.b64.unpack2.1
    add.u16 mul.hi.s16 neg.s16 abs.s16 min.s16 max.u16 not.b16 shl.b16 shr.s16 setp.lt.s16
    add.u64 sub.s64 mul.lo.u64 neg.s64 abs.s64 min.s64 and.b64 shl.b64 shr.s64 shr.u64 setp.lt.s64 setp.gt.u64
    add.rn.f32 add.rz.sat.f32 mul.rn.f32 mul.rz.ftz.f32 fma.rn.f32 neg.f32 abs.f32 min.f32 max.NaN.f32 selp.f32
    setp.ltu.f32 cvt.rn.f32.s32 cvt.rz.f32.u32 cvt.rzi.s32.f32 cvt.rmi.f32.f32 cvt.sat.f32.f32 cvt.f64.f32
    add.rn.f64 mul.rm.f64 neg.f64 max.f64 cvt.rn.f32.f64
    cvt.rn.f16.f32 cvt.f32.f16 cvt.rn.bf16.f32 cvt.f32.bf16 add.rn.sat.f16 mul.rn.f16x2
""")


@dataclass(frozen=True)
class Family:
    """The forms of an instruction in one group that need the same architecture."""

    name: str  # as "half.add.sm_90"
    forms: tuple[Operation, ...]

    def __str__(self) -> str:
        return self.name

    @property
    def needs(self) -> Needs:
        return replace(self.forms[0].needs, ptx=max(each.needs.ptx or "" for each in self.forms) or None)


def _families() -> tuple[Family, ...]:
    forms = defaultdict(list)
    for each in PTX:
        forms[each.group, each.family.removeprefix("ptx."), each.needs.min_arch].append(each)
    return tuple(Family(".".join(filter(None, key)), tuple(members)) for key, members in forms.items())


FAMILIES = _families()
# Those, and the first form of each family for each kind of result.
CONSUMERS = tuple(
    dict.fromkeys(
        [*REPRESENTATIVE, *(op for each in FAMILIES for op in {op.result: op for op in each.forms[::-1]}.values())]
    )
)


def alone(family: Family, level: str) -> SweepKernel:
    """Each form of the family by itself."""
    return SweepKernel(
        family.name,
        family.needs,
        lambda device: (probe for each in family.forms for probe in probes.alone(each)),
        rows=2048,
        cost=min(len(family.forms), 64),
    ).at(level)


def pairs(consumer: Operation) -> SweepKernel:
    """The consumer after each representative form that the device has."""
    return SweepKernel(
        consumer.name,
        consumer.needs,
        lambda device: probes.pairs((each for each in REPRESENTATIVE if not each.needs.unmet_by(device)), consumer),
        rows=1024,
        cost=16 * len(consumer.operands),
    )
