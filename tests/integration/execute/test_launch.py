import shutil
from pathlib import Path

import pytest

EXAMPLE = Path(__file__).parents[3] / "examples" / "test_swap.py"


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
