"""Finding a vendor's files, and learning which of them was really loaded."""

import ctypes
import fnmatch
import re
from importlib import metadata
from pathlib import Path

from lanewise.errors import State, Unavailable


def in_wheel(distribution: str, pattern: str) -> Path | None:
    """A file of an installed wheel. Its RECORD is asked, since packages need not lie under sys.prefix."""
    try:
        files = metadata.files(distribution) or []
    except metadata.PackageNotFoundError:
        return None
    return next((Path(str(file.locate())).resolve() for file in files if fnmatch.fnmatch(file.name, pattern)), None)


def in_folder(folder: Path, pattern: str) -> Path | None:
    """A file of a toolkit or an unpacked wheel, nearest the top first."""
    return next(iter(_nearest(folder, pattern)), None)


def compiler_in(toolchain: Path, pattern: str) -> Path | None:
    """As `in_folder`, but a folder of several releases is refused: picking one would be a guess."""
    found = _nearest(toolchain, pattern)
    if len(homes := dict.fromkeys(str(path.parent) for path in found)) > 1:
        cause = f"{toolchain} holds several compilers, in {', '.join(homes)}"
        raise Unavailable(State.BROKEN, cause, "give --toolchain the folder of one")
    return next(iter(found), None)


def _nearest(folder: Path, pattern: str) -> list[Path]:
    for depth in range(8):  # deep enough for a wheel under a prefix
        files = sorted(folder.glob("*/" * depth + pattern))
        if found := [file.resolve() for file in files if "stubs" not in file.parts and file.is_file()]:
            return found
    return []


def load(path: Path | str, fix: str) -> ctypes.CDLL:
    try:
        return ctypes.CDLL(str(path))
    except OSError as error:
        raise Unavailable(State.BROKEN, f"cannot load {path}: {error}", fix) from None


class _DlInfo(ctypes.Structure):
    _fields_ = [("file", ctypes.c_char_p), *((name, ctypes.c_void_p) for name in ("base", "symbol", "address"))]


def file_defining(library: ctypes.CDLL, symbol: str) -> Path:
    return file_holding(ctypes.cast(library[symbol], ctypes.c_void_p).value or 0)


def file_holding(address: int) -> Path:
    """The shared library that the code at `address` came from."""
    info = _DlInfo()
    if not ctypes.CDLL(None).dladdr(ctypes.c_void_p(address), ctypes.byref(info)):
        raise OSError(f"no loaded library holds the address {address:#x}")
    return Path(info.file.decode()).resolve()


def loaded(*prefixes: str) -> list[Path]:
    """This process's shared libraries whose names begin so."""
    mapped = {Path(path) for path in re.findall(r" (/.+)", Path("/proc/self/maps").read_text(errors="replace"))}
    return sorted(path for path in mapped if path.name.startswith(prefixes) and path.exists())
