"""For scripts. docs/results.md describes the keys."""

import json
from collections.abc import Iterable, Iterator
from typing import Any

import msgspec

from lanewise.gate.history.trends import Group
from lanewise.reports.history.content import History

_FORMAT = 1


def render(history: History) -> Iterator[str]:
    """One object, with a line for each run, case and cost, so that it is never in memory as a whole."""
    head = {"format": _FORMAT, "totals": history.totals, "always_failing": history.always_failing}
    yield json.dumps(head | {"warnings": history.warnings}).removesuffix("}")
    yield from _list("runs", _runs(history))
    yield from _list("cases", (case for group in history.groups for case in _cases(history, group)))
    yield from _list("costs", _costs(history))
    yield "}\n"


def _list(key: str, values: Iterable[object]) -> Iterator[str]:
    yield f',\n"{key}": ['
    yield from (f"{',' * bool(number)}\n{json.dumps(value)}" for number, value in enumerate(values))
    yield "]"


def _runs(history: History) -> Iterator[dict[str, Any]]:
    for number, entry in enumerate(history.series.entries):
        places: dict[str, dict[str, Any]] = {
            place.name: {"compiler": history.hide(place.setups[number].built_with), "counts": place.counts[number]}
            for place in history.series.places
            if number in place.setups
        }
        for cost in history.costs:
            if number in cost.totals:
                places[cost.place.name].setdefault("cost", {})[cost.name] = cost.totals[number]
        yield {
            "name": history.names[number],
            "path": history.hide(str(entry.run.path)),
            "started": entry.started,
            "problem": entry.problem and history.hide(entry.problem),
            "targets": places,
            "compile": msgspec.to_builtins(entry.run.compile_time),
        }


def _cases(history: History, group: Group) -> Iterator[dict[str, Any]]:
    story, names = group.story, history.names

    def run(number: int | None) -> dict[str, str] | None:
        return None if number is None else {"run": names[number], "compiler": history.hide(group.built_with(number))}

    shared = {
        "target": group.place.name,
        "trend": story.trend,
        "now": story.states[-1].label,
        "first_bad": run(story.first_bad),
        "last_good": run(story.last_good),
        "between": story.turn and [names[number] for number in story.turn],
        "changed": list(map(history.hide, story.changed)),
        "note": story.note or None,
        "results": [
            {"from": names[one], "to": names[other], "result": state.label} for one, other, state in story.spans()
        ],
    }
    for case_id in group.ids:
        own = {"message": group.place.tracks[case_id].message, "reason": group.reason(case_id)}
        hidden = {key: history.hide(text) or None for key, text in own.items()}
        yield {"id": history.hide(case_id), **shared, **hidden, "rerun": history.rerun(group, case_id) or None}


def _costs(history: History) -> Iterator[dict[str, Any]]:
    for cost in history.costs:
        for case in cost.changed:
            yield {
                "id": history.hide(case.id),
                "target": cost.place.name,
                "cost": cost.name,
                "first": int(case.values[0]),
                "last": int(case.values[-1]),
                "least": int(case.values.min()),
                "most": int(case.values.max()),
                "largest_step": history.names[case.largest_step],
            }
