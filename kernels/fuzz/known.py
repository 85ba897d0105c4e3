"""The bugs that the fuzzer is known to find. known.toml lists them, and says what each key means."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path

from lanewise.kernels.fuzz.known_pattern import Flow, Pattern
from lanewise.kernels.fuzz.program import Program
from lanewise.kernels.fuzz.text import parse
from lanewise.kernels.template import NUMBERED_LEVELS
from lanewise.model.capabilities import Capabilities, CompilerRange, real_target
from lanewise.model.errors import Kind, UsageError
from lanewise.results import validate
from lanewise.results.steps import ASSEMBLER, FRONT_END
from lanewise.results.waivers import matches

SHIPPED = Path(__file__).with_name("known.toml")
LEVELS = ("default", *NUMBERED_LEVELS)
_REQUIRED = ("name", "summary", "compiler", "target", "patterns", "example")
_KEYS = (*_REQUIRED, "stage", "kind", "levels", "section", "assumes")


@dataclass(frozen=True)
class Example:
    """A program that shows a bug, and the level at which it does."""

    text: str
    level: str
    name: str | None  # with its bug's, as "saturating_sum.add_then_add". Only those that have one are cases

    @property
    def program(self) -> Program:
        """As its text has it."""
        return parse(self.text)


@dataclass(frozen=True)
class Bug:
    """An entry of known.toml."""

    name: str
    summary: str
    stage: str | None
    compilers: tuple[CompilerRange, ...]
    targets: tuple[str, ...]
    kinds: tuple[Kind, ...]
    levels: tuple[str, ...]
    patterns: tuple[Pattern, ...]
    examples: tuple[Example, ...]
    section: str | None
    assumes: str | None

    def afflicts(self, device: Capabilities) -> bool:
        """Whether it has been seen with this very compiler, on this target."""
        if not (
            device.compiler and any(matches(real_target(each), real_target(device.target)) for each in self.targets)
        ):
            return False
        stage = device.compiler if self.stage == FRONT_END else device.compiler.last_stage
        # NVRTC holds the ptxas of its own release.
        holds_ptxas = self.stage == ASSEMBLER and stage.name == "nvrtc"
        stages = [stage, *[replace(stage, name="ptxas")] * holds_ptxas]
        return any(each in releases for each in stages for releases in self.compilers)

    def is_about(self, backend: str) -> bool:
        """Whether it has been seen on any target of that back end."""
        return any(matches(each.partition("/")[0], backend) for each in self.targets)

    def is_in(self, flow: Flow, level: str) -> bool:
        """Whether the program holds one of its patterns, and is built at a level where it shows."""
        return level in self.levels and any(pattern.is_in(flow) for pattern in self.patterns)


def first_in(bugs: Iterable[Bug], program: Program, level: str, kind: Kind | None = None) -> Bug | None:
    """The first of `bugs` that the program could meet at that level, and given a `kind`, could fail so by."""
    flow = Flow(program)
    return next((bug for bug in bugs if kind in (None, *bug.kinds) and bug.is_in(flow, level)), None)


@cache
def known_bugs(path: Path = SHIPPED) -> tuple[Bug, ...]:
    """Raises UsageError for a faulty entry."""
    bugs: dict[str, Bug] = {}
    with validate.within(path):
        for number, entry in enumerate(validate.read_toml(path).get("bug", []), 1):
            with validate.within(f"bug {number}"):
                bug = _bug(entry)
                if bugs.setdefault(bug.name, bug) is not bug:
                    raise UsageError(f"the name {bug.name} is taken")
    return tuple(bugs.values())


def _bug(typed: object) -> Bug:
    entry = validate.table(typed, _KEYS)
    if missing := [key for key in _REQUIRED if not entry.get(key)]:
        raise UsageError(f"a bug needs {' and '.join(missing)}")
    name = _name(entry["name"])
    compilers = tuple(map(validate.compiler_range, validate.texts("compiler", entry["compiler"])))
    if not all(releases.name and releases.closed for releases in compilers):
        raise UsageError(
            "a range must name its compiler and have an upper bound, or it would also match future releases"
        )
    if entry.get("stage") not in (None, FRONT_END, ASSEMBLER):
        raise UsageError(f"the stage is {FRONT_END!r} or {ASSEMBLER!r}, not {entry['stage']!r}")
    kinds = validate.texts("kind", entry.get("kind", ["mismatch", "unwritten"]))
    levels = validate.texts("levels", entry.get("levels", [level for level in LEVELS if level != "O0"]))
    examples = tuple(_example(name, each) for each in entry["example"])
    if len(set(names := [each.name for each in examples if each.name])) < len(names):
        raise UsageError("two of its examples have one name")
    section, assumes = (validate.text(key, entry[key]) if key in entry else None for key in ("section", "assumes"))
    return Bug(
        name,
        validate.text("summary", entry["summary"]),
        entry.get("stage"),
        compilers,
        validate.texts("target", entry["target"]),
        tuple(Kind(validate.choice("kind", kind, Kind)) for kind in kinds),
        tuple(map(_level, levels)),
        tuple(map(Pattern, validate.texts("patterns", entry["patterns"]))),
        examples,
        section,
        assumes,
    )


def _example(bug: str, typed: object) -> Example:
    entry = validate.table(typed, ("name", "program", "level"))
    name = f"{bug}.{_name(entry['name'])}" if "name" in entry else None
    return Example(validate.text("program", entry.get("program")), _level(entry.get("level", "default")), name)


def _name(typed: object) -> str:
    if not (name := validate.text("name", typed)).isidentifier():
        raise UsageError(f"the name {name!r} cannot be part of a test's name")
    return name


def _level(typed: str) -> str:
    if typed not in LEVELS:
        raise UsageError(f"a level is one of {', '.join(LEVELS)}, not {typed!r}")
    return typed
