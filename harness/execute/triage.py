"""Builds a failing kernel again with one thing changed, to learn which stage is to blame."""

from collections.abc import Callable

from lanewise.build.chain import Chain
from lanewise.results.steps import ASSEMBLER_OFF, BUILT_ALONE, NOT_TRIED, OPTIMISER_OFF

# Runs the case with its kernel in a module of its own, and these options last. It says "passes", "fails" or why not.
Rebuild = Callable[[str, tuple[str, ...]], str]


def options_by_step(chain: Chain) -> dict[str, tuple[str, ...]]:
    """The steps that build anew, as far as this chain has them."""
    levels = {OPTIMISER_OFF: chain.optimiser_off, ASSEMBLER_OFF: chain.assembler_off}
    return {BUILT_ALONE: ()} | {step: options for step, options in levels.items() if options}


def rebuilt_steps(chain: Chain, rebuild: Rebuild, *, alone: bool) -> dict[str, str]:
    """The outcome of each. A kernel that has failed `alone` already is not tried so again."""
    steps = {BUILT_ALONE: "fails", OPTIMISER_OFF: f"{NOT_TRIED}this back end has no such option"}
    for step, options in options_by_step(chain).items():
        if step == ASSEMBLER_OFF and steps[OPTIMISER_OFF] == "fails":
            steps[step] = f"{NOT_TRIED}it fails with every optimiser off"
        elif step == ASSEMBLER_OFF and options == chain.optimiser_off:  # it is the only stage
            steps[step] = steps[OPTIMISER_OFF]
        elif options or not alone:
            steps[step] = rebuild(step, options)
    return steps
