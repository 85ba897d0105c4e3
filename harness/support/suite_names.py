"""How a command line tells the built-in suites from the user's own paths."""

import os
from collections.abc import Sequence
from functools import cache
from importlib.resources import files
from pathlib import Path

from lanewise.model.errors import UsageError, unknown

BUILT_IN = "builtin:"  # before a suite or a case's id, where the user has a path of that name


def suites_folder() -> Path:
    """Where the built-in suites are installed."""
    return Path(str(files("lanewise.suites")))


@cache
def suite_names() -> tuple[str, ...]:
    """Those of the built-in suites, sorted."""
    return tuple(sorted({file.parent.name for file in suites_folder().glob("*/test_*.py")}))


def split_targets(targets: Sequence[str]) -> tuple[list[str], list[str]]:
    """Those in the built-in suites, and the user's own paths. Raises UsageError for one that is both, or neither."""
    suites, paths = [], []
    for target in targets:
        path = target.partition("::")[0]
        if path.startswith(BUILT_IN):
            if not _is_built_in(path.removeprefix(BUILT_IN)):
                raise _unknown("suite", path.removeprefix(BUILT_IN))
            suites.append(target.removeprefix(BUILT_IN))
        elif path.startswith(("./", "/")) or path.endswith("/"):
            if not Path(path).exists():
                name = os.path.normpath(path)
                hint = f"; for the built-in suite, write {name}" * _is_built_in(name)
                raise UsageError(f"the path {path!r} does not exist{hint}")
            paths.append(target)
        elif is_namesake(path, Path()):
            raise UsageError(
                f"{path!r} is both a built-in suite and a path of yours; "
                f"write ./{target} for yours, or {BUILT_IN}{target} for the built-in suite"
            )
        elif _is_built_in(path):
            suites.append(target)
        elif Path(path).exists():
            paths.append(target)
        else:
            raise _unknown("suite or path", path)
    return suites if targets else list(suite_names()), paths


def is_namesake(path: str, here: Path) -> bool:
    """Whether `path` names built-in tests, and also a folder or Python file of the user's in `here`."""
    own = here / path
    could_hold_tests = own.is_dir() or (own.suffix == ".py" and own.is_file())
    return could_hold_tests and _is_built_in(path) and not own.samefile(suites_folder() / path)


def namesakes(here: Path) -> list[str]:
    """The built-in suites whose name is also that of a folder in `here`."""
    return [name for name in suite_names() if is_namesake(name, here)]


def as_path(relative: str) -> str:
    """Spelt so that `split_targets` can only take it for a path."""
    misleading = relative.partition("/")[0] in suite_names() or relative.startswith((BUILT_IN, "-"))
    return f"./{relative}" if misleading else relative


def _is_built_in(path: str) -> bool:
    return path.partition("/")[0] in suite_names() and (suites_folder() / path).exists()


def _unknown(what: str, path: str) -> UsageError:
    root = suites_folder()
    test_files = (file.relative_to(root).as_posix() for file in root.glob("*/test_*.py") if "/" in path)
    return unknown(what, path, [*suite_names(), *test_files])
