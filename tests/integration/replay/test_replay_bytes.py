"""Kernel text that is not UTF-8 goes through a replay folder as its very bytes."""

import pytest

SOURCE = b"""// caf\xe9
#ifdef __OPENCL_VERSION__
kernel void k(global int* y)
#else
extern "C" __global__ void k(int* y)
#endif
{ *y = 2; }
"""
TESTS = """
    import numpy as np
    from pathlib import Path
    from lanewise import Kernel, Out, assert_exact
    KERNEL = Kernel("k", cuda=Path("k.c"), opencl=Path("k.c"))
    def test_a(device): assert_exact(device.launch(KERNEL, Out(1, np.int32), threads=1)[0], np.int32([0]))
"""


@pytest.mark.parametrize("device", ["host:32", "sycl:cpu"])
def test_a_latin_1_kernel_is_recorded_and_compiled_again(project, need, device):
    need(device)
    (project.folder / "k.c").write_bytes(SOURCE)
    case = project.run(project.write("test_a.py", TESTS), "--device", device).cases["test_a"]
    (recorded,) = (project.folder / "out1" / case["replay"]).glob("kernel.*")
    assert recorded.read_bytes() == SOURCE
    toolchain = ["--toolchain", project.toolchain("drop")] * (device == "host:32")
    again = project.lanewise("replay", "out1", *toolchain)
    assert (again.code, "got 2" in again.output) == (1, True), again.output
