"""How many fresh processes the triage of known issues may cost."""

from unittest.mock import Mock

import pytest

from lanewise.backends import HOST
from lanewise.build.chain import Choice, chain_for
from lanewise.execute.triage import Triage
from lanewise.model.errors import Kind
from lanewise.results.records import Case, Status


@pytest.mark.parametrize(
    ("gpu", "waiver", "restarts"),
    [(True, {"origin": "shipped"}, 2), (False, {"origin": "shipped"}, 4), (True, None, 4)],
)
def test_only_known_issues_on_a_gpu_go_without(gpu, waiver, restarts):
    session = Mock(chain=chain_for(HOST, Choice()), capabilities=Mock(gpu=gpu), setup=Mock(pack=None))
    case = Case("id", "device", "target", Status.KNOWN if waiver else Status.FAIL, kind=Kind.MISMATCH, waiver=waiver)
    triage, outcomes = Triage(lambda case: None), []
    for _ in range(4):
        attempt = Mock(result=case, device=Mock(_session=session))
        assert triage.examine(attempt, Mock(return_value=attempt))
        outcomes.append(attempt.amend.call_args.kwargs["triage"]["fresh_process"])
    assert session.restart_driver.call_count == restarts
    assert outcomes == ["fails"] * restarts + ["not tried: it is a known issue"] * (4 - restarts)
