"""What the drivers of gcc and clang tell of a build, under -###, -v and -M."""

import os
import re
import shlex
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path

from lanewise.backends.compilers.identity import Parts
from lanewise.backends.compilers.program import Program, find_program, scratch
from lanewise.backends.compilers.rtc import STANDARD_HEADERS, standard_headers
from lanewise.support import elf
from lanewise.support.includes import is_system_folder

# Quoted headers are looked for in the current folder. The next two keep it, and a hash of a path, out of a module.
# After a crash clang would compile again, to write files that nobody keeps.
CLANG_OPTIONS = ("-iquote.", "-fuse-cuid=none", "-fdebug-compilation-dir=.", "-fno-crash-diagnostics")
_SEARCH_LIST = re.compile(r'(?ms)^#include "\.\.\." search starts here:$(.*?)^End of search list')


def without_paths(source: Path, folders: Iterable[Path]) -> list[str]:
    """clang's options that keep the folders of a source and its headers out of __FILE__ and debug information."""
    return [*(f"-ffile-prefix-map={each}/=./" for each in ("/usr", *folders)), f"-ffile-prefix-map={source.parent}/="]


def clang_parts(program: Program, command: Callable[[str, str], list[str]]) -> Parts:
    """All that takes part when clang, or a wrapper of it, builds an empty source by a stage's `command`."""
    with scratch() as folder:
        (source := folder / "probe.cu").touch()
        rule = folder / "probe.d"
        # The driver passes -MD to no compiler of HIP's device code.
        listing = [
            word
            for each in ("-dependency-file", rule, "-MT", "probe", "-sys-header-deps")
            for word in ("-Xclang", each)
        ]
        build = [*command(str(source), str(folder / "probe.out"))[1:], "-v", *listing]
        trace = program.trace(*build, environment={"TMPDIR": str(folder)})
        headers = dependencies(os.fsdecode(rule.read_bytes()))
    listed = commands("\n".join(re.findall(r'(?m)^ (?:"|\(in-process\)).*', trace.stderr)))
    planned = [program.path, *(find_program(each[0]) for each in listed if each[0])]
    known = {each.resolve() for each in planned}
    return Parts(
        files=[
            *trace.files(lambda each: each.resolve() in known or "clang" in each.name),
            *(file for file in (*planned, *named_files(trace.stderr, listed), *headers) if file.is_file()),
        ],
        folders=[each.resolve() for each in include_folders(trace.stderr) if each not in (Path(), STANDARD_HEADERS)],
        words=options(listed),
        prefixes=("CCC_OVERRIDE_OPTIONS",),
        local_files=[Path(__file__), *standard_headers()],
        searched=[each.parent for each in known],
        complete=len(trace.programs) == len(planned) and all(map(elf.is_dynamic_program, known)),
    )


def commands(said: str) -> list[list[str]]:
    """Those that -### lists. clang may run its compiler proper within its own process; that one has no program."""
    found, in_process = [], False
    for line in said.splitlines():
        if line.strip() == "(in-process)":
            in_process = True
        elif line.startswith(" ") and (words := _words(line)):
            found.append(["", *words[1:]] if in_process else words)
            in_process = False
    return found


def options(listed: Iterable[Sequence[str]]) -> list[str]:
    """Without paths, nor the options that take them."""
    return [
        word
        for command in listed
        for word, following in zip(command[1:], [*command[2:], ""], strict=False)
        if word.startswith("-D") or not ("/" in word or (_takes_path(word) and "/" in following))
    ]


def named_files(said: str, listed: Iterable[Sequence[str]]) -> list[Path]:
    """Its configuration, and what its commands take besides the source: plugins, start-up code, device libraries."""
    configuration = re.findall(r"(?m)^(?:Reading specs from|Configuration file:) (.+)", said)
    words = [word for command in listed for word in command[1:] if word.startswith("/")]
    return existing([*configuration, *words])


def include_folders(said: str) -> list[Path]:
    """Those that -v lists, but for the system's."""
    lines = [line for listing in _SEARCH_LIST.findall(said) for line in listing.splitlines() if line.startswith(" ")]
    return [folder for line in dict.fromkeys(lines) if not is_system_folder(folder := Path(line.strip()))]


def dependencies(rule: str) -> list[Path]:
    """In the rule that -M writes for make."""
    words = re.split(r"(?<!\\)\s+", rule.replace("\\\n", " ").partition(": ")[2])
    return existing(re.sub(r"\\([ #])", r"\1", word).replace("$$", "$") for word in words)


def search_folders(said: str) -> Iterator[Path]:
    """Where gcc looks for its programs and libraries."""
    for listed in re.findall(r"(?m)^(?:COMPILER|LIBRARY)_PATH=(.+)", said):
        yield from map(Path, listed.split(":"))


def existing(names: Iterable[str]) -> list[Path]:
    """The paths among `names` that are files."""
    return [Path(name) for name in names if os.path.isfile(name)]  # noqa: PTH113 (Path's raises on a long name)


def _takes_path(option: str) -> bool:
    return bool(re.fullmatch(r"-[IL]|--?(i\w+|internal-[\w-]+|rpath[\w-]*|sysroot)", option))


def _words(line: str) -> list[str]:
    try:
        return shlex.split(line)
    except ValueError:  # a wrapper's own remark
        return []
