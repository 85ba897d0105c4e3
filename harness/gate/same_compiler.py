"""Whether two runs tested the same compiler, and whether they were meant to. Pure functions."""

import os
from pathlib import PurePosixPath

from lanewise.model.capabilities import CompilerInfo
from lanewise.results.reader import Run
from lanewise.results.toolchain import NamedToolchain


def same_on(target: str, one: Run, other: Run) -> bool:
    """Whether every stage, header and option was the same on `target`. False if a compiler is not known."""
    stages = _stages(one, target)
    return bool(stages) and stages == _stages(other, target) and same_options(one, other)


def same_options(one: Run, other: Run) -> bool:
    """Whether they gave their compilers the same."""
    return _options(one) == _options(other)


def same_everywhere(one: Run, other: Run) -> bool:
    """As `same_on`, for all the targets of both."""
    targets = {device["target"] for run in (one, other) for device in run.devices}
    return bool(targets) and all(same_on(target, one, other) for target in targets)


def untested_toolchain(one: Run, other: Run) -> str | None:
    """What to tell a user who named two toolchains, if both runs loaded one compiler."""
    first, second = NamedToolchain.of(one.header), NamedToolchain.of(other.header)
    assemblers = [run.header.get("options", {}).get("assembler") for run in (one, other)]
    same_assembler = _same_name(*(NamedToolchain(name, None) for name in assemblers))
    if (_same_name(first, second) and same_assembler) or _same_pack(one, other) or not same_everywhere(one, other):
        return None
    tested = ", and ".join(dict.fromkeys(_described(one.compilers[name], other) for name in one.compilers))
    sides = zip((first, second), assemblers, strict=True)
    names = " and ".join(
        (each.name or "no toolchain") + f" with {assembler}" * bool(assembler) for each, assembler in sides
    )
    return f"the runs requested {names}, but both tested {tested}, with the same headers and options"


def _stages(run: Run, target: str) -> set[object]:
    return {
        (_identity(compiler), device.get("assembler"), device.get("route"))
        for device in run.devices
        if device["target"] == target and (compiler := run.compilers.get(device["name"]))
    }


def _identity(compiler: CompilerInfo) -> tuple[object, ...]:
    """Not its path, since a copy is the same compiler. `build` holds the variables that steer it."""
    own = compiler.sha256 or (compiler.name, compiler.version)
    return (
        own,
        compiler.build,
        compiler.support_sha256,
        *map(_identity, compiler.front_ends),
        compiler.last_stage.sha256,
    )


def _options(run: Run) -> object:
    return run.header.get("options", {}).get("compiler_options") or []


def _described(compiler: CompilerInfo, other: Run) -> str:
    copies = (each.path for each in other.compilers.values() if _identity(each) == _identity(compiler))
    paths = " = ".join(dict.fromkeys(filter(None, [compiler.path, *copies])))
    return f"{compiler.name} {compiler.version}" + f" ({paths})" * bool(paths)


def _same_pack(one: Run, other: Run) -> bool:
    """Older results do not say which toolchain built their pack, so only the pack's own name can be compared."""
    first, second = (NamedToolchain.of({"options": run.header.get("options", {})}) for run in (one, other))
    is_older = any("toolchain" not in run.header for run in (one, other))
    return is_older and bool(first.name) and _same_name(first, second)


def _same_name(one: NamedToolchain, other: NamedToolchain) -> bool:
    if not (one.name and other.name):
        return one.name == other.name
    first, second = sorted((_spelling(one.name), _spelling(other.name)), key=PurePosixPath.is_absolute)
    if first == second:
        return True
    if one.folder and other.folder:
        return one.folder == other.folder
    # Older results have only what was typed, and not the folder in which it was typed.
    tail = tuple(part for part in first.parts if part != "..")
    return second.is_absolute() and not first.is_absolute() and second.parts[-len(tail) :] == tail


def _spelling(name: str) -> PurePosixPath:
    is_release = "==" in name and "/" not in name
    return PurePosixPath("".join(name.lower().split()) if is_release else os.path.normpath(name))
