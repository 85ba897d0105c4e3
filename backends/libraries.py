"""Finding a vendor's files, and learning which of them was really loaded."""

import ctypes
import os
import re
import subprocess
from contextlib import suppress
from fnmatch import fnmatchcase
from importlib import metadata
from pathlib import Path

from lanewise.model.errors import State, Unavailable

_RTLD_DI_LINKMAP = 2


def in_wheel(distribution: str, pattern: str) -> Path | None:
    """A file of an installed wheel. Its RECORD is asked, since packages need not lie under sys.prefix."""
    try:
        files = metadata.files(distribution) or []
    except metadata.PackageNotFoundError:
        return None
    name = pattern.rpartition("/")[2]  # first, since a wheel may have thousands of files and `match` is slow
    found = (file for file in files if fnmatchcase(file.name, name) and file.match(pattern))
    return next((Path(str(file.locate())).resolve() for file in found), None)


def in_folder(folder: Path, pattern: str) -> Path | None:
    """A file of a toolkit or an unpacked wheel, nearest the top first. A link keeps its own place."""
    return next(iter(_nearest(folder, pattern)), None)


def compiler_in(toolchain: Path, pattern: str) -> Path | None:
    """As `in_folder`, but a folder of several releases is refused: picking one would be a guess."""
    found = [file.resolve() for file in _nearest(toolchain, pattern)]
    if len(homes := dict.fromkeys(str(path.parent) for path in found)) > 1:
        cause = f"{toolchain} contains several compilers, in {', '.join(homes)}"
        raise Unavailable(State.BROKEN, cause, "set --toolchain to the folder of a single compiler")
    return next(iter(found), None)


def _nearest(folder: Path, pattern: str) -> list[Path]:
    for depth in range(8):  # deep enough for a wheel under a prefix
        files = sorted(folder.glob("*/" * depth + pattern))
        if found := [file for file in files if "stubs" not in file.parts and file.is_file()]:
            return found
    return []


def load(path: Path | str, fix: str) -> ctypes.CDLL:
    """Open a shared library, or raise Unavailable with `fix` as its advice."""
    try:
        return ctypes.CDLL(str(path))
    except OSError as error:
        raise Unavailable(State.BROKEN, f"cannot load {path}: {error}", fix) from None


class _DlInfo(ctypes.Structure):
    _fields_ = [("file", ctypes.c_char_p), *((name, ctypes.c_void_p) for name in ("base", "symbol", "address"))]


def file_defining(library: ctypes.CDLL, symbol: str) -> Path:
    """The loaded file that `symbol` really comes from."""
    return file_holding(ctypes.cast(library[symbol], ctypes.c_void_p).value or 0)


def file_holding(address: int) -> Path:
    """The shared library that the code at `address` came from."""
    info = _DlInfo()
    if not ctypes.CDLL(None).dladdr(ctypes.c_void_p(address), ctypes.byref(info)):
        raise OSError(f"no loaded library contains the address {address:#x}")
    return Path(info.file.decode()).resolve()


def loaded(*prefixes: str) -> list[Path]:
    """This process's shared libraries whose names begin so."""
    return sorted(path for path in map(Path, _mapped()) if path.name.startswith(prefixes) and path.exists())


def replaced() -> set[str]:
    """The files that this process has loaded, and that have been removed or replaced since."""
    return {path.removesuffix(" (deleted)") for path in _mapped() if path.endswith(" (deleted)")}


class _LinkMap(ctypes.Structure):
    _fields_ = [("address", ctypes.c_void_p), ("file", ctypes.c_char_p)]


def needed_by(*files: Path) -> list[Path]:
    """The libraries that loaded ones need, directly or not. The loader names them, and this process says where."""
    if not (loaders := loaded("ld-linux", "ld-2.", "ld64.")):
        raise FileNotFoundError("the dynamic loader has been replaced, perhaps by an upgrade of the C library")
    tracing = {name: value for name, value in os.environ.items() if name != "LD_PRELOAD"}
    tracing["LD_TRACE_LOADED_OBJECTS"] = "1"
    found = []
    for file in dict.fromkeys(files):
        listed = os.fsdecode(subprocess.check_output([loaders[0], file], env=tracing, stderr=subprocess.PIPE))
        for name in re.findall(r"(?m)^\t(\S+) =>", listed):
            with suppress(OSError):  # this process met the need in another way
                handle = ctypes.c_void_p(ctypes.CDLL(name, os.RTLD_NOLOAD)._handle)
                link_map = ctypes.POINTER(_LinkMap)()
                ctypes.CDLL("libdl.so.2").dlinfo(handle, _RTLD_DI_LINKMAP, ctypes.byref(link_map))
                found.append(Path(os.fsdecode(link_map.contents.file)))
    return found


def preloaded() -> list[Path]:
    """Those that LD_PRELOAD has put into this process. They can stand in for any function of a compiler."""
    names = tuple(Path(name).resolve().name for name in re.findall(r"[^:\s]+", os.environ.get("LD_PRELOAD", "")))
    return loaded(*names)


def _mapped() -> set[str]:
    maps = Path("/proc/self/maps")
    return set(re.findall(r" (/.+)", os.fsdecode(maps.read_bytes()))) if maps.exists() else set()
