"""AMD's instruction sets, and the family of each opcode in a disassembly."""

import re
from functools import cache
from itertools import takewhile

from lanewise.isa.amd_opcodes import FAMILIES, GUIDES
from lanewise.isa.families import Family, InstructionSet

# The first that matches a family's name is its section.
_SECTIONS = {
    "sparse matrix": r"v_smfmac|v_swmmac",
    "block-scaled matrix": r"v_mfma_scale",
    "matrix": r"v_mfma|v_wmma|v_accvgpr",
    "image and graphics": r"image_|v_interp|v_cube|l?ds_(param|direct|bvh)|t?buffer_\w+_format",
    "scalar memory": r"s_(load|store|buffer|scratch|atomic|dcache|atc|gl1|prefetch|mem)",
    "scalar": r"s_",
    "vector": r"v_",
    "shared memory": r"ds_",
    "buffer memory": r"buffer_",
    "flat, global and scratch memory": r"flat_|global_|scratch_",
}
# A word of a mnemonic that gives a type, a width, an encoding, or that an atomic returns its value.
_FORM = re.compile(r"(?:[biuf]|bf|fp|iu|xf)\d+|(?:dword|[su]?byte|[su]?short)(?:x?\d+)?|d16|rtn|x2|e32|e64|dpp|sdwa")
# Families whose further words name a condition, a counter, a way to sample, or the operation of one half.
_WHOLE = re.compile(
    r"(v_cmpx?|s_cmpk?|s_cbranch|s_wait|v_dual|v_interp|image_(?:sample|gather4|atomic|load|store|get))(?:_|$)"
)
_FORMATTED = re.compile(r"(t?buffer_(?:load|store))_\w*format")
_ABORTING = ("s_trap", "s_sethalt", "s_sendmsghalt")
# LLVM's names for what the CDNA guides call otherwise.
_CDNA_NAMES = {f"v_fma_mix{half}": f"v_mad_mix{half}" for half in ("", "lo", "hi")}


@cache
def instruction_set(arch: str) -> InstructionSet | None:
    """Of an architecture such as gfx942. None if its guide has no table here."""
    if not (guide := GUIDES.get(arch)):
        return None
    names = sorted(name for guides, listed in FAMILIES.items() if guide in guides for name in listed.split())
    sections = {name: next(title for title, start in _SECTIONS.items() if re.match(start, name)) for name in names}
    families = tuple(
        Family(name, title, apart=title == "image and graphics", aborts=name in _ABORTING)
        for title in _SECTIONS
        for name in names
        if sections[name] == title
    )
    return InstructionSet(f"AMD's {guide} ISA guide", families, ("sparse matrix", "block-scaled matrix", "matrix"))


@cache
def family_of(opcode: str, arch: str) -> str:
    """The mnemonic up to its first type or width: `v_add` for `v_add_f32_e64`, `ds_read` for `ds_read_b128`."""
    mnemonic = opcode.partition(" ")[0]
    if formatted := _FORMATTED.match(mnemonic):
        return f"{formatted[1]}_format"
    if whole := _WHOLE.match(mnemonic):
        return whole[1]
    words = mnemonic.split("_")
    name = "_".join([*words[:2], *takewhile(lambda word: not _FORM.fullmatch(word), words[2:])])
    return _CDNA_NAMES.get(name, name) if arch.startswith("gfx9") else name
