"""What `run`, `build` and `selftest` share: all are pytest sessions over suites and paths."""

import argparse
import json
import os
import time
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from lanewise.model.errors import State, UsageError, WrongCompiler
from lanewise.model.options import CHAIN_OPTIONS, RUN_OPTIONS
from lanewise.support.suite_names import namesakes, split_targets, suites_folder

_DOCUMENTED = {
    "-k": ("EXPRESSION", "run only the cases whose names match the expression, as in pytest"),
    "-n": (
        "WORKERS",
        "the number of worker processes, or 0 for none "
        "(default: several when whole built-in suites run on a GPU or on sim, and otherwise 0)",
    ),
    "--tx": ("SPEC", "start workers on another machine, as in --tx '4*ssh=HOST'. Repeat this to use several machines"),
}
# The headings of --help. Any other option is listed before them.
_GROUPS = {
    "choosing the compiler": (*CHAIN_OPTIONS, "compiler-option", "prebuilt", "as"),
    "finding faults": ("timeout", "repeat", "triage", "sanitize", "no-batch"),
    "running in parallel": ("-n", "--tx", "each-device", "workers-per-gpu", "shard"),
}
# Others of pytest's that take a value, which would otherwise be read as a suite.
_ALSO_VALUED = """
    -m -p -o -c -r -W --maxfail --junitxml --junit-xml --deselect --ignore --durations --tb --dist --px --rootdir
    --rsyncdir --max-worker-restart --color --capture --basetemp --log-level --import-mode
"""


class _PassOn(argparse.Action):
    def __call__(
        self, _: argparse.ArgumentParser, options: argparse.Namespace, value: Any, flag: str | None = None
    ) -> None:
        options.pytest_arguments = [*options.pytest_arguments, flag, value]


def add_arguments(parser: argparse.ArgumentParser, run_options: Iterable[str]) -> None:
    parser.add_argument(
        "targets",
        nargs="*",
        metavar="SUITE|PATH",
        help="a built-in suite, the id of a case, or the path of your own tests (default: every built-in suite). "
        "If a name is both a suite and a path, write builtin:NAME or ./NAME",
    )
    groups: dict[str, argparse._ArgumentGroup] = {}
    for heading, names in _GROUPS.items():
        groups |= dict.fromkeys(names, parser.add_argument_group(heading))
    for name in run_options:
        groups.get(name, parser).add_argument(f"--{name}", **RUN_OPTIONS[name])
    for flag in [*_DOCUMENTED, *_ALSO_VALUED.split()]:
        metavar, text = _DOCUMENTED.get(flag, (None, argparse.SUPPRESS))
        group = groups.get(flag, parser)
        group.add_argument(flag, action=_PassOn, dest="pytest_arguments", default=[], metavar=metavar, help=text)
    parser.usage = "%(prog)s [options] [SUITE|PATH ...]"
    parser.epilog = "Other options, such as -x and -v, are passed to pytest."


def run_pytest(options: argparse.Namespace, *, build_for: str | None = None) -> int:
    """Carry out `lanewise run`, or `lanewise build` for that target."""
    import pytest

    from lanewise.commands.workers import default_workers

    flags = [word for word in options.rest if word.startswith("-") and word != "--"]
    try:
        suites, paths = split_targets([*options.targets, *(word for word in options.rest if not word.startswith("-"))])
    except UsageError as error:
        if flags:
            raise UsageError(
                f"{error}\nif that is an option's value, join them with =, as in {flags[-1]}=VALUE"
            ) from None
        raise
    is_remote = any(word.partition("=")[0] == "--tx" for word in options.pytest_arguments)
    if not is_remote:  # another machine may have other compilers
        _require_known_compiler(options)
    install_toolchain(options)
    options.out = options.out or new_results_folder()
    workers = 0 if paths or build_for else default_workers(options, suites, [*options.pytest_arguments, *flags])
    arguments = plugin_arguments(options, suites=suites, paths=paths, build_for=build_for, chose_workers=workers > 0)
    arguments += ["-q", "-rN", "-o", "console_output_style=classic", *[f"-n{workers}"] * bool(workers)]
    if is_remote:
        arguments.append("--dist=load")  # without which xdist ignores --tx
    return pytest.main([*arguments, *options.pytest_arguments, *flags, *paths])


def _require_known_compiler(options: argparse.Namespace) -> None:
    """So that a misspelt name is reported before the suites are collected."""
    from lanewise.support.registry import all_compilers, require_importable

    if (name := (options.compiler or "").strip().lower()) and not getattr(options, "prebuilt", None):
        require_importable(name)
        if name not in (known := all_compilers()):
            fix = f"choose from {', '.join(sorted(known))}; or install the package that provides it"
            raise WrongCompiler(State.NOT_INSTALLED, f"there is no compiler {name!r}", fix)


def install_toolchain(options: argparse.Namespace) -> None:
    """Before pytest takes over the terminal, since it may take a long download."""
    from lanewise.build.choice import choose
    from lanewise.build.toolchains import release_name
    from lanewise.support.registry import compilers, device_names, load_backend, releases

    if getattr(options, "prebuilt", None):
        return
    if (name := release_name(options.toolchain, Path.cwd())) in releases():
        for device in device_names(getattr(options, "device", None) or []):
            backend = load_backend(device.partition(":")[0])
            translates = compilers()[name].translates if name in compilers() else ()
            if name != backend.compiler.name and not any(gives in backend.loads for _, gives in translates):
                raise UsageError(f"{name} is not a compiler of {device}; choose a toolchain for that device")
    choose(options.compiler, options.toolchain, options.assembler, Path.cwd())


def plugin_arguments(options: argparse.Namespace, **command: object) -> list[str]:
    """What pytest needs in order to carry out a `Command`, whose fields are `command`."""
    from lanewise.plugin.identity import SUITES_CONFIG

    command["namesakes"] = namesakes(Path())
    arguments = [f"--lw-command={json.dumps(command)}", *_as_pytest_options(options)]
    if not command["paths"]:
        # The suites answer to no configuration or plugin that happens to be around.
        os.environ["PYTEST_DISABLE_PLUGIN_AUTOLOAD"] = "1"
        os.environ["PYTHONSAFEPATH"] = "1"  # or xdist's workers would import a queue.py from the current folder
        arguments += ["-c", str(suites_folder() / SUITES_CONFIG), "-p", "lanewise.plugin", "-p", "xdist.plugin"]
    return arguments


def new_results_folder() -> Path:
    """The default for --out."""
    return Path(f"lanewise-results/{time.strftime('%Y%m%d-%H%M%S')}-{os.getpid()}")


def _as_pytest_options(options: argparse.Namespace) -> list[str]:
    words = []
    for name in RUN_OPTIONS:
        given = getattr(options, name.replace("-", "_"), None)
        for value in given if isinstance(given, list) else [given]:
            if value is not None and value is not False:
                words.append(f"--lw-{name}" if value is True else f"--lw-{name}={value}")
    return words
