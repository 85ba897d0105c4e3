"""The headers that are read whatever the macros are, and the lines of directives."""

import pytest

from lanewise.replay.directives import directives
from lanewise.replay.header_search import HeaderSearch

INCLUDE = '#include "inner.h"\n'


@pytest.mark.parametrize(
    ("outer", "kept"),
    [
        (INCLUDE, True),
        (f"#pragma once\n#ifndef G\n#define G\n{INCLUDE}#endif\n", True),
        (f"#if !defined(G)\n#define G 1\n#ifdef X\n#endif\n{INCLUDE}#endif\n", True),
        (f"#if 0\n#else\n{INCLUDE}#endif\n", True),
        (f"#ifdef X\n#else\n{INCLUDE}#endif\n", False),
        (f"#ifndef G\n{INCLUDE}#endif\n", False),
        (f"#ifndef G\n#define G\n#else\n{INCLUDE}#endif\n", False),
        (f"#ifndef G\n#define G\n#ifdef X\n{INCLUDE}#endif\n#endif\n", False),
        (f"#ifndef GIVEN\n#define GIVEN\n{INCLUDE}#endif\n", False),
        ('#ifdef X\n#define NAME "inner.h"\n#endif\n#include NAME\n', False),
    ],
)
def test_only_an_include_guard_is_no_condition(project, outer, kept):
    project.write("outer.h", outer)
    project.write("inner.h", "")
    search = HeaderSearch('#include "outer.h"', ["-DGIVEN=1"], project.folder, here_first=True, here_last=False)
    assert {path.name for path in search.certain()} == {"outer.h", *["inner.h"] * kept}


def test_a_directive_knows_its_line():
    text = '#define A \\\r\n 1\n/* a\nb */ #if /*\n*/ A\nR"(\n#no\n)";\n#endif'
    assert directives(text) == [("define", "A  1", 1), ("if", "A", 4), ("endif", "", 9)]
