"""The compiler that a run names is the one that it uses, or else the run stops."""

import zipfile

import pytest

from lanewise.backends import libraries
from lanewise.backends.compilers import cuda_headers, releases
from lanewise.build.toolchains import find_toolchain
from lanewise.model.errors import Unavailable, UsageError

ONE_CASE = "warp/test_masks.py::test_numbering[size=32]"


def test_a_release_is_installed_once_and_recorded(project):
    (project.folder / "wheels").mkdir()
    with zipfile.ZipFile(project.folder / "wheels" / "standin_cc-2.0.1-py3-none-any.whl", "w") as wheel:
        wheel.writestr("standin_cc-2.0.1.data/data/version", "2.0.1")
        wheel.writestr("standin_cc-2.0.1.dist-info/METADATA", "Metadata-Version: 2.1\nName: standin-cc\nVersion: 2.0.1")
        wheel.writestr("standin_cc-2.0.1.dist-info/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true")
        wheel.writestr("standin_cc-2.0.1.dist-info/RECORD", "")
    project.install_stand_in(PIP_NO_INDEX="1", PIP_FIND_LINKS=str(project.folder / "wheels"))
    arguments = ONE_CASE, "--target", "standin/sm_90", "--toolchain"
    first, second = (project.run(*arguments, "standin-cc==2.0.1", command="build") for _ in range(2))
    assert ["installing standin-cc 2.0.1" in run.output for run in (first, second)] == [True, False]
    folder = project.folder / "cache" / "v1" / "toolchains" / "standin-cc-2.0.1"
    compiler = second.lines[0]["devices"][0]["compiler"]
    assert (second.code, compiler["version"], compiler["path"]) == (0, "2.0.1", str(folder / "version"))

    absent = project.run(*arguments, "standin-cc==9.9.9", command="build")
    assert (absent.code, "installing standin-cc==9.9.9 failed" in absent.output) == (6, True)
    assert [path for path in folder.parent.iterdir() if path.is_dir()] == [folder]


@pytest.mark.parametrize(
    ("given", "words"),
    [
        ("", "not a folder"),
        ("nvrtx==12.9.86", "did you mean 'nvrtc'"),
        ("nvrtc==12.9", "full version"),
        ("nvrtc==../../1.2.3", "full version"),
    ],
)
def test_a_bad_name_installs_nothing(tmp_path, given, words):
    with pytest.raises(UsageError, match=words):
        find_toolchain(given, tmp_path, {"nvrtc": pytest.fail})


def test_nvrtc_comes_with_the_headers_of_its_own_release():
    assert releases.nvrtc("12.6.85")[1:] == [
        "nvidia-cuda-runtime-cu12==12.6.*",
        "nvidia-cuda-nvcc-cu12==12.6.*",
        "nvidia-cuda-cccl-cu12>=12,<12.7",
    ]
    assert releases.nvrtc("13.0.88")[1:] == [
        "nvidia-cuda-runtime==13.0.*",
        "nvidia-cuda-crt==13.0.*",
        "nvidia-cuda-cccl>=13,<13.1",
    ]


def test_a_toolchain_takes_its_own_headers_before_the_installed_ones(project):
    own = {"runtime": "cuda_fp16.h", "nvcc": "crt/host_defines.h", "cccl": "cuda/std/type_traits"}
    for part, header in own.items():
        project.write(f"nvidia/{part}/include/{header}", "")
    assert cuda_headers.folders(project.folder, (13, 0)) == [project.folder / f"nvidia/{part}/include" for part in own]


def test_a_folder_of_several_releases_is_refused(project):
    for name in ("12.4/lib/libnvrtc.so.12", "12.4/lib/libnvrtc.so.12.4", "12.6/lib/libnvrtc.so.12"):
        project.write(name, "")
    assert libraries.compiler_in(project.folder / "12.4", "libnvrtc.so.*").name == "libnvrtc.so.12"
    with pytest.raises(Unavailable, match="several compilers"):
        libraries.compiler_in(project.folder, "libnvrtc.so.*")


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["--device", "standin", "--toolchain", "site"], "not with"),
        (["--toolchain", "site"], "found no C++ compiler"),  # nor may the default device fall back on another
        (["--device", "host:32", "--compiler-option=--fmad=false"], "would ignore --fmad=false"),
        (["--device", "host:32", "--compiler-option=-std=c++71"], "nothing compiles with -std=c++71"),
    ],
)
def test_what_a_device_would_ignore_stops_the_run(project, host, arguments, words):
    project.install_stand_in()
    (project.folder / "site" / "standin.py").rename(project.folder / "standin.py")
    project.add_to_path(".")
    run = project.run(ONE_CASE, *arguments)
    assert (run.code, run.lines) == (6, [])
    assert words in run.output


def test_a_release_for_another_device_is_refused_before_it_is_installed(project):
    project.install_stand_in(PIP_NO_INDEX="1")
    run = project.run(ONE_CASE, "--device", "host:32", "--toolchain", "standin-cc==1.2.3")
    assert (run.code, "standin-cc is not a compiler of host:32" in run.output) == (4, True), run.output
    assert not (project.folder / "cache").exists()


def test_options_reach_the_compiler_past_the_cache(project, host):
    project.write(
        "test_a.py",
        """
        import numpy as np
        from lanewise import Kernel, Out, assert_exact
        K = Kernel("k", cuda="__global__ void k(int* y) { *y = VALUE; }")
        def test_a(device): assert_exact(*device.launch(K, Out(1, np.int32), threads=1), np.int32(1))
        """,
    )
    right, wrong = (
        project.run("test_a.py", "--device", "host:32", "--triage=0", f"--compiler-option=-DVALUE={n}") for n in (1, 2)
    )
    assert (right.code, wrong.code) == (0, 1)
    assert wrong.lines[0]["options"]["compiler_options"] == ["-DVALUE=2"]
    assert wrong.cases["test_a"]["rerun"].endswith(" --compiler-option=-DVALUE=2")
