"""The user's own headers in a replay folder: laid out as they were, so that they still find each other."""

import hashlib
import os
import re
from collections.abc import Sequence
from pathlib import Path

from lanewise.model.python_files import PYTHON_DIALECTS
from lanewise.replay.directives import edit_prose
from lanewise.replay.header_search import FILE_FLAGS, NAME, FilesRead, parse_options
from lanewise.support.homes import Homes
from lanewise.support.includes import without_folders

_TOP = "include"


class IncludeTree:
    """`files` by their names in the folder, and the include `folders` that lead to them."""

    def __init__(self, read: FilesRead, dialect: str, homes: Homes) -> None:
        self._homes = homes
        directories = [*read.folders, *read.passed, *(path.parent for path in read.contents)]
        self._root = Path(os.path.commonpath(directories or [Path("/")]))
        # Headers both in a home and outside it would put the home's path under the root.
        private = {part for each in directories if (home := homes.home_of(each)) for part in (home, *home.parents)}
        self._renamed = {folder: f"home{number}" for number, folder in enumerate(sorted(private))}
        self._absolute = {name: str(self._place(path).relative_to(_TOP)) for name, path in read.absolute.items()}
        self.folders = [*(str(self._place(folder)) for folder in read.folders), *[_TOP] * bool(read.absolute)]
        self.files: dict[str, bytes] = {}
        self.originals: list[str] = []  # the hashes of the headers whose copies differ from them
        for path, content in read.contents.items():
            text = content.decode(errors="surrogateescape")
            copy = content if dialect in PYTHON_DIALECTS else self.source(text).encode(errors="surrogateescape")
            self.files[str(self._place(path))] = copy
            if copy != content:
                self.originals.append(hashlib.sha256(content).hexdigest())
        for folder in sorted(read.passed):  # only files travel
            if not any(folder in path.parents for path in read.contents):
                self.files[str(self._place(folder) / ".keep")] = b""

    def source(self, text: str) -> str:
        """C or C++ as it was, but for absolute names of headers, and homes in its comments and strings."""
        return edit_prose(text, self._portable)

    def options(self, options: Sequence[str]) -> list[str]:
        """Likewise, and without the include folders."""
        return [
            self._portable(before + (self._absolute.get(value, value) if flag in FILE_FLAGS else value))
            for flag, before, value in parse_options(without_folders(options))
        ]

    def _portable(self, text: str) -> str:
        def relative(name: re.Match[str]) -> str:
            return name[0][0] + self._absolute.get(name[0][1:-1], name[0][1:-1]) + name[0][-1]

        return self._homes.hide(NAME.sub(relative, text) if self._absolute else text)

    def _place(self, path: Path) -> Path:
        steps = [step for step in (*reversed(path.parents), path) if self._root in step.parents]
        return Path(_TOP, *(self._renamed.get(step, step.name) for step in steps))
