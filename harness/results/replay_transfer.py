"""Takes a replay folder from one results folder to another, which may be on another machine."""

import shutil
from collections.abc import Mapping
from pathlib import Path, PurePosixPath

from lanewise.results.folder import ABOUT, REPLAYS


def read_folder(out: Path, replay: str) -> dict[str, bytes]:
    """Its files by name. Raises OSError, or ValueError if anything leads outside the replay folders of `out`."""
    folder = _place(out.resolve(), replay)
    paths = [folder / ABOUT, *folder.rglob("*")]
    if any(path.resolve() != path for path in paths):
        raise ValueError(f"{folder} has a link in it")
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in paths if not path.is_dir()}


def write_folder(out: Path, replay: str, files: Mapping[str, bytes]) -> None:
    """Raises as `read_folder` does, and then leaves no folder."""
    folder = _place(out, replay)
    try:
        for name in sorted(files, key=ABOUT.__eq__):  # that one last, since it marks a whole folder
            path = folder / _inward(name)
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(files[name])
    except (OSError, ValueError):
        shutil.rmtree(folder, ignore_errors=True)
        raise


def _place(out: Path, replay: str) -> Path:
    if (path := _inward(replay)).parent != PurePosixPath(REPLAYS):
        raise ValueError(f"{replay!r} is not in {REPLAYS}/")
    return out / path


def _inward(name: str) -> PurePosixPath:
    if (path := PurePosixPath(name)).is_absolute() or ".." in path.parts:
        raise ValueError(f"{name!r} leads outside its folder")
    return path
