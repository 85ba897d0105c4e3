"""Reads a new module for what the results record of each kernel. It runs in the compiler's process."""

from lanewise.build.costs import costs_in
from lanewise.build.covers import Disassemble, covers_in
from lanewise.model.artifact import KernelFacts
from lanewise.model.stages import Product, Unit
from lanewise.model.triton import TRITON, LaunchNote


def measure(product: Product, unit: Unit, disassemble: Disassemble | None = None) -> dict[str, KernelFacts]:
    """By symbol."""
    costs = costs_in(product.binary, product.report)
    if unit.dialect == TRITON and (note := LaunchNote.of(product.binary)).symbol in costs:
        costs[note.symbol]["shared_bytes"] = note.shared_bytes  # dynamic, but the compiler has chosen it
    facts = {symbol: KernelFacts(cost=cost) for symbol, cost in costs.items()}
    for symbol, families in covers_in(product, unit, disassemble).items():
        facts.setdefault(symbol, {})["covers"] = families
    return facts
