"""One web page that needs nothing else, not even a script."""

from collections.abc import Iterator
from itertools import groupby
from pathlib import Path

import jinja2

from lanewise.gate.history.costs import CaseCost
from lanewise.gate.history.series import Place
from lanewise.gate.history.trends import Trend
from lanewise.reports.history import plots
from lanewise.reports.history.content import History, counted
from lanewise.reports.rows import Tone
from lanewise.results.records import Status

_TONES = {
    **dict.fromkeys((Trend.REGRESSED, Trend.NEVER_PASSED, Trend.CHANGED_FAILURE, Trend.LOST_COVERAGE), Tone.BAD),
    **dict.fromkeys((Trend.FLAKY, Trend.INTERMITTENT), Tone.TOLERATED),
    **dict.fromkeys((Trend.FIXED, Trend.RESTORED_COVERAGE, Trend.GAINED_COVERAGE), Tone.BETTER),
}


def render(history: History) -> Iterator[str]:
    """The HTML document, piece by piece."""
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).parent.with_name("templates")),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {"plain": history.shown, "number": _number, "counted": counted}
    by_trend = groupby(history.groups, lambda group: group.story.trend)
    return environment.get_template("history.html.j2").generate(
        history=history,
        runs=len(history.names),
        sections=[(trend, list(groups)) for trend, groups in by_trend],
        tones=_TONES,
        tone=next((_TONES[trend] for trend in history.totals), Tone.IDLE),
        plots=plots,
        failures=_failures,
        values_of=_values_of,
        compilers={place.name: list(history.compilers(place)) for place in history.series.places},
    )


def _number(value: float) -> str:
    return f"{value:,.0f}" if value >= 100 or value == int(value) else f"{value:.3g}"


def _failures(place: Place) -> dict[int, int]:
    failing = (Status.FAIL, Status.FLAKY, Status.KNOWN)
    return {run: sum(counts[status] for status in failing) for run, counts in place.counts.items()}


def _values_of(case: CaseCost) -> dict[int, int]:
    return dict(zip(case.runs.tolist(), case.values.tolist(), strict=True)) | {case.last_run: int(case.values[-1])}
