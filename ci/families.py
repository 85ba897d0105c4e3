"""Write or check the list of the instruction families that the built-in suites have cases for.

    python ci/families.py write [--sample] [--compiler NAME] [--toolchain DIR] ARCH|RUN...
    python ci/families.py check [--compiler NAME] [--toolchain DIR] ARCH|RUN...

`write` lists anew each architecture that is named, or that a run has, and the others of the same document. It takes
what it can from the runs, and builds the other cases of the full tier. A case that several architectures can run is
read once for them all. With --sample it builds only enough cases to have every value of every parameter of a test.

`check` exits 1 if a built-in case of a run has a family that is not listed. For an architecture, it builds the cases
that the list names as its evidence, and exits 1 unless they have exactly the listed families.
"""

import argparse
import json
import sys
import textwrap
import tomllib
from collections.abc import Collection, Iterable, Iterator
from contextlib import closing
from dataclasses import replace
from importlib import import_module
from pathlib import Path

from lanewise import suites
from lanewise.build.builder import usable_cores
from lanewise.build.choice import choose
from lanewise.build.options import DeviceOptions
from lanewise.cases import Parameters
from lanewise.execute.offline import OfflineTarget
from lanewise.isa.targets import arch_of, instruction_set
from lanewise.model.errors import Failure, Unavailable, UsageError
from lanewise.model.triton import TRITON
from lanewise.results.built_in_families import FILE
from lanewise.results.reader import read_run
from lanewise.support.registry import backend_names, load_backend, static_target

Cases = dict[str, Parameters]  # by id
Covers = dict[str, frozenset[str]]  # by id
SUITES = Path(suites.__file__).parent
HEADING = (
    "# Written by ci/families.py. The families that the full tier has, and for each document some cases that have them."
)


def documents() -> dict[str, str]:
    """By each architecture that can be built for and has a table. sm_90a is sm_90."""
    archs = {target.arch: None for name in backend_names() for target in load_backend(name).targets().values()}
    return {arch: isa.document for arch in archs if (isa := instruction_set(arch))}


def built_in_cases() -> Cases:
    cases = {}
    for file in sorted(file.relative_to(SUITES) for file in SUITES.glob("*/test_*.py")):
        for name, test in vars(import_module(".".join([suites.__name__, *file.with_suffix("").parts]))).items():
            if name.startswith("test") and (table := getattr(test, "lanewise_cases", None)):
                cases |= {f"{file.as_posix()}::{name}[{row.id}]": row.parameters for row in table.rows("full")}
    return cases


def recorded(run: Path) -> dict[str, Covers]:
    """By architecture, the built-in cases of a run."""
    found: dict[str, Covers] = {}
    for case in read_run(run).cases:
        if case.covers and (SUITES / case.id.partition("::")[0]).is_file():
            found.setdefault(arch_of(case.target), {})[case.id] = frozenset(case.covers)
    if not found:
        raise UsageError(f"no built-in case of {run} records its instructions")
    return found


def admitted(cases: Cases, arch: str) -> Cases:
    """Those that a chip of `arch` can run, given a compiler that lacks nothing."""
    device = replace(static_target(arch)[1], guest_dialects=(TRITON,))
    return {id: case for id, case in cases.items() if not case.kernel._unmet_by(device)}


def sample(cases: Cases, known: Collection[str]) -> Iterator[str]:
    """Those that bring a value of a parameter which no `known` or earlier case of their test has."""
    seen: set[tuple[str, str, str]] = set()
    for id in sorted(cases, key=lambda id: id not in known):
        test = id.partition("[")[0]
        values = {(test, axis, str(value)) for axis, value in vars(cases[id]).items() if axis != "kernel"}
        if not (values and values <= seen):
            seen |= values
            yield id


def built(cases: Cases, arch: str, setup: DeviceOptions) -> Covers:
    """Only these kernels are compiled, where `lanewise build` would compile their whole batches."""
    covers, by_file = {}, {}
    with closing(OfflineTarget(arch, *static_target(arch), setup)) as target:
        able = {id: case.kernel for id, case in cases.items() if not case.kernel._unmet_by(target.capabilities)}
        if left := len(cases) - len(able):
            print(f"{arch}: {left} cases need what {target.capabilities.compiler} lacks", file=sys.stderr)
        for id, kernel in able.items():
            by_file.setdefault(id.partition("::")[0], {})[kernel.name] = kernel
        for kernels in by_file.values():
            target.builder.prepare(list(kernels.values()))
        for id, kernel in able.items():
            made = target.builder.build(kernel)
            if isinstance(made.module, Failure):
                print(f"{arch}: {id} does not compile", file=sys.stderr)
            covers[id] = frozenset(made.facts.get("covers", ()))
    return covers


def evidence(covers: Covers, cases: Cases, chosen: Iterable[str]) -> list[str]:
    """Few and cheap cases that, with those `chosen` already, have every family of `covers`."""
    cheapest = {}
    for id in sorted(covers, key=lambda id: -cases[id].kernel.cost):
        cheapest[covers[id]] = id
    wanted = set().union(*covers.values()).difference(*(covers.get(id, ()) for id in chosen))
    more = []
    while wanted:
        best = max(cheapest, key=lambda families: len(families & wanted) / cases[cheapest[families]].kernel.cost)
        more.append(cheapest[best])
        wanted -= best
    return more


def write(archs: list[str], runs: list[dict[str, Covers]], setup: DeviceOptions, *, sampled: bool) -> None:
    cases, document_of, stored = built_in_cases(), documents(), tomllib.loads(FILE.read_text())
    named = [*archs, *(arch for run in runs for arch in run if arch in document_of)]
    for document in dict.fromkeys(document_of[arch] for arch in named):
        alike = [arch for arch in dict.fromkeys([*named, *document_of]) if document_of[arch] == document]
        known = {id: each for run in runs for arch in alike for id, each in run.get(arch, {}).items()}
        earlier, chosen = stored["cases"].get(document, ()), []
        for arch in alike:
            own = admitted(cases, arch)
            wanted = {*sample(own, known), *earlier} if sampled else own
            if missing := {id: case for id, case in own.items() if id in wanted and id not in known}:
                try:
                    known |= built(missing, arch, setup)
                except Unavailable as problem:
                    if arch in archs:
                        raise
                    print(f"{arch}: {len(missing)} cases are left out: {problem.cause}", file=sys.stderr)
            covers = {id: known[id] & instruction_set(arch).names for id in own if id in known}
            stored["families"][arch] = " ".join(sorted(families := set().union(*covers.values())))
            chosen += evidence(covers, own, chosen)
            print(f"{arch}: {len(families)} families, from {len(covers)} of its {len(own)} cases", flush=True)
        stored["cases"][document] = sorted(chosen)
    lines = [HEADING, "", "[families]"]
    for arch in filter(stored["families"].__contains__, document_of):
        lines += [f'{arch} = """', *textwrap.wrap(stored["families"][arch].replace("\n", " "), 120), '"""']
    lines += ["", "[cases]"]
    for document, ids in sorted(stored["cases"].items()):
        lines += [f'"{document}" = [', *(f"    {json.dumps(id)}," for id in ids), "]"]
    FILE.write_text("\n".join([*lines, ""]))


def disagreements(archs: list[str], runs: list[dict[str, Covers]], setup: DeviceOptions) -> Iterator[str]:
    stored, document_of = tomllib.loads(FILE.read_text()), documents()
    listed = {arch: set(names.split()) for arch, names in stored["families"].items()}
    seen = [(arch, covers) for run in runs for arch, covers in run.items() if arch in document_of]
    cases = built_in_cases() if archs else {}
    for arch in archs:
        ids = stored["cases"].get(document_of[arch], ())
        yield from (f"{arch}: there is no longer a case {id}" for id in ids if id not in cases)
        covers = built(admitted({id: cases[id] for id in ids if id in cases}, arch), arch, setup)
        seen.append((arch, covers))
        for family in sorted(listed.get(arch, set()).difference(*covers.values())):
            yield f"{arch}: {family} is listed, but none of the cases that stand for it has it"
    for arch, covers in seen:
        holder = {family: id for id, families in covers.items() for family in families}
        for family in sorted(holder.keys() - listed.get(arch, set())):
            yield f"{arch}: {family} is not listed, but {holder[family]} has it"


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("action", choices=("write", "check"))
    parser.add_argument("sources", nargs="+", metavar="ARCH|RUN")
    parser.add_argument("--sample", action="store_true")
    parser.add_argument("--compiler")
    parser.add_argument("--toolchain")
    options, known = parser.parse_intermixed_args(), documents()
    try:
        archs = [source for source in options.sources if source in known]
        runs = [recorded(Path(source)) for source in options.sources if source not in known]
        setup = DeviceOptions(choose(options.compiler, options.toolchain, None, Path()), build_threads=usable_cores())
        if options.action == "write":
            write(archs, runs, setup, sampled=options.sample)
            return 0
        problems = list(disagreements(archs, runs, setup))
    except (UsageError, Unavailable) as error:
        parser.exit(2, f"{error}\n")
    print(*problems or [f"{FILE.name} agrees with {', '.join(options.sources)}"], sep="\n")
    return int(bool(problems))


if __name__ == "__main__":
    sys.exit(main())
