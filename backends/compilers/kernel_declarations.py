"""Which functions preprocessed CUDA or HIP source declares `__global__`."""

import re
from collections.abc import Sequence

from lanewise.model.names import base_name
from lanewise.support.entries import no_such_kernel
from lanewise.support.symbols import declared_in

_DECLARATION = re.compile(r"\b__global__\b([^;{]*)")
# What may stand around a function's name, and is neither that nor its parameters.
_SPECIFIER = re.compile(
    r"""
    \b_*(?:attribute|declspec|alignas|decltype|typeof|noexcept)_* \s* \((?:[^()]|\((?:[^()]|\([^()]*\))*\))*\)
    | (?s:\[\[.*?\]\]) | (?m:^\#.*)
    """,
    re.VERBOSE,
)
_GROUP = re.compile(r"\([^()]*\)")
_BEFORE_NAME = re.compile(r"[^(]*(?:\([(\s]*(?:\w*\s*::\s*)*)?")  # a parameter's name would have a type after the `(`
_PARAMETERS = r"[\s)]*(?:<[^()]*>[\s)]*)?\("
_USUAL_NAME = re.compile(rf"(\w+){_PARAMETERS}(?!\s*\w+\s*\)\s*\()")


def require_kernels(entries: Sequence[str], text: str) -> None:
    """Raises a Failure unless each of `entries` is one of them."""
    declarations = _DECLARATION.findall(_SPECIFIER.sub(" ", text))
    for entry in entries:
        name = base_name(entry)
        if any(name in declaration and _declares(declaration, name) for declaration in declarations):
            continue
        plain = {found[1] for declaration in declarations if (found := _USUAL_NAME.search(declaration))} - {entry}
        qualified = declared_in(text, only_templates=False)
        understood = {re.split("[<(]", name)[0].rpartition("::")[2] for name in qualified} == plain
        raise no_such_kernel(entry, qualified if understood else plain)


def _declares(declaration: str, entry: str) -> bool:
    # A function whose type has a name is declared with no parameters.
    for found in re.finditer(rf"\b{re.escape(entry)}(?={_PARAMETERS}|\s*\Z)", declaration):
        before, closed = declaration[: found.start()], 1
        while closed:
            before, closed = _GROUP.subn(" ", before)
        if _BEFORE_NAME.fullmatch(before):
            return True
    return False
