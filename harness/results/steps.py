"""The steps of triage, and the words for how each one ends."""

from lanewise.model.errors import Kind

STEPS = FRESH_PROCESS, BUILT_ALONE, OPTIMISER_OFF = "fresh_process", "built_alone", "optimiser_off"
NOT_TRIED = "not tried: "
# These say that a step could not be carried out, unless they are the very failure that it asks about.
_OBSTACLES = (Kind.COMPILE, Kind.LAUNCH, Kind.SUB_GROUP_SIZE, Kind.TIMEOUT, Kind.ERROR)


def outcome_of_failure(original: Kind | None, kind: Kind | None, detail: str) -> str:
    if kind is not original and kind in _OBSTACLES:
        headline = detail.partition("\n")[0]
        return f"{NOT_TRIED}it does not run that way ({kind}: {headline})"
    return "fails"
