"""What the drivers of Python kernels share: importing a kernel's file, and saying which compiler that took."""

import ast
import hashlib
import importlib
import sys
import tempfile
import traceback
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from importlib import metadata
from itertools import count
from pathlib import Path
from types import FunctionType, ModuleType
from typing import Any

from lanewise.backends.compilers.identity import Identity, Parts
from lanewise.model.capabilities import CompilerInfo
from lanewise.model.errors import Failure, Kind, require_other_cause
from lanewise.model.python_files import packages_of, read_python
from lanewise.model.stages import Unit
from lanewise.support.includes import include_folders, without_folders
from lanewise.support.locations import relative_to
from lanewise.support.logs import cut
from lanewise.support.signature import wrong_count

_SERIALS = count()


def optimises(unit: Unit) -> bool:
    """False under -O0. Raises Failure for an option that Python kernels do not take."""
    if strange := [option for option in without_folders(unit.options) if option != "-O0"]:
        advice = 'pass options for another dialect under its name, as in options={"cuda": [...]}'
        raise Failure(
            Kind.ERROR, f"a Python kernel accepts only the options -O0 and -I, not {' '.join(strange)}; {advice}"
        )
    return "-O0" not in unit.options


class PythonModule:
    """A kernel's file, with its own copy of the modules beside it: two folders may each have a helpers.py."""

    def __init__(self, unit: Unit, compiler: str, part: Callable[[ast.Module], ast.Module] | None = None) -> None:
        """`part` picks the statements to run."""
        self._compiler = compiler
        self._folders = include_folders(unit.options)
        self._module = ModuleType(f"lanewise_kernel_{next(_SERIALS)}")
        packages = packages_of(self._folders[0]) if self._folders else []
        self._module.__package__ = ".".join(package.name for package in reversed(packages))
        self._own = {self._module.__name__: self._module}
        with self.compiling(), _on_disk(unit.text, self._folders) as file:
            self._module.__file__ = str(file)
            code = part(ast.parse(unit.text, file)) if part else unit.text
            exec(compile(code, file, "exec", dont_inherit=True), vars(self._module))
        self.members = vars(self._module)

    def function(self, name: str) -> Any:
        """A plain function, or what a compiler's decorator made of one."""
        members = self.members
        functions = [
            key for key, value in members.items() if isinstance(getattr(value, "py_func", value), FunctionType)
        ]
        if name not in functions:
            has = f"it has {', '.join(functions) or 'none'}"
            raise Failure(Kind.ERROR, f"{self._module.__file__} has no function called {name}; {has}")
        return members[name]

    @contextmanager
    def compiling(self, explain: Callable[[BaseException], str] | None = None) -> Iterator[None]:
        """Its modules can be imported meanwhile, and whatever goes wrong is a failure to compile."""
        path, sys.path = sys.path, [*map(str, self._folders), *sys.path]
        before, sys.dont_write_bytecode = set(sys.modules), True
        sys.modules.update(self._own)
        try:
            yield
        except Failure:
            raise
        except (Exception, SystemExit) as error:
            require_other_cause(error, f"{self._compiler} cannot compile")
            detail = f"{self._compiler}: {(explain or _explained)(error)}"
            raise Failure(Kind.COMPILE, relative_to(Path.cwd(), detail)) from None
        finally:
            new = [name for name in sys.modules.keys() - before if name in self._own or self._is_beside(name)]
            self._own = {name: sys.modules.pop(name) for name in new}
            sys.path = path

    def _is_beside(self, name: str) -> bool:
        top = sys.modules.get(name.partition(".")[0])
        places = [*getattr(top, "__path__", ()), getattr(top, "__file__", None)]
        return any(Path(place).parent in self._folders for place in places if place)


@contextmanager
def _on_disk(text: str, folders: Sequence[Path]) -> Iterator[Path]:
    """The user's own file, so that messages name it; for other text, a file that numba can find."""
    for file in sorted(folders[0].glob("*.py")) if folders else ():
        try:
            same = read_python(file) == text
        except (OSError, Failure):
            continue
        if same:
            yield file
            return
    with tempfile.TemporaryDirectory() as scratch:
        (file := Path(scratch, "kernel.py")).write_text(text, encoding="utf-8")
        yield file


def _explained(error: BaseException) -> str:
    """The cause first. numba opens with the name of its pipeline, and numba-dpex wraps all that in its launcher's."""
    text = cut(str(error)).strip()
    if "\n" not in text:
        return cut(f"{type(error).__name__}: {text}\n{''.join(traceback.format_exception(error))}")
    inner = text.partition("raised a specific error:")[2] if "_submit_kernel" in text else ""
    lines = [line.strip() for line in (inner or text).splitlines()]
    cause = next((line for line in lines if line and "Failed in " not in line), "")
    if cause.startswith("File ") and (origin := error.__cause__ or error.__context__):  # which had no message
        cause = f"{origin!r} in {traceback.extract_tb(origin.__traceback__)[-1].name}"
    return f"{type(error).__name__}: {cause}\n{text}"


def check_count(entry: str, declared: int, given: int) -> None:
    """Raises Failure unless a launch gives as many arguments as the kernel declares."""
    if declared != given:
        raise wrong_count(entry, declared, given)


def describe_compiler(
    name: str, package: ModuleType, beneath: Sequence[str], components: Mapping[str, str], parts: Parts
) -> CompilerInfo:
    """`package` hands its work to native compilers: `beneath` in words, `components` by name, and made of `parts`."""
    folder = Path(str(package.__file__)).resolve().parent
    sources = hashlib.sha256(b"".join(file.read_bytes() for file in sorted(folder.rglob("*.py"))))
    shared = {each: metadata.version(each) for each in ("numba", "llvmlite", "numpy")}
    build = ", ".join([*beneath, *(f"{each} {version}" for each, version in shared.items())])
    homes = [Path(str(importlib.import_module(each).__file__)).parent for each in ("numba", "llvmlite")]
    parts.folders += [folder, *homes]
    parts.files += Path().glob(".numba_config.yaml")
    parts.words.append(build)
    parts.prefixes += ("NUMBA_",)
    versions = {**components, "numba": shared["numba"], "llvmlite": shared["llvmlite"]}
    info = CompilerInfo(name, metadata.version(name), build, str(folder), sources.hexdigest(), components=versions)
    return Identity(lambda: parts).of(info)
