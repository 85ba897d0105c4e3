"""Reads a new module for the instruction families of each kernel."""

from collections.abc import Callable

from lanewise.isa.ptx_text import families_by_entry
from lanewise.isa.targets import families_of, machine_instruction_set
from lanewise.model.errors import Failure
from lanewise.model.stages import Listing, Product, Unit
from lanewise.support.entries import is_code_of

Disassemble = Callable[[bytes], Listing | str]


def covers_in(product: Product, unit: Unit, disassemble: Disassemble | None) -> dict[str, list[str]]:
    """By symbol. A kernel whose instructions cannot be read is left out."""
    if product.ptx:
        found = families_by_entry(product.ptx)
    else:
        listing = _listing(product.binary, disassemble) if machine_instruction_set(unit.arch) else {}
        found = {symbol: families_of(opcodes, unit.arch) for symbol, opcodes in listing.items()}
    if unit.dialect in ("sycl", "spirv"):  # whose kernels Lanewise knows by their plain names
        code = {entry: [found[symbol] for symbol in found if is_code_of(entry, symbol)] for entry in unit.entries}
        found = {entry: frozenset().union(*functions) for entry, functions in code.items()}
    return {symbol: sorted(families) for symbol, families in found.items() if families}


def _listing(binary: bytes, disassemble: Disassemble | None) -> Listing:
    try:
        listing = disassemble(binary) if disassemble else ""
    except Failure:  # a case that needs the machine code asks again, and reports it
        return {}
    return {} if isinstance(listing, str) else listing
