"""Looks a kernel's headers up as a preprocessor would, but without knowing its macros."""

import os
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from lanewise.replay.directives import INCLUDING, Directive, directives, reachable, unconditional

FOLDER_FLAGS = ("--include-path", "-isystem", "-iquote", "-idirafter", "-I")
FILE_FLAGS = ("--pre-include", "-include", "-imacros")
NAME = re.compile(r'"[^"\n]+"|<[^<>\n]+>')
_TESTED = re.compile(rf"__has_(?:include|include_next|embed)\s*\(\s*({NAME.pattern})?")
_MACRO = re.compile(r"(?:-D\s*|--define-macro[= ])?(\w+)")  # in a #define or an option
_USUAL_SUFFIXES = {"", "h", "hpp", "cuh"}
_LARGEST_GUESS = 4 << 20  # bytes


class Option(NamedTuple):
    """One word of the options, as `before + value`. `flag` is empty unless `value` is a folder or a header."""

    flag: str
    before: str
    value: str


def parse_options(options: Sequence[str]) -> Iterator[Option]:
    """Whether they are spelt -Ix, -I=x or -I x."""
    for previous, word in zip(["", *options], options, strict=False):
        if previous in (*FOLDER_FLAGS, *FILE_FLAGS):
            yield Option(previous, "", word)
            continue
        flag = next((flag for flag in (*FOLDER_FLAGS, *FILE_FLAGS) if word.startswith(flag)), "")
        value = word.removeprefix(flag).lstrip("= ") if flag else ""
        yield Option(flag if value else "", word.removesuffix(value), value)


@dataclass(frozen=True)
class Header:
    """A file, or the kernel's own text."""

    folder: Path | None  # where its quoted names are looked for first
    real_folder: Path | None  # the same with links resolved, which is what `..` climbs from
    content: bytes
    directives: list[Directive]


@dataclass
class FilesRead:
    """What a replay folder must hold for a kernel to compile as it did."""

    contents: dict[Path, bytes] = field(default_factory=dict)  # empty for a file that only has to exist
    folders: list[Path] = field(default_factory=list)  # to search, in order
    passed: set[Path] = field(default_factory=set)  # folders that must exist, since a name leads through them
    absolute: dict[str, Path] = field(default_factory=dict)  # the files that are named by an absolute path


class HeaderSearch:
    """Every file that a kernel could include, under the path by which it is reached: a link keeps its own place."""

    def __init__(self, text: str, options: Sequence[str], here: Path, *, here_first: bool, here_last: bool) -> None:
        """The compiler runs in `here`. It may look there first for the kernel's quoted names, and last for any."""
        self.here = here = here.resolve()
        self.headers: dict[Path, Header] = {}
        self.absolute: dict[str, Path] = {}
        self.passed: dict[Path, set[Path]] = defaultdict(set)  # the folders on the way to each header
        parsed = list(parse_options(options))
        folders = [each for each in parsed if each.flag in FOLDER_FLAGS]
        self._given = [(here / each.value).resolve() for each in folders]
        self.folders = [*self._given, *[here] * here_last]
        self._in_order = all(each.flag in ("-I", "--include-path") for each in folders)
        beside = here if here_first else None
        self.kernel = Header(beside, beside, b"", directives(text))
        forced = [Directive("include", f'"{each.value}"') for each in parsed if each.flag in FILE_FLAGS]
        self._options = Header(here, here, b"", [*forced, *(Directive("define", word) for word in options)])
        self._gather()

    def scan(self) -> set[Path]:
        """The headers that no comment, constant condition or earlier namesake rules out."""
        read: set[Path] = set()
        pending = [self._options, self.kernel]
        for header in pending:
            for word, rest, _ in reachable(header.directives):
                if word in INCLUDING:
                    every = word == "include_next" or not self._in_order
                    for name in [found[0]] if (found := NAME.match(rest)) else self._macro_values():
                        new = set(self.find(name, header)[: None if every else 1]) - read
                        read |= new
                        pending += [self.headers[path] for path in new]
        return read

    def certain(self) -> set[Path]:
        """The headers that are read whatever the macros are."""
        read: set[Path] = set()
        defined: set[str] = set()
        pending = [self._options, self.kernel]
        for header in pending:
            for word, rest, _ in unconditional(header.directives, defined):
                if word in INCLUDING and (name := NAME.match(rest)):
                    found = self.find(name[0], header)
                    if word == "include_next":
                        found = [path for path in found if path not in read]
                    beside = bool(found) and name[0].startswith('"') and found[0].parent == header.folder
                    if found and found[0] not in read and (self._in_order or beside or len(found) == 1):
                        read.add(found[0])
                        pending.append(self.headers[found[0]])
            macros = (_MACRO.match(rest) for word, rest, _ in header.directives if word == "define")
            defined |= {macro[1] for macro in macros if macro}
        return read

    def needed_with(self, read: set[Path]) -> FilesRead:
        """The headers that were `read`, and an empty file for each that `__has_include` only looked for."""
        contents = {path: self.headers[path].content for path in sorted(read)}
        for header in (self._options, self.kernel, *(self.headers[path] for path in sorted(read))):
            for tested in (name for _, rest, _ in reachable(header.directives) for name in _TESTED.findall(rest)):
                for name in [tested] if tested else self._macro_values():
                    if (found := self.find(name, header)) and contents.keys().isdisjoint(found):
                        contents[found[0]] = b""
        passed = {folder for path in contents for folder in self.passed[path]}
        folders = [*[self.here] * self._found_here(set(contents)), *self.folders]
        used = [folder for folder in folders if folder in passed or any(p.is_relative_to(folder) for p in contents)]
        absolute = {name: path for name, path in self.absolute.items() if path in contents}
        return FilesRead(contents, list(dict.fromkeys(used)), passed, absolute)

    def find(self, name: str, includer: Header) -> list[Path]:
        """Each file that `name`, in its quotes or brackets, could mean. The compiler takes the first."""
        folders = [(folder, folder) for folder in self.folders]
        if name.startswith('"') and includer.folder and includer.real_folder:
            folders.insert(0, (includer.folder, includer.real_folder))
        name = name[1:-1]
        found = []
        for folder, real in [(Path("/"), Path("/"))] if name.startswith("/") else folders:
            if self._add(path := Path(os.path.normpath(folder / name)), real / name) and path not in found:
                found.append(path)
                if ".." in name:
                    self.passed[path] |= {Path(os.path.normpath(folder / step)) for step in Path(name).parents}
                if name.startswith("/"):
                    self.absolute[name] = path
        return found

    def _found_here(self, kept: set[Path]) -> bool:
        """Whether the current folder was of use. A replay then needs an include folder in its place."""
        texts = [header for header in (self._options, self.kernel) if header.folder]
        quoted = {name[1:-1] for header in texts for name in self._names(header) if re.match('"[^/]', name)}
        named = any(Path(os.path.normpath(self.here / name)) in kept for name in quoted)
        by_macro = any(map(_uses_macros, texts))
        return named or (by_macro and any(path.parent not in self._given for path in kept))

    def _gather(self) -> None:
        """A new header may name others, or define a macro that does."""
        seen: set[int] = set()
        self._follow(seen)
        count = -1
        while count != len(self.headers):
            count = len(self.headers)
            self._guess()
            self._follow(seen)

    def _follow(self, seen: set[int]) -> None:
        while pending := [each for each in self._texts() if id(each) not in seen]:
            for header in pending:
                seen.add(id(header))
                for name in self._names(header):
                    self.find(name, header)

    def _guess(self) -> None:
        """Adds files that no directive spells out: a toolchain's header may include one, or a macro build its name."""
        by_macro = [header for header in self._texts() if _uses_macros(header)]
        values = self._macro_values() if by_macro else []
        for header in by_macro:
            for name in values:
                self.find(name, header)
        texts = self._texts() if by_macro else []
        words = {word for header in texts for _, rest, _ in header.directives for word in re.findall(r"\w+", rest)}
        pending = [
            *(self.folders if by_macro else self._given),
            *(header.folder for header in by_macro if header.folder),
        ]
        visited = set()
        for folder in pending:
            if (real := folder.resolve()) in visited:
                continue
            visited.add(real)
            with suppress(OSError):
                for path in folder.iterdir():
                    if os.path.isdir(path):  # noqa: PTH112 (Path's raises where it may not look)
                        pending += [path] * bool(by_macro and words.issuperset(re.findall(r"\w+", path.name)))
                    elif path.suffix[1:] in _USUAL_SUFFIXES or (by_macro and path.suffix[1:] in words):
                        self._add(path, path, _LARGEST_GUESS)

    def _add(self, path: Path, file: Path, largest: int | None = None) -> bool:
        """Whether there is such a file, which is then among the headers."""
        if path not in self.headers:
            with suppress(OSError, ValueError):
                if file.is_file() and not (largest and file.stat().st_size > largest):
                    text = (content := file.read_bytes()).decode(errors="surrogateescape")
                    self.headers[path] = Header(path.parent, file.parent.resolve(), content, directives(text))
        return path in self.headers

    def _texts(self) -> list[Header]:
        return [self._options, self.kernel, *self.headers.values()]

    def _macro_values(self) -> list[str]:
        """Every name that a macro could stand for, unless it is put together from pieces."""
        listed = (each for header in self._texts() for each in reachable(header.directives))
        texts = (_TESTED.sub("", rest) for word, rest, _ in listed if not (word in INCLUDING and NAME.match(rest)))
        return sorted({name for text in texts for name in NAME.findall(text)})

    def _names(self, header: Header) -> Iterator[str]:
        for word, rest, _ in header.directives:
            if word in INCLUDING and (found := NAME.match(rest)):
                yield found[0]
            yield from filter(None, _TESTED.findall(rest))


def _uses_macros(header: Header) -> bool:
    """Whether it leaves the name of some header to a macro."""
    return any(
        (word in INCLUDING and not NAME.match(rest)) or "" in _TESTED.findall(rest)
        for word, rest, _ in header.directives
    )
