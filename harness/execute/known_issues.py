"""A shipped known issue speaks for a compiler as it was released. Options and variables could hide another bug in it.

So under those a known case runs again on its device's baseline, which has none, and must fail in the very same way.
"""

from lanewise.build.packs import with_baseline
from lanewise.execute.run import Attempt, Rerun
from lanewise.model.errors import Unavailable
from lanewise.results.records import Case, Status
from lanewise.results.waivers import may_be_known, varying_issue

_TRIES = 10


def confirm_known_issue(attempt: Attempt, rerun: Rerun) -> None:
    """Take the known issue away from `attempt`, unless its wrong values are that bug's."""
    case, compiler, target = attempt.result, attempt.compiler, attempt.target
    if not ((case.waiver or attempt.parcel) and attempt.case.built_in and compiler):
        return
    if isinstance(target, Unavailable) or not (settings := target.compiler_settings):
        return
    # A run from the pack will have no compiler with which to do this.
    if attempt.parcel and may_be_known(case, compiler) and (baseline := rerun(on_baseline=True).parcel):
        attempt.parcel = with_baseline(attempt.parcel, baseline)
    if not (case.waiver and case.waived_by("shipped")):
        return
    if issue := varying_issue(case, compiler):  # which has no wrong values of its own, and may not show each time
        shows = any(issue.covers(rerun(on_baseline=True).result, compiler) for _ in range(_TRIES))
        doubt = None if shows else f"it did not show in {_TRIES} runs"
    else:
        doubt = _doubt(case, rerun(on_baseline=True).result)
    if doubt:
        note = f"this is not the known issue '{case.waiver.get('reason')}': without {' '.join(settings)}, {doubt}"
        attempt.amend(note, status=Status.FAIL, waiver=None, stage=None, detail=f"{case.detail}\n{note}")


def _doubt(case: Case, baseline: Case) -> str | None:
    if baseline.kind is None:
        return "the case does not fail"
    if baseline.kind is not case.kind or not baseline.wrong_sha256:
        return None if _headline(baseline) == _headline(case) else f"it ends in {_headline(baseline)}"
    return None if baseline.wrong_sha256 == case.wrong_sha256 else "its wrong values are different"


def _headline(case: Case) -> str:
    return f"{case.kind}: {case.detail}".partition("\n")[0]
