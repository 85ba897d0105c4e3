"""A user's Python kernels on the real compilers. ci/extended runs this for dpex; numba-cuda needs a GPU."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from lanewise.support.registry import load_backend

ROOT = Path(__file__).parents[4]
DIALECTS = {
    "dpex": {
        "head": "import numba_dpex as dpex\nkernel, helper = dpex.kernel, dpex.device_func",
        "item": "item, ",
        "i": "item.get_global_id(0)",
        "j": "item.get_global_id(1)",
        "greedy": "def greedy(item, x, y, shared=dpex.kernel_api.LocalAccessor(1 << 22, np.int32)):\n    pass",
    },
    "numba-cuda": {
        "head": "from numba import cuda\nkernel, helper = cuda.jit, cuda.jit(device=True)",
        "item": "",
        "i": "cuda.grid(1)",
        "j": "cuda.grid(2)[1]",
        "greedy": "def greedy(x, y):\n    s = cuda.shared.array(99999, np.int32)\n    s[x[0]] = 1\n    y[0] = s[x[1]]",
    },
}
KERNELS = """\
import numpy as np
from helpers import scaled
{head}
def undecorated({item}x, y):
    y[{i}] = scaled(x[{i}])
right = kernel(undecorated)
@kernel
def wrong({item}x, y):
    y[{i}] = scaled(x[{i}]) + ({i} == 37)
@kernel
def overrun({item}x, y):
    y[{i} + 1] = 0
@kernel
def lazy({item}x, y):
    if {i} < 60:
        y[{i}] = scaled(x[{i}])
@kernel
def mistyped({item}x, y):
    y[{i}] = x.no_such_thing
@kernel
def grid({item}y, nothing, offset, small, fraction):
    y[{i}, {j}] += 100 * {i} + nothing.shape[1] + offset[0] + np.int64(small * fraction)
@kernel
def count({item}y):
    y[{i}] += 1
@kernel
def swap({item}x, y):
    x[{i}] += 1
    cuda.cg.this_grid().sync()
    y[{i}] = x[63 - {i}]
@kernel
def fill({item}value, y):
    y[0] = value
@kernel
def endless({item}y):
    while y[0] == 0:
        y[1 + y[1] % 2] += 1
{greedy}
"""
HELPERS = "{head}\n@helper\ndef scaled(x):\n    return x * {factor}\n"


def write_kernels(project, device):
    for folder, factor in (("tests", 2), ("tests/other", 3)):
        project.write(f"{folder}/kernels.py", KERNELS.format(**DIALECTS[device]))
        project.write(f"{folder}/helpers.py", HELPERS.format(**DIALECTS[device], factor=factor))


@pytest.fixture(scope="module", params=DIALECTS)
def name(request, need):
    need(request.param)
    return request.param


@pytest.fixture(scope="module")
def finished(name, shared_project):
    """From the folder above the tests, in which their relative paths lead nowhere."""
    write_kernels(shared_project, name)
    shared_project.write("tests/unparsable.py", "def right(:\n")
    shutil.copy(ROOT / "tests/samples/python_launches.py", shared_project.folder / "tests/test_launches.py")
    run = shared_project.run("tests", "--device", name, "--triage", "0")
    assert (run.code, run.complete) == (1, True), run.output
    return run


def test_a_null_pointer_is_a_skip(finished, name):
    assert finished.cases["test_a_null_pointer"]["reason"] == f"needs null pointers, which {name} cannot pass"


def test_right_kernels_pass(finished, name):
    passed = {
        test for test, case in finished.cases.items() if (case["status"], case["execution"]) == ("pass", "native")
    }
    assert passed == {
        "test_double[right]",
        "test_double[undecorated]",
        "test_offsets",
        "test_each_type_gets_its_own_build",
        "test_shapes_scalars_and_dimensions",
        "test_a_kernel_runs_once",
        "test_two_folders_keep_their_own_modules",
        "test_unoptimised",
        *["test_a_narrow_scalar", "test_cooperative"] * (name == "numba-cuda"),
    }, finished.output


@pytest.mark.parametrize(
    ("case", "kinds", "execution", "words"),
    [
        ("test_double[wrong]", "mismatch", "native", "1 of 64"),
        ("test_double[overrun]", "overrun", "native", "element 64 of argument 2"),
        ("test_double[lazy]", "unwritten", "native", "4 of 64"),
        ("test_double[mistyped]", "compile", "compiled", "no_such_thing"),
        ("test_double[absent]", "error", None, "kernels.py has no function called absent; it has"),
        ("test_file[nowhere.py]", "error", None, "tests/nowhere.py, nor"),
        ("test_file[unparsable.py]", "compile", "compiled", "SyntaxError: invalid syntax (unparsable.py, line 1)"),
        ("test_strange_option", "error", None, "not --use_fast_math"),
        ("test_too_few_arguments", "launch", "compiled", "takes 2 arguments, but got 1"),
        ("test_too_much_shared_memory", "launch compile", "compiled", ""),
    ],
)
def test_each_fault_has_its_kind_and_its_cause_in_the_first_line(finished, case, kinds, execution, words):
    result = finished.cases[case]
    assert (result["status"], result["kind"] in kinds.split(), result["execution"]) == ("fail", True, execution), result
    assert words in result["detail"].partition("\n")[0]


def test_dpex_says_which_scalars_it_cannot_pass(finished, name):
    assert ("cannot pass a scalar of int8" in finished.cases["test_a_narrow_scalar"].get("detail", "")) == (
        name == "dpex"
    )


def test_a_typing_error_names_the_users_line(finished):
    assert 'tests/kernels.py", line 20' in finished.cases["test_double[mistyped]"]["detail"]


def test_the_results_name_every_compiler(finished, name):
    compiler = finished.lines[0]["devices"][0]["compiler"]
    own, beneath = {"dpex": ("numba-dpex", "opencl runtime 20"), "numba-cuda": ("numba-cuda", "NVVM 1")}[name]
    assert (compiler["name"], len(compiler["sha256"]), len(compiler["support_sha256"])) == (own, 64, 64)
    assert compiler["build"].startswith(beneath)


def test_the_example_passes_and_compiling_is_not_on_its_deadline(project, name):
    """Importing this kernel takes longer than a launch may."""
    for file in ROOT.glob("examples/*reverse*.py"):
        slowly = "" if file.name.startswith("test") else "import time\ntime.sleep(1.5)\n"
        project.write(file.name, file.read_text() + slowly)
    run = project.run("test_reverse.py", "--device", name, "--timeout", "1")
    assert (run.code, run.cases["test_reverse"]["compared"]) == (0, 320), run.output


def test_a_failure_is_triaged_and_replays_without_the_users_files(project, name):
    write_kernels(project, name)
    shutil.copy(ROOT / "tests/samples/python_launches.py", project.folder / "tests/test_launches.py")
    (case,) = project.run("tests", "--device", name, "-k", "wrong").cases.values()
    assert case["triage"] == {"fresh_process": "fails", "built_alone": "fails", "optimiser_off": "fails"}
    shutil.rmtree(project.folder / "tests")
    folder = project.folder / "out1" / case["replay"]
    assert {"kernel.py", "include/helpers.py"} <= set(json.loads((folder / "replay.json").read_text())["files"])

    interpreter = load_backend(name).interpreter(None)
    python = interpreter.environment / "bin/python" if interpreter.environment else sys.executable
    alone = subprocess.run([python, folder / "replay.py"], env=os.environ | interpreter.variables, capture_output=True)
    assert (alone.returncode, b"fails: 1 of 64" in alone.stdout) == (1, True), alone
    replayed = project.lanewise("replay", folder)
    assert (replayed.code, "fails: 1 of 64" in replayed.output) == (1, True), replayed.output


def test_a_launch_that_dpexs_runtime_drops_does_not_pass(project, need):
    """The kernel's file turns off the check of limits, and so stands for a GPU with one that Lanewise does not know."""
    need("dpex")
    unchecked = "import lanewise.backends.runtimes.dpex as driver\ndriver.DpexDriver._check_fit = lambda *_: None\n"
    greedy = "def k(item, y, s=dpex.kernel_api.LocalAccessor(1 << 22, np.int32)):\n    s[0] = y[0]\n    y[0] = s[0]"
    project.write("k.py", f"import numpy as np, numba_dpex as dpex\n{unchecked}{greedy}")
    project.write(
        "test_a.py",
        """
        import numpy as np
        from lanewise import InOut, Kernel, assert_exact
        X = np.ones(1, np.int32)
        def test_a(device): assert_exact(*device.launch(Kernel("k", dpex="k.py:k"), InOut(X), threads=1), X)
        """,
    )
    case = project.run("test_a.py", "--device", "dpex", "--triage", "0").cases["test_a"]
    assert (case.get("kind"), "the runtime refused" in case.get("detail", "")) == ("crash", True), case


def test_an_endless_kernel_times_out_alone(project, need):
    need("dpex")
    write_kernels(project, "dpex")
    project.write(
        "tests/test_it.py",
        """
        import numpy as np, pytest
        from lanewise import InOut, Kernel
        @pytest.mark.parametrize("name", ["endless", "count"])
        def test(device, name):
            device.launch(Kernel(name, dpex=f"kernels.py:{name}"), InOut(np.zeros(3, np.int32)), threads=1)
        """,
    )
    run = project.run("tests", "--device", "dpex", "--timeout", "1", "--triage", "0")
    assert [case.get("kind") for case in run.cases.values()] == ["timeout", None], run.output


def test_the_smoke_tier_passes_and_the_rest_skips_with_its_reason(project, name):
    run = project.run("python", "regress", "--tier", "smoke", "--device", name)
    reasons = {case["reason"] for case in run.cases.values() if case["status"] == "skip"}
    own = {"numba-dpex has no sub-group operations"} if name == "dpex" else set()
    assert (run.code, reasons) == (0, {f"{name} runs only kernels written in Python for it", *own}), run.output


def test_the_suite_catches_planted_faults(project, name):
    faults = {
        "dpex": {"group_barrier(group)": "pass", "group_barrier(item.get_group())": "pass"},
        "numba-cuda": {
            "def by_operand(mask, value, operand):": "def by_operand(mask, value, operand):\n        operand ^= 1",
            "int32(builtin(mask, predicate))": "int32(builtin(mask, predicate > 0))",
            "match_any_sync(mask, key)": "match_any_sync(mask, int32(key))",
            "cuda.syncthreads()": "return",
        },
    }[name]
    project.write(
        "site/planted.py",
        f"""
        from functools import reduce
        from lanewise.kernels import python
        sound, faults = python._text, {list(faults.items())}
        python._text = lambda *file: reduce(lambda text, fault: text.replace(*fault), faults, sound(*file))
        """,
    )
    project.add_to_path("site")
    run = project.run("python", "--tier", "smoke", "--device", name, "--triage", "0", "-p", "planted")
    kinds = {case.get("kind") for case in run.cases.values() if case["status"] != "skip"}
    assert (run.code, kinds - {"unwritten"}) == (1, {"mismatch"}), run.output


def test_numba_cuda_takes_records_declared_types_and_large_dynamic_memory(project, need):
    need("numba-cuda")
    project.write(
        "kernels.py",
        """
        import numpy as np
        from numba import cuda
        @cuda.jit("void(float32[:], float32[:])", cache=True)
        def declared(x, y): y[0] = x[0]
        @cuda.jit
        def field(x, y): y[0] = x[0].b
        @cuda.jit
        def last(x, y):
            shared = cuda.shared.array(0, np.float32)
            shared[15_000] = x[0]
            y[0] = shared[shared.size - 1]
        @cuda.jit(debug=True, opt=False)
        def raises(x, y): raise ValueError("as asked")
        """,
    )
    project.write(
        "test_it.py",
        """
        import numpy as np, pytest
        from lanewise import Kernel, Out, assert_exact
        ONE, RECORD = np.ones(1, "f4"), np.array([(7, 1)], np.dtype([("a", "i1"), ("b", "f4")], align=True))
        CASES = [("declared", ONE), ("declared", np.ones(1, "i4")), ("field", RECORD), ("last", ONE), ("raises", ONE)]
        @pytest.mark.parametrize(("name", "x"), CASES)
        def test(device, name, x):
            kernel = Kernel(name, numba_cuda=f"kernels.py:{name}", shared_bytes=60_004 * (name == "last"))
            assert_exact(*device.launch(kernel, x, Out(1, "f4"), threads=1), ONE)
        """,
    )
    run = project.run("test_it.py", "--device", "numba-cuda", "--triage", "0")
    assert [case.get("kind") for case in run.cases.values()] == [None, "launch", None, None, "crash"], run.output
