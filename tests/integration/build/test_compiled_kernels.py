"""`ptx=`, `cubin=` and `hsaco=`: what other compilers have made."""

import struct
from contextlib import closing

import pytest

from lanewise.build.chain import Choice
from lanewise.build.compilers import CompilerPool
from lanewise.build.options import DeviceOptions
from lanewise.model.errors import Unavailable
from lanewise.model.stages import DRIVER, Unit
from lanewise.support.registry import load_backend

TEXT = "template <unsigned N> __global__ void fill(int* y) { *y = N; }\ntemplate __global__ void fill<7>(int*);"
TEST = """
from pathlib import Path
import numpy as np, pytest
from lanewise import Kernel, Out, assert_exact

KERNELS = {{name: Kernel(entry, **{{form: Path(name)}}) for name, (entry, form) in {kernels!r}.items()}}

@pytest.mark.parametrize("kernel", KERNELS.values(), ids=list(KERNELS))
def test_it(device, kernel):
    assert_exact(*device.launch(kernel, Out(1, np.int32), threads=1), np.int32({expected}))
"""


@pytest.fixture
def compiled(lacking):
    def compile_for(dialect, arch, assembler=None):
        setup = DeviceOptions(Choice(assembler=assembler))
        try:
            with closing(CompilerPool.of(setup.chain(load_backend(dialect)), setup)) as pool:
                return pool.call("compile", Unit(dialect, arch, TEXT, (), ())).content
        except Unavailable as problem:
            return lacking(str(problem))

    return compile_for


def write(project, files, expected=7):
    """Each file's suffix is its keyword, and it is asked for `fill<7>` unless its name says otherwise."""
    for name, content in files.items():
        (project.folder / name).write_bytes(content)
    kernels = {name: ("fill<8>" if "misnamed" in name else "fill<7>", name.partition(".")[2]) for name in files}
    return project.write("test_it.py", TEST.format(kernels=kernels, expected=expected))


def require(run, expected):
    for name, (outcome, words) in expected.items():
        case = run.cases[f"test_it[{name}]"]
        said = case.get("detail") or case.get("reason") or ""
        assert (case.get("kind", case["status"]), words in said) == (outcome, True), run.output


def bundle(*modules):
    at = 32 + 25 * len(modules)
    offsets = [at + sum(map(len, modules[:index])) for index in range(len(modules))]
    entries = (
        struct.pack("<QQQ", offset, len(module), 1) + b"-" for offset, module in zip(offsets, modules, strict=True)
    )
    return b"".join([b"__CLANG_OFFLOAD_BUNDLE__", struct.pack("<Q", len(modules)), *entries, *modules])


def test_a_code_object_runs_and_speaks_for_no_compiler(project, need, compiled):
    need("sim:gfx942")
    own, other = compiled("hip", "gfx942"), compiled("hip", "gfx1100")
    files = {"own.hsaco": own, "bundle.hsaco": bundle(b"", other, own), "other.hsaco": other}
    file = write(
        project, files | {"misnamed.hsaco": own, "cut.hsaco": own[:-200], "text.hsaco": b"hello", "own.cubin": own}
    )
    require(
        project.run(file, "--device", "sim:gfx942"),
        {
            "own.hsaco": ("pass", ""),
            "bundle.hsaco": ("pass", ""),
            "other.hsaco": ("skip", "needs gfx1100"),
            "misnamed.hsaco": ("launch", "it has fill<7u>"),
            "cut.hsaco": ("error", "cut short"),
            "text.hsaco": ("error", "is not a valid hsaco module"),
            "own.cubin": ("skip", "needs back end cuda"),
        },
    )
    chosen = file, "-k", "own.hsaco", "--device", "sim:gfx942"
    one, another = project.run(*chosen), project.run(*chosen, "--compiler", "clang")
    assert (one.cases["test_it[own.hsaco]"]["stages"], "tested only a prebuilt binary" in another.output) == ([], True)
    diff = project.lanewise("diff", "out2", "out3")
    assert (diff.code, "they built no case" in diff.output) == (7, True), diff.output
    named = project.run(*chosen, "--toolchain", one.lines[0]["devices"][0]["compiler"]["path"].rpartition("/lib/")[0])
    assert (named.code, "does not compile this kernel's hsaco" in named.output) == (6, True), named.output


def test_a_binary_fails_from_a_pack_and_in_its_replay(project, need, compiled):
    need("sim:gfx942")
    file = write(project, {"own.hsaco": compiled("hip", "gfx942")}, expected=8)
    assert project.run(file, "--target", "gfx942", command="build").code == 0
    for options in (("--prebuilt", "out1"), ()):
        (case,) = project.run(file, "--device", "sim:gfx942", *options).outcomes
        assert (case["kind"], case["triage"]["optimiser_off"][:9], "stage" in case) == ("mismatch", "not tried", False)
    assert project.lanewise("replay", "out3").code == 1
    assert project.lanewise("replay", "out3", "--compiler", "clang").code == 4


@pytest.mark.parametrize("where", [("build", "--target", "sm_90"), ("run", "--device", "cuda")], ids=["build", "gpu"])
def test_ptx_enters_at_the_assembler_and_a_cubin_after_it(project, need, compiled, where):
    command, *options = where
    if command == "run":
        need("cuda")
    ptx = compiled("cuda", "sm_80", DRIVER)
    files = {
        "old.ptx": b"\xef\xbb\xbf" + ptx.replace(b"\n", b"\r\n"),
        "exclusive.ptx": compiled("cuda", "sm_90a", DRIVER),
        "later.ptx": ptx.replace(b"sm_80", b"sm_120"),
        "future.ptx": ptx.replace(b".version ", b".version 9"),
        "own.cubin": compiled("cuda", "sm_90"),
        "old.cubin": compiled("cuda", "sm_80"),
        "ptx.cubin": ptx,
    }
    run = project.run(write(project, files), *options, command=command)
    if run.lines[0]["devices"][0]["target"] != "cuda/sm_90":
        pytest.skip("these binaries are for sm_90")
    require(
        run,
        {
            **dict.fromkeys(("old.ptx", "exclusive.ptx", "own.cubin"), ("pass", "")),
            "later.ptx": ("skip", "needs sm_120"),
            "future.ptx": ("error", "use a newer --assembler"),
            "old.cubin": ("skip", "a cubin for sm_80"),
            "ptx.cubin": ("error", "pass it as ptx="),
        },
    )
    assert [stage["name"] for stage in run.cases["test_it[old.ptx]"]["stages"]] == ["ptxas"]
