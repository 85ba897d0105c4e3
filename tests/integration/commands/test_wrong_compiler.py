"""A compiler that cannot be used is reported by its real cause, and not as a device that is not installed."""

import pytest


@pytest.fixture
def no_gpu(project):
    project.environment |= dict.fromkeys(("CUDA_VISIBLE_DEVICES", "HIP_VISIBLE_DEVICES", "ROCR_VISIBLE_DEVICES"), "")
    return project.write("test_it.py", "def test_it(device): ...")


@pytest.mark.parametrize(
    ("options", "said"),
    [
        ("--compiler nvrtc", ["device cuda: no device", "no such GPU", "lanewise build --target"]),
        ("--compiler hiprtc", ["device hip: no device", "--device sim"]),
        ("--compiler nvrtc --device host:32", ["device host:32: nvrtc cannot build for host"]),
    ],
)
def test_a_gpus_compiler_with_no_gpu(project, no_gpu, options, said):
    run = project.run(no_gpu, *options.split())
    assert (run.code, [words for words in said if words not in run.output]) == (6, []), run.output
    assert "not installed" not in run.output


def test_a_misspelt_compiler_is_refused_before_tests_are_collected(project):
    run = project.run(project.write("test_it.py", "open('collected', 'w')"), "--compiler", "nope", "--device", "sim")
    assert (run.code, "there is no compiler 'nope'" in run.output) == (6, True), run.output
    assert "not installed" not in run.output
    assert not (project.folder / "collected").exists()


def test_a_missing_hiprtc_names_its_installer(project, no_gpu):
    project.environment["ROCM_PATH"] = str(project.folder)
    run = project.run(no_gpu, "--device", "sim:gfx942")
    assert (run.code, "ci/install-rocm" in run.output) == (6, True), run.output
