"""A message that quotes a failed assert, whose exception is gone."""

from pathlib import Path

import pytest

from lanewise.plugin.tracebacks import describe_error


class Token:
    valid = False

    def __repr__(self):
        return "SECRET token"


def compares(token="SECRET"):
    assert token == "other"


def explains(token="SECRET"):
    assert not token, "bad token"


def looks_up():
    assert Token().valid


def compares_objects():
    assert Token() == 1


@pytest.mark.parametrize("check", [compares, explains, looks_up, compares_objects])
@pytest.mark.parametrize("quote", [str, repr])
@pytest.mark.parametrize("raised", [RuntimeError, AssertionError, pytest.fail.Exception])
def test_its_operands_are_dropped(check, quote, raised):
    with pytest.raises(AssertionError, match="SECRET") as caught:
        check()
    detail = describe_error(Path(), raised(f"saved: {quote(caught.value)}"))
    assert ("saved:" in detail, "SECRET" in detail) == (True, False), detail


@pytest.mark.parametrize("message", ["assert failed in the kernel", "device-side assert i < n\n  at line 3"])
def test_the_users_own_words_stay(message):
    assert describe_error(Path(), RuntimeError(message)) == f"RuntimeError: {message}"
