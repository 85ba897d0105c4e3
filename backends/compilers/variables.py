"""The environment variables that steer a compiler, and so are as much a part of it as its files."""

import mmap
import os
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path

_IGC = "IGC_"  # it puts this before the name of each of its keys
_SET_BY_LANEWISE = ("AMD_COMGR_CACHE", "OCL_ICD_FILENAMES")
_NAMES_AN_OUTPUT = re.compile("LOG|DUMP|CACHE")
_LEADS_TO_FILES = re.compile(r"/|(?<![\w-])(?:@|-I|--?(?:include|imacros|isystem|iquote|idirafter))")


def read_by(prefixes: tuple[str, ...], files: Sequence[str]) -> dict[str, str]:
    """The variables that begin with one of `prefixes`, and that a compiler's `files` name.

    Other programs use the same prefixes, and their values may be secrets.
    """
    wanted = {name for name in os.environ if name.startswith(prefixes) and name not in _SET_BY_LANEWISE}
    found: set[str] = set()
    for file in files:
        if found == wanted:
            break
        with suppress(OSError, ValueError):  # gone, or empty
            found.update(_named_in(Path(file), wanted - found, prefixes))
    return {name: os.environ[name] for name in sorted(found)}


class Steering:
    """What settings add to a compiler's identity. A path counts by what it leads to."""

    def __init__(self, settings: Mapping[str, str]) -> None:
        self.words: list[str] = []
        self.files: list[str] = []
        self.complete = True
        for name, value in settings.items():
            if _NAMES_AN_OUTPUT.search(name) and "/" in value:
                continue
            if os.path.isfile(value):  # noqa: PTH113 (Path's raises on a name that is too long)
                self.words.append(name)
                self.files.append(value)
            else:
                self.words.append(f"{name}={value}")
                self.complete &= not _LEADS_TO_FILES.search(value)


def _named_in(file: Path, names: set[str], prefixes: tuple[str, ...]) -> Iterator[str]:
    with file.open("rb") as stream, mmap.mmap(stream.fileno(), 0, prot=mmap.PROT_READ) as content:
        held = tuple(each for each in prefixes if any(name.startswith(each) for name in names) and _has(content, each))
        for name in (name for name in names if name.startswith(held)):
            key = name.removeprefix(_IGC)
            # A linker may store a string as the end of another, but only a key in mixed case is unmistakable there.
            as_key = key != name and file.name.startswith("libig") and _has(content, "\0" * key.isupper() + key + "\0")
            if as_key or any(not re.match(rb"\w", after) for after in _followers(content, os.fsencode(name))):
                yield name


def _has(content: mmap.mmap, text: str) -> bool:
    return content.find(os.fsencode(text), 0) >= 0


def _followers(content: mmap.mmap, name: bytes) -> Iterator[bytes]:
    """The byte after each mention of `name`."""
    end = 0
    while (start := content.find(name, end)) >= 0:
        end = start + len(name)
        yield content[end : end + 1]
