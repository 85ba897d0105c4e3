"""Finding a vendor's files, and learning which of them was really loaded."""

import ctypes
import fnmatch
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
    for depth in range(6):
        for found in sorted(folder.glob("*/" * depth + pattern)):
            if "stubs" not in found.parts and found.is_file():
                return found.resolve()
    return None


def load(path: Path | str, fix: str) -> ctypes.CDLL:
    try:
        return ctypes.CDLL(str(path))
    except OSError as error:
        raise Unavailable(State.BROKEN, f"cannot load {path}: {error}", fix) from None


class _DlInfo(ctypes.Structure):
    _fields_ = [("file", ctypes.c_char_p), *((name, ctypes.c_void_p) for name in ("base", "symbol", "address"))]


def file_holding(address: int) -> Path:
    """The shared library that the code at `address` came from."""
    info = _DlInfo()
    if not ctypes.CDLL(None).dladdr(ctypes.c_void_p(address), ctypes.byref(info)):
        raise OSError(f"no loaded library holds the address {address:#x}")
    return Path(info.file.decode()).resolve()
