"""Users' kernels in batches: fewer modules, and the very verdicts that they get alone."""

import io

import pytest
from elftools.elf.elffile import ELFFile

from lanewise import Kernel
from lanewise.build.options import DeviceOptions
from lanewise.execute.discovery import select_target
from lanewise.model.errors import Failure, Unavailable

# Batches of just two, or of one.
SIZE = "from lanewise.build import user_batches as b\nb.BATCH_COST, b._LEAST_BATCHES = {}, 1\n"


def run_in_batches_of(size, project, *arguments):
    project.write("conftest.py", SIZE.format(size))
    return project.run(*arguments)


def verdicts(run):
    """Without the compilers' logs, in which hiprtc names a temporary folder."""
    return [case | {"detail": case.get("detail", "").partition("\n")[0]} for case in run.outcomes]


@pytest.mark.parametrize("device", ["host:32", "sycl:cpu", "sim:gfx942", "cuda"])
def test_neighbours_do_not_change_a_verdict(project, need, device):
    need(device)
    chosen = {"sycl:cpu": "not (instances or signature or not_a or past)", "sim:gfx942": "not (signature or not_a)"}
    arguments = project.sample("neighbours"), "--device", device, "--triage", "0", "-k", chosen.get(device, "")
    batched, alone = (run_in_batches_of(size, project, *arguments) for size in (2, 1))
    assert verdicts(batched) == verdicts(alone)
    assert "fails in a batch" not in batched.output
    failed = {name[10:-1] for name, case in batched.cases.items() if case["status"] == "fail"}
    assert failed >= {"wrong1", "broken1", "borrows_a_helper1", "borrows_a_macro1"}
    assert failed.isdisjoint(f"{name}{at}" for name in ("namesakes", "macros", "types", "overloads") for at in "01")
    modules = [run.lines[-1]["compile"]["built"] + run.lines[-1]["compile"]["reused"] for run in (batched, alone)]
    assert modules[0] <= modules[1] - 4


MOODY = """
    import numpy as np, pytest
    from pathlib import Path
    from lanewise import Kernel, Out, assert_exact

    KERNELS = [Kernel("k", cuda=f'extern "C" __global__ void k(int* y) {{ y[0] = {n}; }}') for n in (1, 2)]
    runs = []

    @pytest.mark.parametrize(("n", "kernel"), enumerate(KERNELS, 1), ids=["first", "second"])
    def test_k(device, n, kernel):
        (y,) = device.launch(kernel, Out(1, np.int32), threads=1)
        runs.append(n)
        with Path("runs.log").open("a") as log:
            print(n, "batched" if device._in_user_batch else "alone", file=log)
        assert_exact(y, np.int32(n))
        assert WHEN
"""


@pytest.fixture
def moody(project, host):
    return lambda when="True": project.write("test_moody.py", MOODY.replace("WHEN", when))


def test_a_failure_that_only_a_batch_has_is_a_pass_with_a_warning(project, moody):
    project.toolchain("buggy", rewrite="sed '/k_lanewise/s/= 2/= 3/'")
    run = run_in_batches_of(2, project, moody(), "--device", "host:32", "--toolchain", "buggy")
    assert (run.code, "but it fails in a batch of kernels: 1 of 1" in run.output) == (0, True), run.output


def test_a_failure_that_does_not_repeat_is_not_taken_for_the_batchs(project, moody):
    run = run_in_batches_of(2, project, moody("n == 1 or runs.count(2) > 1"), "--device", "host:32")
    case = run.cases["test_k[second]"]
    assert (run.code, case["status"]) == (1, "flaky"), run.output
    assert "exactly the bits with which the test failed" in project.lanewise("replay", f"out1/{case['replay']}").output


@pytest.mark.parametrize(
    ("when", "kind"),
    [
        ("n == 1 or runs.count(2) % 2 == 0 or 1 / 0", "error"),
        ("n == 1 or runs.count(2) > 1 and pytest.xfail()", "mismatch"),
        ("n == 1 or runs.count(2) > 1 and {}[0]", "mismatch"),
    ],
    ids=["every other run", "then expected", "then otherwise"],
)
def test_the_first_failure_stands_if_reruns_end_otherwise_for_another_cause(project, moody, when, kind):
    case = run_in_batches_of(2, project, moody(when), "--device", "host:32", "--triage", "0").cases["test_k[second]"]
    assert (case["status"], case["kind"]) == ("fail", kind)


def test_the_failure_of_a_wider_fixture_is_kept(project, moody):
    tests = moody()
    fixture = "@pytest.fixture(scope='module', autouse=True)\ndef last():\n    yield\n    assert runs != [1, 2]"
    with (project.folder / tests).open("a") as file:
        print(fixture, file=file)
    assert run_in_batches_of(2, project, tests, "--device", "host:32", "--triage", "0").code == 1


@pytest.mark.parametrize(
    ("plugin", "more", "batches"),
    [
        ("", [], True),
        ("", ["-n", "1", "--lw-device", "host:32", "--dist", "loadfile"], True),
        ("", ["--pdb"], False),
        ("", ["--lw-no-batch"], False),
        ("def pytest_runtest_protocol(): pass", [], False),
    ],
)
def test_plain_pytest_batches_unless_a_test_cannot_be_run_again(project, moody, plugin, more, batches):
    project.write("conftest.py", SIZE.format(2) + plugin)
    project.write("lanewise.toml", '[require]\ndevices = ["host:32"]')
    assert project.pytest(moody(), *more).code == 0
    assert project.logged("runs.log") == [f"{n} {'batched' if batches else 'alone'}" for n in (1, 2)]


def test_a_pack_has_each_kernel_alone(project, moody):
    project.write("conftest.py", SIZE.format(2))
    built = project.run(moody(), "--target", "host:32", command="build")
    assert (built.code, project.run(moody(), "--prebuilt", "out1").code) == (0, 0), built.output
    assert project.logged("runs.log") == ["1 alone", "2 alone"]


REDUCTION = """
#include <cuda_fp16.h>
#define WIDTH {width}
typedef {type} T;
__device__ T across(T x) {{
    for (int step = WIDTH / 2; step; step /= 2) x += __shfl_xor_sync(~0u, x, step);
    return x;
}}
{linkage} __global__ void total(const T* x, T* y) {{
    {shared};
    parts[threadIdx.x] = across(x[threadIdx.x]);
    __syncthreads();
    y[threadIdx.x] = across(parts[threadIdx.x ^ 32]);
}}
"""


def nvrtc(lacking):
    target = select_target("sm_90", DeviceOptions()).devices["sm_90"]
    return lacking(str(target)) if isinstance(target, Unavailable) else target


def test_a_kernel_has_the_same_machine_code_and_cost_in_a_batch(lacking):
    target = nvrtc(lacking)
    kernels = [
        Kernel("total", cuda=REDUCTION.format(width=width, type=type, shared=shared, linkage=linkage))
        for width, linkage in ((2, ""), (4, 'extern "C"'), (32, ""))
        for type in ("int", "double", "__half", "float")
        for shared in ("__shared__ T parts[67]", "extern __shared__ T parts[]")
    ]

    def code(built):
        section = ELFFile(io.BytesIO(built.module.content)).get_section_by_name(f".text.{built.symbol}")
        return section.data(), built.facts

    try:
        target.builder.expect_users([(kernel, ()) for kernel in kernels], may_batch=True)
        for kernel in kernels:
            batched, alone = (target.builder.build(kernel, may_batch=way) for way in (True, False))
            assert len(batched.together) > len(alone.together) == 1
            assert code(batched) == code(alone)
    finally:
        target.close()


def test_nvrtcs_own_macros_outlast_a_text_that_redefines_them(lacking):
    target = nvrtc(lacking)
    texts = ("#undef NULL\n#define NULL 0", "#ifndef NULL\n#error\n#endif", "#ifdef NULL\n#error\n#endif")
    kernels = [Kernel("k", cuda=f"{text}\n__global__ void k() {{}}") for text in texts]
    try:
        target.builder.expect_users([(kernel, ()) for kernel in kernels[::2]], may_batch=True, share=0.01)
        modules = [target.builder.build(kernel, may_batch=True).module for kernel in kernels]
        assert [isinstance(module, Failure) for module in modules] == [False, False, True]
    finally:
        target.close()
