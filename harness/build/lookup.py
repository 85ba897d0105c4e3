"""Builds a user's source so that the module holds the kernel that the test names, or says why it cannot."""

from collections.abc import Callable, Iterable
from dataclasses import replace

from lanewise.build.batches import join
from lanewise.build.compilers import CompilerHung
from lanewise.build.modules import Module
from lanewise.model import names
from lanewise.model.errors import Failure, Kind
from lanewise.model.kernel import Source
from lanewise.model.stages import Unit
from lanewise.support import symbols
from lanewise.support.entries import no_such_kernel

Outcome = Module | Failure


def build_named(
    source: Source, build: Callable[[Unit], Outcome], headers: Callable[[], Iterable[str]], *, mangles: bool
) -> tuple[Source, Outcome]:
    """The source as it was built at last, and what came of it. `mangles` is as for `names.may_be_symbol`.

    A source that compiles by itself, and not once the name is mentioned, has no such kernel. That is the test's fault.
    """
    written, name = join([source]), source.entry
    if source.dialect not in names.CPP_DIALECTS:
        if isinstance(module := build(written), Module) and module.lacks(source):
            return source, no_such_kernel(name, symbols.readable(module.kernels or ()), "the module")
        return source, module
    if names.may_be_symbol(name, source.body, mangles=mangles) and not _lacks(source, module := build(written)):
        return source, module
    aliased = replace(source, aliased=True)
    named = build(join([aliased]))
    refused = isinstance(named, Failure) and named.kind is Kind.COMPILE and not isinstance(named, CompilerHung)
    if not (refused or _lacks(source, named)):
        return aliased, named
    unnamed = replace(written, entries=())
    if isinstance(alone := build(unnamed), Failure) or name in (alone.kernels or ()):
        return source, alone
    log = ""
    if refused:
        if not isinstance(mentioned := build(replace(unnamed, text=source.body + names.mention(name))), Failure):
            return aliased, named  # the name is right, and its instance does not compile
        if mentioned.kind is not Kind.COMPILE or isinstance(mentioned, CompilerHung):
            return aliased, mentioned
        log = mentioned.detail
    compiled = alone.kernels
    declared = symbols.declared_in("\n".join([source.body, *headers()]), only_templates=compiled is not None)
    return source, no_such_kernel(name, [*symbols.readable(compiled or ()), *declared], log=log)


def _lacks(source: Source, outcome: Outcome) -> bool:
    return isinstance(outcome, Module) and outcome.lacks(source)
