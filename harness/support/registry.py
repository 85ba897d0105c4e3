"""The back ends and compilers that are installed, found through their entry points."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import cache
from importlib.metadata import EntryPoint, entry_points
from typing import Any

from lanewise.model.capabilities import Capabilities, real_target
from lanewise.model.errors import State, Unavailable, UsageError, unknown
from lanewise.model.interface import Backend
from lanewise.model.stages import Compiler, Wheels


@cache
def _installed() -> Any:  # its class differs between Python 3.11 and 3.12
    """Once, since it reads a file of every installed package."""
    return entry_points()


@cache
def backend_names() -> tuple[str, ...]:
    """What the installed back ends are called, sorted. None is imported."""
    return tuple(sorted(_installed().select(group="lanewise.backends").names))


@cache
def load_backend(name: str) -> Backend:
    """Import a back end's record. Raises UsageError, with the nearest name, if there is none."""
    if name not in backend_names():
        raise unknown("back end", name, backend_names())
    backend: Backend = _load(_installed().select(group="lanewise.backends")[name])
    return backend


def _load(entry: EntryPoint) -> Any:
    try:
        return entry.load()
    except Exception as error:
        cause = f"importing {entry.value} raised {type(error).__name__}: {error}"
        raise Unavailable(State.BROKEN, cause, "reinstall or remove the package that provides it") from error


def device_names(given: Sequence[str]) -> list[str]:
    """Names as a user typed them, checked, with `host` and `sim` spelt out and none twice."""
    names = [name.strip().lower() for listed in given for name in listed.split(",")]
    names = [each for name in names for each in _spelt_out(name)]
    for name in names:
        backend, colon, selector = name.partition(":")
        try:
            selectors = load_backend(backend).selectors
        except Unavailable:
            continue  # connecting will report it
        if colon and not (selector and re.fullmatch(selectors, selector)):
            forms = ", ".join(f"{backend}:{form}".rstrip(":") for form in selectors.replace(r"\d+", "N").split("|"))
            raise UsageError(f"unknown device {name!r}; this back end's are {forms}")
    return list(dict.fromkeys(names))


def _spelt_out(name: str) -> list[str]:
    with suppress(Unavailable):  # connecting will report it
        if ":" not in name and (selectors := load_backend(name).usual):
            return [f"{name}:{selector}" for selector in selectors]
    return [name]


def usable_backends() -> Iterator[Backend]:
    for name in backend_names():
        with suppress(Unavailable):
            yield load_backend(name)


@cache
def compilers() -> dict[str, Compiler]:
    """By name. One whose package does not import is left out; `require_importable` says why."""
    found = {}
    for entry in sorted(_installed().select(group="lanewise.compilers"), key=lambda entry: entry.name):
        with suppress(Unavailable):
            found[entry.name] = _load(entry)
    return found


def require_importable(compiler: str) -> None:
    """Raises Unavailable if a compiler of this name is installed, but broken."""
    for entry in _installed().select(group="lanewise.compilers", name=compiler):
        _load(entry)


def all_compilers() -> dict[str, Compiler]:
    """By name, with those that are inside a driver."""
    return compilers() | {backend.compiler.name: backend.compiler for backend in usable_backends()}


def releases() -> dict[str, Wheels]:
    """By name, the compilers that `NAME==VERSION` can install."""
    return {name: compiler.wheels for name, compiler in all_compilers().items() if compiler.wheels}


def static_target(name: str) -> tuple[Backend, Capabilities]:
    """An architecture to build for, as `sm_80`, `cuda/sm_80` or `host:32`. A simulated one means the real chip."""
    wanted = real_target(name.lower().replace(":", "/"))
    known: dict[str, tuple[Backend, Capabilities]] = {}
    for backend in usable_backends():
        if backend.simulates and wanted.startswith(f"{backend.name}/"):
            return static_target(backend.simulates + wanted.removeprefix(backend.name))
        if (
            not backend.loads
            and wanted.partition("/")[0] == backend.name
            and wanted.partition("/")[2] not in backend.targets()
        ):
            raise UsageError(
                f"cannot build or pack for {name}: only the device's own runtime compiles its kernels; "
                "use `lanewise run --toolchain` on that device"
            )
        for arch, capabilities in backend.targets().items():
            known[f"{backend.name}/{arch}"] = backend, capabilities
            if not arch.isdigit():
                known.setdefault(arch, (backend, capabilities))
    if wanted not in known:
        raise unknown("target", name, [each for each in known if ("/" in each) == ("/" in wanted)])
    return known[wanted]


def device_for(target: str) -> str:
    """The first device that could have this target: `cuda` for cuda/sm_90, `host:32` for host/32."""
    backend, _, arch = target.partition("/")
    return f"{backend}:{arch}" if re.fullmatch(load_backend(backend).selectors, arch) else backend
