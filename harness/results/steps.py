"""The steps of triage, and the words for how each one ends."""

from collections.abc import Mapping

from lanewise.model.errors import Kind
from lanewise.results.records import Case, Status

STEPS = FRESH_PROCESS, BUILT_ALONE, OPTIMISER_OFF = "fresh_process", "built_alone", "optimiser_off"
ASSEMBLER_OFF = "assembler_off"  # a fourth, in a chain that assembles PTX
FRONT_END, ASSEMBLER = "front end", "assembler"
NOT_TRIED = "not tried: "
# These say that a step could not be carried out, unless they are the very failure that it asks about.
_OBSTACLES = (Kind.COMPILE, Kind.LAUNCH, Kind.SUB_GROUP_SIZE, Kind.TIMEOUT, Kind.ERROR)


def stage_to_blame(steps: Mapping[str, str]) -> str | None:
    """The one whose optimiser must be off for the case to pass. A failure that needs its batch tells of neither."""
    if steps.get(BUILT_ALONE) != "fails":
        return None
    if steps.get(ASSEMBLER_OFF) == "passes":
        return ASSEMBLER
    return FRONT_END if (steps.get(ASSEMBLER_OFF), steps.get(OPTIMISER_OFF)) == ("fails", "passes") else None


def untried(why: str) -> dict[str, str]:
    """Every step, as not tried for this reason."""
    return dict.fromkeys(STEPS, NOT_TRIED + why)


def outcome(original: Kind | None, again: Case) -> str:
    """Of a step that ran a case `again`, which had failed in the `original` way."""
    if again.kind in _OBSTACLES and again.kind is not original:
        headline = (again.detail or "").partition("\n")[0]
        return f"{NOT_TRIED}it does not run that way ({again.kind}: {headline})"
    return "fails" if again.kind else "passes" if again.status is Status.PASS else f"{NOT_TRIED}{again.reason}"
