"""What a result says of an exception that the test itself raised.

Results are sent to others, so this is made from the exception and never from pytest's report, which shows the test's
source and the values of its fixtures.
"""

import re
import traceback
from collections.abc import Iterator
from pathlib import Path
from types import FrameType

import pytest

from lanewise.support.homes import Homes, own_homes

_MOST_FRAMES = 20  # of each exception: the innermost
_MOST_EXCEPTIONS = 10
_RUNNERS = ("_pytest.", "pluggy.", "lanewise.plugin.", "lanewise.execute.run")
# These would differ between two runs of one case.
_ADDRESS = re.compile(r" at 0x[0-9a-fA-F]+")
_TEMPORARY = re.compile(r"pytest-of-[^/\s]+/pytest-\d+(/popen-gw\d+)?")
# pytest appends this to an assert's own message, whose later lines it indents.
_EXPLANATION = re.compile(r"^assert .*", re.MULTILINE | re.DOTALL)
# The same, quoted from an exception that is gone. Unlike prose or source, it starts with a repr or says where one came
# from. Its later lines are indented.
_QUOTED_EXPLANATION = re.compile(
    r"""
    (?:\b|(?<=\\n)) assert[ ]
    (?= (?:not[ ])? (?: b?\\?['"] | [(\[{<] | -?\d | (?:True|False|None)\b | [\w.]+\( )
      | .*(?:\n|\\n)[ ]+\+[ ]+where[ ] )
    .* (?:\n[ ].*)*
    """,
    re.VERBOSE,
)


def describe_error(root: Path, error: BaseException) -> str:
    """A result's `detail`, with the user's files named from pytest's `root`."""
    chain = _chain(error)
    # One exception's message may quote another's.
    explanations = [found for _, each in chain if (found := _explanation(each))]
    text = "\n".join(link + _describe(each, explanations, root) for link, each in chain[:_MOST_EXCEPTIONS])
    return _TEMPORARY.sub("pytest-tmp", _ADDRESS.sub("", Homes(own_homes()).hide(text))).strip()


def _chain(error: BaseException) -> list[tuple[str, BaseException]]:
    """`error` and those behind it, each after the words that say how it is related."""
    chain, seen = [("", error)], {id(error)}
    for _, each in chain:
        related = [
            ("caused by ", each.__cause__),
            ("while handling ", None if each.__suppress_context__ else each.__context__),
        ]
        if isinstance(each, BaseExceptionGroup):
            related += [("including ", member) for member in each.exceptions]
        for link, other in related:
            if other is not None and id(other) not in seen:
                seen.add(id(other))
                chain.append((link, other))
    return chain


def _describe(error: BaseException, explanations: list[str], root: Path) -> str:
    message, places = _message(error), list(_places(error, root))
    for explanation in sorted(explanations, key=len, reverse=True):
        message = message.replace(explanation, "").replace(repr(explanation)[1:-1], "")
    summary = _QUOTED_EXPLANATION.sub("", message).strip() or (f"raised at {places[-1]}" if places else "no message")
    omitted = [f"  ({len(places) - _MOST_FRAMES} outer frames)"] * (len(places) > _MOST_FRAMES)
    return "\n".join([f"{type(error).__name__}: {summary}", *omitted, *(f"  {at}" for at in places[-_MOST_FRAMES:])])


def _message(error: BaseException) -> str:
    if isinstance(error, pytest.FixtureLookupError):  # whose own text is the repr of a request
        return error.msg or f"fixture {error.argname!r} not found"
    try:
        return str(error)
    except Exception:
        return ""


def _explanation(error: BaseException) -> str | None:
    """The reprs of a failed assert's operands, and of the objects that they came from."""
    found = _EXPLANATION.search(_message(error)) if isinstance(error, AssertionError) else None
    return found[0] if found else None


def _places(error: BaseException, root: Path) -> Iterator[str]:
    for frame, line in traceback.walk_tb(error.__traceback__):
        if not (str(frame.f_globals.get("__name__")).startswith(_RUNNERS) or frame.f_locals.get("__tracebackhide__")):
            yield f"{_file(frame, root)}:{line} in {frame.f_code.co_name}"


def _file(frame: FrameType, root: Path) -> str:
    """Named alike on every machine: a library's file from its package, and the user's from pytest's root."""
    file = Path(frame.f_code.co_filename)
    if file.is_relative_to(root) and "site-packages" not in file.parts:
        return str(file.relative_to(root))
    return "/".join([*filter(None, str(frame.f_globals.get("__package__") or "").split(".")), file.name])
