"""Indirect branches and calls, threads that exit, and memory on the stack."""

from lanewise.kernels.instructions.base import PtxKernel

STEPS = 12
FACTORS = (3, 5, 7, 9, 11)  # target k of a branch or a call multiplies by its factor, and adds k
STACK_TURNS = 4
MOST_WORDS = 12  # of one allocation, so that they all fit in the default stack of 1 KiB even if none is freed


def dispatch(by: str, level: str) -> PtxKernel:
    """At each step a thread goes to the target that it is told, `by` brx.idx, brx.idx.uni or call."""
    return PtxKernel("dispatch", by=by, factors=FACTORS, steps=STEPS).at(level)


def exits(level: str) -> PtxKernel:
    """Each thread stores at each step, until the one at which it is told to exit."""
    return PtxKernel("exits", steps=STEPS).at(level)


def stack(alignment: int, level: str) -> PtxKernel:
    """One allocation outlives a loop, which makes and frees another in each turn."""
    return PtxKernel("stack", (52, 7.3), alignment=alignment, turns=STACK_TURNS).at(level)
