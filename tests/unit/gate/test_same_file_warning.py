"""Two runs whose compilers differ only in what lies around them."""

from pathlib import Path

import pytest

from lanewise.gate.diff_runs import warnings
from lanewise.results.reader import Run

GCC = {"name": "gcc", "version": "12", "path": "/bin/c++", "sha256": "a", "support_sha256": "b"}


def run(compiler, *options):
    devices = [{"name": "host:32", "target": "host/32", "compiler": GCC | compiler}]
    return Run(Path(), {"devices": devices, "options": {"compiler_options": list(options)}}, [])


@pytest.mark.parametrize(
    ("new", "warned"),
    [
        (run({"support_sha256": "c"}), True),
        (run({}), False),
        (run({"support_sha256": "c"}, "-O0"), False),
        (run({"support_sha256": "c", "sha256": "d"}), False),
    ],
)
def test_a_diff_says_when_only_the_support_differs(new, warned):
    said = "same compiler file for host/32, /bin/c++: only its other programs, libraries or headers differ"
    assert any(said in warning for warning in warnings(run({}), new)) is warned
