"""docs/api.md, and the docstrings from which ci/api.py writes it."""

import doctest
import runpy
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

from lanewise.model.capabilities import FEATURES, OPTIONAL_TYPES

api = SimpleNamespace(**runpy.run_path(str(Path(__file__).parents[2] / "ci" / "api.py")))
PARTS = api.contents()
NAMES = [entry for _, entries in PARTS.values() for entry in entries]
ENTRIES = [*NAMES, *(member for entry in NAMES for member in (*entry.attributes, *entry.methods))]
DOCSTRINGS = {heading: text for heading, (text, _) in PARTS.items()} | {each.title: each.docstring for each in ENTRIES}
PUBLIC = {name: getattr(module, name) for module in api.MODULES for name in module.__all__}


def test_the_page_is_current():
    assert api.PAGE.read_text(encoding="utf-8") == api.page(), "run `python ci/api.py`"


def test_every_public_name_has_a_heading():
    assert [name for name in PUBLIC if f"\n### `{name}`\n" not in api.page()] == []


@pytest.mark.parametrize("entry", ENTRIES, ids=lambda entry: entry.title.strip("`"))
def test_each_name_and_each_parameter_is_described(entry):
    sections = api.sections(entry.docstring)
    described = [name for name, sort, text in api.items(sections.get("Parameters", "")) if sort and text.strip()]
    assert sections[""].endswith(".")
    assert tuple(described) == entry.parameters


def test_the_marker_lists_every_feature():
    assert [name for name in (*FEATURES, *OPTIONAL_TYPES) if f"`{name}`" not in DOCSTRINGS["`requires`"]] == []


@pytest.mark.parametrize("title", [title for title, text in DOCSTRINGS.items() if ">>>" in text])
def test_the_examples_give_what_they_show(title):
    examples = doctest.DocTestParser().get_doctest(
        DOCSTRINGS[title], {"np": np, "pytest": pytest, **PUBLIC}, title, None, 0
    )
    result = doctest.DocTestRunner(verbose=False).run(examples)
    assert (result.failed, result.attempted > 0) == (0, True)
