"""The part of a file that a kernel needs gives its globals the values that the whole file would."""

import ast

import pytest

from lanewise.backends.compilers.python_slice import needed_by


@pytest.mark.parametrize(
    "text",
    [
        "N = 1\nN += 1\ndef k(): return N\nimport absent\nabsent.run(k)",
        "T = {}\nT['n'] = 2\ndef k(absent=0): return T['n']\nimport absent",
        "T = []\nfor i in (1, 1): T.append(i)\ndef k(): return sum(T)\nk.launch()",
        "from math import *\ndef two(): return ceil(1.5)\n@absent.autotune(1)\ndef k(): return two()",
        "N = 1\ndef configure():\n  global N\n  N = 2\nconfigure()\ndef k(): return N",
        "try:\n  import absent as N\nexcept ImportError:\n  N = 2\ndef k(): return N",
    ],
)
def test_it_runs_alone_and_alike(text):
    exec(compile(needed_by("k", ast.parse(text), ["autotune"]), "k.py", "exec"), made := {})
    assert made["k"]() == 2
