"""The names of the host's compiler, and of its kernels."""

import shutil

TESTS = """
    import numpy as np, pytest
    from lanewise import Kernel, Out, assert_exact

    @pytest.mark.parametrize("head", ["void (add)", "void add [[maybe_unused]] ", "decltype(void()) add"])
    def test_add(device, head):
        kernel = Kernel("add", cuda='extern "C" __global__ %s(int* y) { *y = 1; }' % head)
        assert_exact(device.launch(kernel, Out(1, np.int32), threads=1)[0], np.int32([1]))
"""


def test_one_gcc_under_two_names_is_one_compiler_and_takes_any_declarator(project, host, lacking):
    gcc = shutil.which("g++") or lacking("there is no g++")
    project.write("test_a.py", TESTS)
    for name in ("c++", "g++"):
        (link := project.folder / f"as-{name}/bin/{name}").parent.mkdir(parents=True)
        link.symlink_to(gcc)
        run = project.run("test_a.py", "--device", "host:32", "--toolchain", f"as-{name}")
        assert (run.code, len(run.cases)) == (0, 3), run.output
    diff = project.lanewise("diff", "out1", "out2")
    assert diff.code == 7, diff.output
