import shutil
from pathlib import Path

import numpy as np
import pytest

from lanewise import InOut, Kernel, Out
from lanewise.model.arguments import check_argument
from lanewise.model.errors import Failure, UsageError
from lanewise.support.signature import check_signature

EXAMPLE = Path(__file__).parent.parent / "examples" / "test_swap.py"


@pytest.mark.parametrize("name", ["host:32", "sycl:cpu", "cuda"])
def test_launches_keep_their_promises(project, need, name):
    need(name)
    run = project.run(project.sample("launches"), "--device", name)
    statuses = {test: case["status"] for test, case in run.cases.items()}
    assert statuses == {test: "skip" if test.startswith("test_skip") else "pass" for test in statuses}, run.output
    assert len(statuses) == 8
    limit = run.lines[0]["devices"][0]["shared_bytes"]
    reason = f"needs {limit + 4} bytes of shared memory; the device has {limit}"
    assert run.cases["test_skip_too_much_shared_memory"]["reason"] == reason


def test_the_example_has_one_id_on_every_device(project, need):
    need("sycl:cpu", "host:32")
    shutil.copy(EXAMPLE, project.folder)
    run = project.run("test_swap.py", "--device", "sycl:cpu", "--device", "host")
    assert run.code == 0
    assert [(line["id"], line["target"], line["status"], line["execution"]) for line in run.lines[1:-1]] == [
        ("test_swap.py::test_swap", "sycl/cpu", "pass", "native"),
        ("test_swap.py::test_swap", "host/32", "pass", "emulated"),
        ("test_swap.py::test_swap", "host/64", "skip", None),
    ]
    assert "every case skipped on host:64" in run.output
    assert "No GPU was tested" in run.output


def test_a_kernel_built_for_another_sub_group_size_says_so(project, need):
    need("sycl:cpu")
    project.write("test_swap.py", EXAMPLE.read_text().replace("sub_group_size(32)", "sub_group_size(8)"))
    case = project.run("test_swap.py", "--device", "sycl:cpu").cases["test_swap"]
    assert case["kind"] == "sub_group_size"
    assert "needs sub-group size 32, but was built for 8" in case["detail"]


@pytest.mark.parametrize(
    ("declaration", "argument", "accepted"),
    [
        ("const float* __restrict__ x", np.zeros(1, np.float32), True),
        ("float* x", np.zeros(1), False),
        ("float* x", np.zeros(1, np.int32), False),
        ("global int *x", Out(1, np.uint32), True),
        ("int* x", InOut(np.zeros(1, np.float32)), False),
        ("const unsigned* x", np.zeros(2, np.float16), True),
        ("const unsigned* x", np.zeros(2, np.int64), False),
        ("char* x", np.zeros(2), True),
        ("float4* x", np.zeros(4, np.float32), True),
        ("float4* x", np.float32(1), False),
        ("int n", np.int32(1), True),
        ("int n", np.int64(1), False),
        ("int n", np.float32(1), False),
        ("int n", np.zeros(1, np.int32), False),
        ("Handle h /* , int not_one */", np.zeros(1), True),
        ("global int* x, local int* s", np.zeros(1, np.int32), True),
        ("local int* s, global int* x", np.zeros(1, np.int32), False),
        ("float x[]", np.zeros(1, np.float32), True),
    ],
)
def test_argument_types(declaration, argument, accepted):
    try:
        check_signature("k", f"void k({declaration}) {{}}", [argument], shared_bytes=16)
    except Failure:
        assert not accepted
    else:
        assert accepted


@pytest.mark.parametrize("argument", [1, 1.5, True, [1], None, np.array([None]), np.zeros(1, ">i4")])
def test_what_has_no_plain_meaning_is_refused(argument):
    with pytest.raises(TypeError, match="argument 3"):
        check_argument(3, argument)


@pytest.mark.parametrize(
    ("name", "keywords", "words"),
    [
        ("k", {}, "has no source"),
        ("a b", {"cuda": ""}, "entry function"),
        ("k", {"cuda": "src/k.cu"}, "for a file, give Path"),
        ("k", {"cuda": b""}, "takes a str or a Path"),
        ("k", {"cuda": "", "shared_bytes": -1}, "negative"),
        ("k", {"cuda": "", "options": {"cdua": []}}, "did you mean 'cuda'"),
    ],
)
def test_a_bad_kernel_is_refused(name, keywords, words):
    with pytest.raises((TypeError, ValueError, UsageError), match=words):
        Kernel(name, **keywords)
