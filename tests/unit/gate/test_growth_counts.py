"""Counts that `compared` does not include."""

from dataclasses import replace

import pytest

from lanewise.gate.growth import growth
from lanewise.model.errors import Kind
from lanewise.results.records import Case, Status


@pytest.mark.parametrize(("kind", "detail"), [(Kind.OVERRUN, ""), (Kind.MISMATCH, "Mismatched elements: 32 / 128")])
@pytest.mark.parametrize("wrong", [32, 128])
def test_they_do_not_hide_an_earlier_failure(kind, detail, wrong):
    old = Case("a", "host", "host/32", Status.FAIL, kind=kind, detail=detail, compared=32, wrong=wrong)
    assert "earlier point" in growth(old, replace(old, compared=0))
