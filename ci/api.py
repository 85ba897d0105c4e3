"""Write docs/api.md from the docstrings of the public names, which are in NumPy's format.

python ci/api.py
"""

import inspect
import re
import textwrap
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from types import ModuleType
from typing import Any

import lanewise
from lanewise import layout, oracles, plugin
from lanewise.plugin import marker

PAGE = Path(__file__).parents[1] / "docs" / "api.md"
MODULES = (lanewise, oracles, layout)
_FIRST = ("Kernel", "Device", "Out", "InOut", "Pointer", "Struct", "mma_bits", "mma_bound")  # then as in __all__
_LISTS = ("Parameters", "Returns", "Raises")
_OPENING = """\
# API reference

<!-- Generated from the docstrings by `python ci/api.py`. Edit the docstrings, and not this page. -->

This page describes every public Python name. To learn how they work together, read [Writing tests](writing-tests.md).
These names, the command line and the [file formats](results.md) stay compatible between releases. Everything else in
the package is private and can change.

The examples assume that you have imported `numpy as np`, `pytest` and the names on this page.
"""


@dataclass(frozen=True)
class Entry:
    """One public name, or one method of a public class."""

    title: str
    docstring: str
    usage: str = ""  # how it is called
    parameters: tuple[str, ...] = ()
    attributes: tuple["Entry", ...] = ()
    methods: tuple["Entry", ...] = ()


def sections(docstring: str) -> dict[str, str]:
    """The text under each heading. The text before the first heading is under ""."""
    opening, *rest = re.split(r"^(\w[\w ]*)\n-{3,}\n", docstring, flags=re.MULTILINE)
    return {"": opening.strip(), **{name: text.strip() for name, text in zip(rest[::2], rest[1::2], strict=True)}}


def items(section: str) -> list[tuple[str, str, str]]:
    """The name, the type and the description of each item of a section such as Parameters."""
    return re.findall(r"^(\S.*?)(?: : (.*))?$((?:\n +.*)*)", section, re.MULTILINE)


def contents() -> dict[str, tuple[str, list[Entry]]]:
    """The introduction and the entries of each part of the page, by its heading."""
    keywords = marker._KEYWORDS
    usage = f"@pytest.mark.requires({', '.join(f'{keyword}=None' for keyword in keywords)})"
    fixtures = [
        Entry("The `device` fixture", _docstring(plugin._DeviceFixture.device)),
        Entry("The `rng` fixture", _docstring(plugin._RngFixture.rng)),
        Entry("`requires`", _docstring(marker), usage, keywords),
    ]
    return {
        "Kernels, launches and comparisons": ("Import these names from `lanewise`.", _entries(lanewise)),
        "Fixtures and the marker": ("Installing Lanewise adds these to pytest. No `conftest.py` is needed.", fixtures),
        "Oracles": (_docstring(oracles), _entries(oracles)),
        "Layouts": (_docstring(layout), _entries(layout)),
    }


def page() -> str:
    """The text of docs/api.md."""
    parts = contents()
    index = [
        _filled(f"{_link(heading)}: {', '.join(_link(entry.title) for entry in entries)}", bullet=True)
        for heading, (_, entries) in parts.items()
    ]
    blocks = [_OPENING.strip(), "\n".join(index)]
    for heading, (introduction, entries) in parts.items():
        blocks += [f"## {heading}", *_docstring_blocks(introduction)]
        blocks += [block for entry in entries for block in _entry_blocks(entry, "###")]
    return "\n\n".join(blocks) + "\n"


def _entries(module: ModuleType) -> list[Entry]:
    names = sorted(module.__all__, key=lambda name: _FIRST.index(name) if name in _FIRST else len(_FIRST))
    return [_entry(name, getattr(module, name)) for name in names]


def _entry(name: str, value: Any) -> Entry:
    members = vars(value) if inspect.isclass(value) else {}
    public = {key: member for key, member in members.items() if key == "__call__" or not key.startswith("_")}
    attributes = tuple(Entry(key, _docstring(each)) for key, each in public.items() if isinstance(each, property))
    methods = tuple(_entry(f"{name}.{key}", each) for key, each in public.items() if inspect.isfunction(each))
    # Users call neither of these: a fixture makes the Device, and an exception is only caught.
    is_called = value is not lanewise.Device and not (inspect.isclass(value) and issubclass(value, Exception))
    usage, parameters = _usage(name, value) if is_called else ("", ())
    return Entry(f"`{name}`", _docstring(value), usage, parameters, attributes, methods)


def _usage(name: str, function: Callable[..., object]) -> tuple[str, tuple[str, ...]]:
    """The call without annotations, and the names of its parameters."""
    given = inspect.signature(function).parameters.values()
    parameters = [each.replace(annotation=each.empty) for each in given if each.name != "self"]
    if "." in name:  # a method is shown on an instance, as in device.launch(...)
        name = re.sub(r"(?<=[a-z])(?=[A-Z])", "_", name).lower().removesuffix(".__call__")
    call = f"{name}{inspect.Signature(parameters)}".replace("'", '"')
    return call, tuple("*" * (each.kind is each.VAR_POSITIONAL) + each.name for each in parameters)


def _docstring(value: object) -> str:
    return inspect.cleandoc(value.__doc__ or "")


def _entry_blocks(entry: Entry, level: str) -> Iterator[str]:
    yield f"{level} {entry.title}"
    if entry.usage:
        indent = " " * (entry.usage.index("(") + 1)
        yield _code(textwrap.fill(entry.usage, 100, subsequent_indent=indent))
    yield from _docstring_blocks(entry.docstring)
    if entry.attributes:
        yield "**Attributes**"
        yield "\n".join(_filled(f"`{each.title}`: {each.docstring}", bullet=True) for each in entry.attributes)
    for method in entry.methods:
        yield from _entry_blocks(method, f"{level}#")


def _docstring_blocks(docstring: str) -> Iterator[str]:
    for heading, text in sections(docstring).items():
        if heading:
            yield f"**{heading}**"
        if heading in _LISTS:
            yield "\n".join(
                _filled(f"`{name}`{f' ({sort})' * bool(sort)}: {description}", bullet=True)
                for name, sort, description in items(text)
            )
        else:
            yield from (_code(each) if each.startswith(">>>") else _filled(each) for each in text.split("\n\n"))


def _code(text: str) -> str:
    """A signature is marked as text, or `ruff format` would rewrite it."""
    return f"```{'pycon' if text.startswith('>>>') else 'text'}\n{text}\n```"


def _filled(text: str, *, bullet: bool = False) -> str:
    linked = re.sub(r"\bdocs/([\w/-]+\.md)", r"[\1](\1)", " ".join(text.split()))
    first, rest = ("- ", "  ") if bullet else ("", "")
    return textwrap.fill(
        linked, 120, initial_indent=first, subsequent_indent=rest, break_long_words=False, break_on_hyphens=False
    )


def _link(title: str) -> str:
    anchor = re.sub(r"[^\w -]", "", title).replace(" ", "-").lower()
    return f"[{title}](#{anchor})"


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")
