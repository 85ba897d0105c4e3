"""The machine instruction that each atom must become, as nvdisasm spells it."""

from lanewise.kernels.atoms.record import Atom
from lanewise.kernels.types import B1, BF16, F16, F32, F64, TF32
from lanewise.model.architectures import rank
from lanewise.model.capabilities import Capabilities
from lanewise.model.kernel import Opcode


def expected_opcode(atom: Atom, device: Capabilities) -> Opcode | None:
    """The pattern to look for in the machine code on `device`, or None if there is nothing to check."""
    if atom.vendor != "nvidia":
        return Opcode(atom.opcode) if atom.opcode and atom.is_native_on(device) else None
    sm = rank(device.arch).number
    if expansion := _expansion(atom, sm):
        return Opcode(expansion, expanded=True)
    unit = ("GMMA" if atom.sub_groups > 1 else "MMA") + r"\.SP" * bool(atom.sparsity)
    shape = f"{atom.m}x?{atom.n}x?{atom.k}" if atom.family != "wmma" else r"[\dx]+"  # a wmma takes several
    a, b, d = (type.name.upper() for type in (atom.a, atom.b, atom.d))
    if atom.a is F64:
        parts = ["DMMA", shape, atom.rounding.upper() * (atom.rounding != "rn")]
    elif atom.a is B1:
        parts = [f"B{unit}", shape, atom.product.upper(), "POPC"]
    elif atom.a.is_integer:
        parts = [f"I{unit}", shape, a, b, "SAT" * atom.saturates]
    elif atom.a.bits == 8:
        parts = [f"Q{unit}", shape, d, a, b]
    elif sm < 75 or atom.blocks > 1:  # Volta's takes several steps, and names the types of both D and C
        parts = ["HMMA", "884", "F(16|32)", "F(16|32)", r"STEP\d"]
    else:
        parts = [f"H{unit}", shape, "F32" if atom.c is F32 else d, a * (atom.a in (BF16, TF32))]
    return Opcode(r"\.".join(filter(None, parts)))


def _expansion(atom: Atom, sm: int) -> str | None:
    """What stands in for an instruction that this architecture's hardware lacks."""
    if atom.sub_groups > 1:
        return None
    if atom.a is F16 and atom.blocks > 1 and sm >= 80:
        return r"FFMA2?"
    if atom.a.bits == 8 and not atom.a.is_integer and 90 <= sm < 120:
        return r"HMMA\..*"
    if atom.a.bits == 4 and sm >= 90:
        return "IMMA" + r"\.SP" * bool(atom.sparsity) + r"\.\d+\.[SU]8\.[SU]8.*"
    if atom.a is B1 and sm >= 100:
        return r"IMMA\..*"
    if atom.product == "xor" and sm >= 90:
        return r"BMMA\.\d+\.AND\.POPC"
    if sm >= 100 and atom.family == "mma" and atom.a.is_integer and atom.m == 8:
        return r"IMMA\.16\d+\..*"
    if sm >= 100 and atom.a is F64 and atom.m == 16:
        return r"DMMA\.8x?8x?4" + rf"\.{atom.rounding.upper()}" * (atom.rounding != "rn")
    return None
