"""A kernel that a device cannot run is neither compiled nor launched."""

import pytest


@pytest.mark.parametrize(("arch", "reached"), [("sm_75", False), ("sm_80", True)])
def test_an_ampere_kernel_reaches_neither_compiler_nor_driver_of_turing(project, arch, reached):
    project.install_stand_in(STANDIN_ARCH=arch)
    project.write(
        "test_own.py",
        """
        import pytest
        from lanewise import Kernel
        AMPERE = Kernel("k", cuda="void k() { /* cp.async */ }")
        @pytest.mark.requires(min_arch="sm_80")
        def test_own(device):
            device.launch(AMPERE, threads=1)
        """,
    )
    run = project.run("gemm", "test_own.py", "--device", "standin", "--tier", "smoke")
    texts = (project.folder / "texts.log").read_text()
    assert ("m16n8k16" in texts, "cp.async" in texts) == (reached, reached)
    assert (run.cases["test_own"]["status"] == "skip") != reached
