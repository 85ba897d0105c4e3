"""The instruction families of PTX, from the headings and Target ISA Notes in section 9.7 of the PTX ISA.

A mnemonic that heads several sections, as `add` does, is one family. A heading that lists several mnemonics gives one
family for each, so that a case of `vadd` says nothing for `vsub`. Block scaling and the FP4 and FP6 kinds have no
heading, but are families here: as forms of `mma` they would pass with any case of f16.
"""

from collections.abc import Container
from functools import cache

from lanewise.isa.families import Family, InstructionSet
from lanewise.model.architectures import rank

DOCUMENT = "PTX ISA 9.4"


def _since(number: int) -> range:
    return range(number, 1000)


# The numbers of the architectures that have a family. sm_90 and sm_90a are one target.
_ALL = _since(0)
_BEFORE_VOLTA = range(70)
_TENSOR_MEMORY = (100, 103, 107, 110)
_SM_107_FAMILY = (107,)
_SM_120_FAMILY = (120, 121)

_BLOCK_SCALED = "FP4 and block-scaled MMA"
_APART = ("texture", "surface")
_SECTIONS: dict[str, list[tuple[Container[int], str]]] = {
    "integer arithmetic": [
        (_ALL, "add sub mul mad mul24 mad24 sad div rem abs neg min max popc clz bfind fns brev bfe bfi"),
        (_since(61), "dp4a dp2a"),
        (_since(70), "szext bmsk"),
        (_since(80), "clmad"),
    ],
    "extended precision": [(_ALL, "add.cc addc sub.cc subc mad.cc madc")],
    "floating point": [
        (_ALL, "testp copysign fma rcp rcp.approx.ftz.f64 sqrt rsqrt rsqrt.approx.ftz.f64 sin cos lg2 ex2"),
        (_since(75), "tanh"),
    ],
    "comparison and selection": [(_ALL, "set setp selp slct")],
    "logic and shift": [(_ALL, "and or xor not cnot lop3 shf shl shr")],
    "data movement and conversion": [
        (_ALL, "mov shfl.sync prmt ld ld.global.nc ldu st prefetch prefetchu isspacep cvta cvt"),
        (_BEFORE_VOLTA, "shfl"),
        (_since(72), "cvt.pack"),
        (_since(80), "applypriority discard createpolicy"),
        (_since(90), "st.async mapa getctarank tensormap.replace"),
        (_since(100), "st.bulk"),
        (_SM_107_FAMILY, "applypriority.async.bulk applypriority.async.bulk.tensor spcompress spdecompress"),
    ],
    "asynchronous copy": [
        (_since(80), "cp.async cp.async.commit_group cp.async.wait_group cp.async.wait_all"),
        (_since(90), "cp.async.bulk cp.reduce.async.bulk cp.async.bulk.prefetch"),
        (_since(90), "cp.async.bulk.tensor cp.reduce.async.bulk.tensor cp.async.bulk.prefetch.tensor"),
        (_since(90), "cp.async.bulk.commit_group cp.async.bulk.wait_group"),
    ],
    "multimem": [
        (_since(90), "multimem.ld_reduce multimem.st multimem.red"),
        (_since(90), "multimem.cp.async.bulk multimem.cp.reduce.async.bulk"),
        (_since(100), "multimem.st.async multimem.red.async"),
    ],
    "fabric": [
        (_since(100), "fabric.try_get fabric.try_put fabric.try_red fabric.try_pullred fabric.try_atom"),
        (_since(100), "fabric.submit fabric.wait"),
        (_SM_107_FAMILY, "fabric.try_get.async.tensor fabric.try_put.async.tensor fabric.try_red.async.tensor"),
    ],
    "control flow": [(_ALL, "bra brx.idx call ret exit")],
    "synchronisation": [
        (_ALL, "bar barrier bar.warp.sync membar atom red vote.sync activemask"),
        (_BEFORE_VOLTA, "vote"),
        (_since(70), "fence match.sync"),
        (_since(80), "redux.sync"),
        (_since(90), "barrier.cluster red.async griddepcontrol elect.sync tensormap.cp_fenceproxy"),
        (_since(100), "clusterlaunchcontrol.try_cancel clusterlaunchcontrol.query_cancel"),
    ],
    "mbarrier": [
        (_since(80), "mbarrier.init mbarrier.inval mbarrier.arrive mbarrier.arrive_drop cp.async.mbarrier.arrive"),
        (_since(80), "mbarrier.test_wait mbarrier.pending_count"),
        (_since(90), "mbarrier.expect_tx mbarrier.complete_tx mbarrier.try_wait mbarrier.check_layout"),
    ],
    "wmma": [(_since(70), "wmma.load wmma.store wmma.mma")],
    "mma": [(_since(70), "mma"), (_since(75), "ldmatrix movmatrix"), (_since(90), "stmatrix")],
    "sparse MMA": [(_since(80), "mma.sp"), ((90,), "wgmma.mma_async.sp")],
    "wgmma": [((90,), "wgmma.mma_async wgmma.fence wgmma.commit_group wgmma.wait_group")],
    "tcgen05": [
        (_TENSOR_MEMORY, "tcgen05.alloc tcgen05.dealloc tcgen05.relinquish_alloc_permit"),
        (_TENSOR_MEMORY, "tcgen05.ld tcgen05.st tcgen05.wait tcgen05.cp tcgen05.shift"),
        (_TENSOR_MEMORY, "tcgen05.mma tcgen05.mma.sp tcgen05.mma.ws tcgen05.mma.ws.sp tcgen05.fence tcgen05.commit"),
    ],
    _BLOCK_SCALED: [
        (_TENSOR_MEMORY, "tcgen05.mma.block_scale tcgen05.mma.sp.block_scale"),
        (_SM_120_FAMILY, "mma.block_scale mma.sp.block_scale mma.kind::f8f6f4 mma.sp.kind::f8f6f4"),
    ],
    "stack": [(_since(52), "stacksave stackrestore alloca")],
    "video": [
        (_ALL, "vadd vsub vabsdiff vmin vmax vshl vshr vmad vset"),
        (_ALL, "vadd2 vsub2 vavrg2 vabsdiff2 vmin2 vmax2 vset2 vadd4 vsub4 vavrg4 vabsdiff4 vmin4 vmax4 vset4"),
    ],
    "miscellaneous": [(_ALL, "brkpt pmevent trap"), (_since(70), "nanosleep"), (_since(90), "setmaxnreg")],
    "texture": [(_ALL, "tex tld4 txq istypep")],
    "surface": [(_ALL, "suld sust sured suq")],
}
_ROWS = [
    (Family(name, section, apart=section in _APART, aborts=name in ("trap", "brkpt")), archs)
    for section, rows in _SECTIONS.items()
    for archs, names in rows
    for name in names.split()
]


@cache
def instruction_set(arch: str) -> InstructionSet:
    """Of an architecture such as sm_90."""
    number = rank(arch).number
    families = tuple(family for family, archs in _ROWS if number in archs)
    return InstructionSet(DOCUMENT, families, ("tcgen05", _BLOCK_SCALED, "sparse MMA", "wgmma"))


@cache
def family_of(opcode: str) -> str | None:
    """The family that spells out most of `opcode`, as `mad.cc` does of `mad.lo.cc.u32`. None if there is none."""
    first, *modifiers = opcode.split(".")
    places = {word: at for at, modifier in enumerate(modifiers) for word in (modifier, modifier.partition("::")[0])}
    matches = []
    for family, _ in _ROWS:
        head, *rest = family.name.split(".")
        if head == first and all(word in places for word in rest):
            # Of two as long, the earlier words decide: mbarrier.arrive.expect_tx is an arrival.
            matches.append((-len(rest), [places[word] for word in rest], family.name))
    return min(matches)[-1] if matches else None
