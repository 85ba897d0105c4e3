"""Takes the home folders out of a run's results, on their way into a report."""

import json
import re
from dataclasses import fields, replace
from typing import Any

from lanewise.reports.rows import Row
from lanewise.results.reader import Run
from lanewise.results.records import Case
from lanewise.support.homes import Homes, own_homes

_FIELDS = [field.name for field in fields(Case)]
# What tools keep at the top of a home folder.
_HOME_BEFORE = re.compile(r'"(/[^"]+?)/(?:\.(?:cache|local|conda|pyenv|virtualenvs)|(?:ana|mini)conda3|miniforge3)/')


def homes_of(*runs: Run) -> Homes:
    """The reader's and the runs'. Where a run did not record its own, its paths may show it."""
    homes, certain = own_homes(), True
    for run in runs:
        if isinstance(recorded := run.header.get("homes"), list):
            homes += map(str, recorded)
        else:
            homes += _HOME_BEFORE.findall(json.dumps(run.header, ensure_ascii=False))
            certain = False
    return Homes(homes, certain=certain)


def private_row(row: Row, homes: Homes) -> Row:
    """The same row, with no home in any of its texts."""
    name, place, outcome, new, old, note = row
    texts = f"{name} {note} {new and new.reason} {old and old.reason}"
    if _is_uneventful(new) and _is_uneventful(old) and not homes.may_be_in(texts):
        return row  # as nearly all are, of perhaps 500,000
    new, old = new and _private_case(new, homes), old and _private_case(old, homes)
    return Row(homes.hide(name), place, outcome, new, old, note and homes.hide(note))


def _is_uneventful(case: Case | None) -> bool:
    """Whether its only texts are its id and the reason of a skip."""
    return not (case and (case.kind or case.detail or case.retried or case.machine_code))


def _private_case(case: Case, homes: Homes) -> Case:
    changes: dict[str, Any] = {}
    for field in _FIELDS:
        if value := getattr(case, field):
            hidden = homes.hide_in_command(value) if field == "rerun" else homes.hide_within(value)
            if hidden != value:
                changes[field] = hidden
    if "id" in changes and case.replay:  # its name may spell the id, but the hash at its end is enough to find it
        changes["replay"] = re.sub(r"[^/]*(?=-\w+$)", "*", case.replay, count=1)
    return replace(case, **changes) if changes else case
