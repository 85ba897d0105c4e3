"""Which builds triage tries, and which stage their outcomes blame."""

import pytest

from lanewise.backends import CUDA, HIP
from lanewise.build.chain import Choice, chain_for
from lanewise.execute.triage import rebuilt_steps
from lanewise.results.steps import NOT_TRIED, stage_to_blame

UNTRIED = f"{NOT_TRIED}it does not run that way"
PTXAS_OFF = "-Xptxas=-O0"


@pytest.mark.parametrize(
    ("alone", "optimiser_off", "assembler_off", "stage"),
    [
        ("fails", "passes", "passes", "assembler"),
        ("fails", UNTRIED, "passes", "assembler"),
        ("fails", "passes", "fails", "front end"),
        ("fails", "passes", UNTRIED, None),
        ("fails", "passes", None, None),
        ("fails", "fails", UNTRIED, None),
        ("fails", UNTRIED, "fails", None),
        ("passes", "passes", "passes", None),
        (UNTRIED, "passes", "fails", None),
        (None, None, None, None),
    ],
)
def test_a_stage_is_blamed_only_on_evidence(alone, optimiser_off, assembler_off, stage):
    steps = {"built_alone": alone, "optimiser_off": optimiser_off, "assembler_off": assembler_off}
    assert stage_to_blame({step: outcome for step, outcome in steps.items() if outcome}) == stage


def triage(backend, choice, cured_by, alone=False):
    """The options of each build, and the outcomes, for a bug that one option hides."""
    builds = []

    def rebuild(step, options):
        builds.append(options)
        return "passes" if cured_by in options else "fails"

    return builds, rebuilt_steps(chain_for(backend, choice), rebuild, alone=alone)


@pytest.mark.parametrize(("compiler", "off"), [("nvrtc", "-G"), ("nvcc", "-G"), ("clang", "-O0")])
def test_each_cuda_chain_tells_its_stages_apart(compiler, off):
    for cure, stage in ((off, "front end"), (PTXAS_OFF, "assembler")):
        builds, steps = triage(CUDA, Choice(compiler), cure)
        assert (builds, stage_to_blame(steps)) == ([(), (off, PTXAS_OFF), (PTXAS_OFF,)], stage)


def test_a_failure_with_every_optimiser_off_needs_no_further_build():
    builds, steps = triage(CUDA, Choice(), None, alone=True)
    assert builds == [("-G", PTXAS_OFF)]
    assert (steps["built_alone"], steps["optimiser_off"], stage_to_blame(steps)) == ("fails", "fails", None)
    assert steps["assembler_off"].startswith(NOT_TRIED)


@pytest.mark.parametrize(("backend", "choice"), [(CUDA, Choice("clang", assembler="driver")), (HIP, Choice("clang"))])
def test_no_stage_is_blamed_where_ptxas_takes_no_options(backend, choice):
    builds, steps = triage(backend, choice, "-O0")
    assert (builds, steps) == ([(), ("-O0",)], {"built_alone": "fails", "optimiser_off": "passes"})
    assert stage_to_blame(steps) is None
