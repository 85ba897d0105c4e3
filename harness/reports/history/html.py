"""One web page that needs nothing else, not even a script."""

from collections.abc import Iterator
from functools import partial
from itertools import groupby
from pathlib import Path

import jinja2

from lanewise.gate.diff_cases import FAILING
from lanewise.gate.history.series import Place
from lanewise.gate.history.trends import Trend
from lanewise.reports.history import plots
from lanewise.reports.history.content import History, counted, number_in_words
from lanewise.reports.rows import Tone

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
    environment.filters |= {"plain": history.shown, "number": number_in_words, "counted": counted}
    by_trend = groupby(history.groups, lambda group: group.story.trend)
    return environment.get_template("history.html.j2").generate(
        history=history,
        columns={place.name: plots.columns(place.setups) for place in history.series.places},
        sections=[(trend, list(groups)) for trend, groups in by_trend],
        tones=_TONES,
        tone=next((_TONES[trend] for trend in history.totals), Tone.IDLE),
        plots=plots,
        failures=partial(_failures, history),
        compilers={place.name: list(history.compilers(place)) for place in history.series.places},
    )


def _failures(history: History, place: Place) -> dict[int, int]:
    """A run that was cut short would look like an improvement."""
    whole = [run for run in place.counts if not history.series.entries[run].problem]
    return {run: sum(place.counts[run][status] for status in FAILING) for run in whole}
