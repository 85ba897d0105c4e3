"""What `--toolchain` names: a folder, or a release that is installed into the cache."""

import importlib.util
import re
import shutil
import subprocess
import sys
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from lanewise.model.capabilities import CompilerInfo
from lanewise.model.errors import State, Unavailable, UsageError, require_other_cause, unknown
from lanewise.model.stages import Wheels
from lanewise.support.cache import cache_home, locked
from lanewise.support.exhaustion import require_room

_RELEASE = re.compile(r"\s*([\w-]+)\s*==\s*(\S*)\s*")
_PIP_OPTIONS = "--ignore-installed --no-compile --no-warn-conflicts --no-warn-script-location"


def release_name(given: str | None, here: Path) -> str | None:
    """The NAME of NAME==VERSION."""
    release = _RELEASE.fullmatch(given) if given and not (here / given).is_dir() else None
    return release[1].lower() if release else None


def find_toolchain(given: str, here: Path, releases: Mapping[str, Wheels], what: str = "toolchain") -> Path:
    """The toolchain's folder. Raises UsageError for a bad name, and Unavailable if installing fails."""
    if given and (folder := here / given).is_dir():
        return folder.resolve()
    if not (release := _RELEASE.fullmatch(given)):
        forms = " or ".join(f"{name}==VERSION" for name in sorted(releases))
        raise UsageError(f"the {what} {given!r} is not a folder, nor a release such as {forms}")
    name, version = release[1].lower(), release[2]
    if name not in releases:
        raise unknown(what, name, releases)
    if not re.fullmatch(r"\d+(\.\d+){2,}", version):
        raise UsageError(f"{given!r} is not an exact release; use the full version, as in nvrtc==12.9.86")
    folder = (cache_home() / "v1" / "toolchains" / f"{name}-{version}").resolve()
    wheels = releases[name](version)
    if not _holds(folder, wheels):
        # An earlier Lanewise installed fewer wheels, which still serve where no index is in reach.
        with suppress(*[Unavailable] * folder.is_dir()):
            _install(f"{name} {version}", wheels, folder)
    return folder


def require_from(toolchain: Path | str | None, compiler: CompilerInfo | None) -> None:
    """Results must never pass for those of a toolchain that the device did not use."""
    if not isinstance(toolchain, Path):
        return
    if compiler:
        loaded = {Path(each.path) for each in (compiler, *compiler.front_ends)}
        if any(path.is_relative_to(toolchain) for path in loaded):
            return
        if any(path.resolve() in loaded for path in toolchain.rglob("*")):  # made of links, as Spack's and Nix's are
            return
    cause = f"the device compiles with {compiler.path if compiler else 'a compiler of its own'}, not with {toolchain}"
    raise Unavailable(
        State.BROKEN, cause, "use a toolchain that is for this device, or a --device that uses this toolchain"
    )


def _holds(folder: Path, wheels: list[str]) -> bool:
    there = {canonicalize_name(each.name.partition("-")[0]) for each in folder.glob("*/*/*-packages/*.dist-info")}
    return folder.is_dir() and (not there or there >= {canonicalize_name(Requirement(each).name) for each in wheels})


def _install(release: str, wheels: list[str], folder: Path) -> None:
    """Into a draft that is then renamed, so that a folder of the right name is always whole."""
    draft = folder.with_name(f"{folder.name}.partial")
    try:
        folder.parent.mkdir(parents=True, exist_ok=True)
        with locked(Path(f"{folder}.lock"), wait=True):
            if _holds(folder, wheels):
                return
            shutil.rmtree(draft, ignore_errors=True)
            print(f"installing {release} into {folder}", file=sys.stderr, flush=True)
            try:
                # The installer shows its own progress, and follows the user's own choice of index.
                command = [*_installer(), "--only-binary", ":all:", "--prefix", str(draft), *wheels]
                if subprocess.run(command, stdin=subprocess.DEVNULL, stdout=sys.__stderr__).returncode:
                    require_room(folder.parent)
                    fix = "see the installer's message above: check the version, and that a package index is reachable"
                    raise Unavailable(State.NOT_INSTALLED, f"installing {' and '.join(wheels)} failed", fix)
                shutil.rmtree(folder, ignore_errors=True)
                draft.rename(folder)
            finally:
                shutil.rmtree(draft, ignore_errors=True)
    except OSError as error:
        require_other_cause(error, f"cannot install {release} into {folder}")
        cause = f"cannot install {release} into {folder}: {error.strerror}"
        raise Unavailable(State.NOT_INSTALLED, cause, "set LANEWISE_CACHE to a writable folder") from None


def _installer() -> list[str]:
    if importlib.util.find_spec("pip"):
        return [sys.executable, "-m", "pip", "install", *_PIP_OPTIONS.split()]
    if uv := shutil.which("uv"):
        return [uv, "pip", "install", "--python", sys.executable]
    raise Unavailable(
        State.NOT_INSTALLED, "neither pip nor uv is installed", "install pip or uv, or set --toolchain to a folder"
    )
