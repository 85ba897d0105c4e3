"""A shipped known issue speaks for a compiler as it was released. Options and variables could hide another bug in it.

So under those a known case runs again on its device's baseline, which has none, and must fail in the very same way.
"""

from collections.abc import Callable
from dataclasses import replace

from lanewise.build.packs import with_baseline
from lanewise.plugin.attempt import Attempt
from lanewise.results.records import Case, Status
from lanewise.results.waivers import may_be_known, varying_issue

_TRIES = 10


def confirm(attempt: Attempt, on_baseline: Callable[[], Attempt]) -> None:
    """Take the known issue away from `attempt`, unless its wrong values are that bug's."""
    case, settings = attempt.result, attempt.compiler_settings
    if not settings or (case.waiver or {}).get("origin") != "shipped":
        return
    if attempt.compiler and (issue := varying_issue(case, attempt.compiler)):
        # It has no wrong values of its own, and may not show each time.
        shows = any(issue.covers(on_baseline().result, attempt.compiler) for _ in range(_TRIES))
        doubt = None if shows else f"it did not show in {_TRIES} runs"
    else:
        doubt = _doubt(case, on_baseline().result)
    if doubt:
        assert case.waiver
        note = f"this is not the known issue '{case.waiver.get('reason')}': without {' '.join(settings)}, {doubt}"
        attempt.amend(replace(case, status=Status.FAIL, waiver=None, stage=None, detail=f"{case.detail}\n{note}"), note)


def pack_baseline(attempt: Attempt, on_baseline: Callable[[], Attempt]) -> None:
    """In a build. A run from the pack has no compiler with which to `confirm` a known issue."""
    if attempt.compiler_settings and attempt.compiler and may_be_known(attempt.result, attempt.compiler):
        report = vars(attempt.reports[-1])
        if parcel := vars(on_baseline().reports[-1]).get("lanewise_parcel"):
            report["lanewise_parcel"] = with_baseline(report["lanewise_parcel"], parcel)


def _doubt(case: Case, baseline: Case) -> str | None:
    if baseline.kind is None:
        return "the case does not fail"
    if baseline.kind is not case.kind or not baseline.wrong_sha256:
        return None if _headline(baseline) == _headline(case) else f"it ends in {_headline(baseline)}"
    return None if baseline.wrong_sha256 == case.wrong_sha256 else "its wrong values are different"


def _headline(case: Case) -> str:
    return f"{case.kind}: {case.detail}".partition("\n")[0]
