"""What holds for kernels written in Python whether or not their compilers are installed."""

import json
import sys
from pathlib import Path

import numpy as np
import pytest

from lanewise import Kernel
from lanewise.backends.compilers.python_module import PythonModule
from lanewise.model.errors import Failure, Kind
from lanewise.model.python_files import PythonFunction, imported_files
from lanewise.model.stages import Unit

NUMBA_CUDA = """
    import numpy
    from types import SimpleNamespace as Names
    implementation, gpus, config = "NVIDIA", [0], Names(ENABLE_CUDASIM={simulated})
    def select_device(index): return Names(compute_capability=(9, 0))
    def compile_ptx(*arguments, cc): raise AttributeError("module 'numpy' has no attribute 'row_stack'")
"""


@pytest.mark.parametrize(
    "given", ["kernels.py", "kernels:swap", "kernels.py:", "def swap(x): pass", print, Path("k.py")]
)
def test_a_kernel_is_named_by_file_and_function(given):
    with pytest.raises((TypeError, ValueError), match=r'dpex= must be "file\.py:function"'):
        Kernel("swap", dpex=given)


def test_a_path_counts_from_the_file_that_names_it_and_then_from_the_current_folder(project, monkeypatch):
    monkeypatch.chdir(project.folder)
    function = PythonFunction.parse("dpex", "k.py:f", project.folder / "tests")
    with pytest.raises(Failure, match=r"tests/k\.py, nor"):
        function.file()
    for name in ("k.py", "tests/k.py"):
        project.write(name, "")
        assert function.file() == project.folder / name


def test_imports_are_followed_through_packages(project):
    texts = {"a.py": "from p.q import r", "p/__init__.py": "", "p/q/r.py": "from .. import s", "p/s.py": "import a ("}
    for name, text in {**texts, "unused.py": ""}.items():
        project.write(name, text)
    assert set(imported_files("import numpy, a", [project.folder])) == {project.folder / name for name in texts}


def test_each_file_gets_the_modules_beside_it_and_leaves_none_behind(project):
    path, text = list(sys.path), "from beside import NAME\ndef name(): return NAME"
    for name in "ab":
        project.write(f"{name}/beside.py", f"NAME = {name!r}")
        module = PythonModule(Unit("dpex", "cpu", text, ("name",), (f"-I{project.folder / name}",)), "numba-dpex")
        assert module.function("name")() == name
    assert ("beside" in sys.modules, sys.path) == (False, path)
    with pytest.raises(Failure, match="no function called nome; it has name"):
        module.function("nome")


@pytest.mark.parametrize("text", ["import no_such_module", "def (", "raise SystemExit(0)"])
def test_a_file_that_does_not_import_fails_to_compile(text):
    with pytest.raises(Failure) as raised:
        PythonModule(Unit("dpex", "cpu", text, ("f",), ()), "numba-dpex")
    assert raised.value.kind is Kind.COMPILE


def test_other_devices_skip_the_suite_and_name_the_device_to_use(project, host):
    run = project.run("python", "--tier", "smoke", "--device", "host:32")
    reasons = {case["reason"].partition(":")[0] for case in run.cases.values()}
    assert (run.code, reasons) == (6, {"needs --device numba-cuda", "needs --device numba-cuda or dpex"})


def test_a_build_says_that_it_cannot_pack_them(project, host):
    run = project.run("python", "--tier", "smoke", "--target", "host:32", command="build")
    assert (run.code, "`lanewise build` cannot pack" in run.output) == (6, True)
    refused = project.run("python", "--target", "numba-cuda", command="build")
    assert (refused.code, "cannot build or pack for numba-cuda" in refused.output) == (4, True)


def test_a_run_that_does_not_name_them_never_starts_them(project, host):
    (project.folder / project.write("env/bin/python", "#!/bin/sh\ntouch started\n")).chmod(0o755)
    project.environment |= {"LANEWISE_DPEX": "env", "LANEWISE_NUMBA_CUDA": "env", "CUDA_VISIBLE_DEVICES": ""}
    project.write("site/dpctl.py", "raise ImportError")  # the host devices start sooner
    project.add_to_path("site")
    run = project.run("warp/test_masks.py::test_numbering[size=32]")
    assert (run.code, "dpex" in run.output, (project.folder / "started").exists()) == (0, False, False)
    assert project.run("python", "--tier", "smoke", "--device", "dpex").code == 6
    assert (project.folder / "started").exists()


@pytest.mark.parametrize(
    ("arguments", "code", "words"),
    [
        (["--device", "dpex"], 6, "LANEWISE_DPEX names nowhere, which has no bin/python"),
        (["--device", "dpex", "--toolchain", "."], 6, "--toolchain names"),
        (["--device", "dpex:0"], 4, "this back end's are dpex"),
        (["--device", "numba-cuda", "--compiler-option=-G"], 6, "would ignore -G"),
    ],
)
def test_what_cannot_be_followed_is_refused(project, arguments, code, words):
    project.environment["LANEWISE_DPEX"] = "nowhere"
    run = project.run("python", "--tier", "smoke", *arguments)
    assert (run.code, words in run.output) == (code, True), run.output


@pytest.mark.parametrize(
    ("simulated", "cause", "fix"),
    [(0, "does not compile with NumPy", "numpy<2.5"), (1, "simulator", "unset NUMBA_ENABLE_CUDASIM")],
)
def test_devices_gives_the_cause_and_the_fix(project, simulated, cause, fix):
    """The stand-in fails as numba-cuda 0.30.4 does under NumPy 2.5."""
    project.write("site/numba/__init__.py", "")
    project.write("site/numba/cuda.py", NUMBA_CUDA.format(simulated=simulated))
    project.write("site/numba_cuda.py", "")
    project.write("site/numba_cuda-0.30.4.dist-info/METADATA", "Name: numba-cuda\nVersion: 0.30.4\n")
    project.add_to_path("site")
    # An environment with no dpex, and no Lanewise either.
    site = Path(np.__file__).parent.parent
    project.module("venv", "--without-pip", "bare")
    for package in ("packaging", "numpy", "numpy.libs"):
        (next(project.folder.glob("bare/lib/python*/site-packages")) / package).symlink_to(site / package)
    project.environment |= {"LANEWISE_DPEX": "bare", "LANEWISE_NUMBA_CUDA": ""}
    backends = {each["backend"]: each for each in json.loads(project.lanewise("devices", "--json").output)}
    numba_cuda, dpex = backends["numba-cuda"], backends["dpex"]
    assert (numba_cuda["state"], cause in numba_cuda["cause"], fix in numba_cuda["fix"]) == ("broken", True, True)
    assert (dpex["state"], "ci/install-dpex" in dpex["fix"]) == ("not installed", True), dpex
