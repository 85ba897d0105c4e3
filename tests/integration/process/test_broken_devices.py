"""What a device prints, and a device that cannot run anything."""

import pytest

LAST_WORDS = "Unknown host CPU.\n" + "a frame of its stack\n" * 2000
PRINTS = r"""
import numpy as np
from lanewise import Kernel, Out

def test_prints(device):
    body = r'printf("\x1b[2Jfirst%c\n", 0); for (int i = 0; i < 9999; ++i) puts("more"); puts("last"); y[0] = 1;'
    device.launch(Kernel("k", cuda=f'extern "C" __global__ void k(int* y) {{ {body} }}'), Out(1, np.int32), threads=1)
    raise ValueError("\x1b]0;a title")

def test_crashes(device):
    body = r'fputs("\x1b[2Jfirst", stderr); for (int i = 0; i < 9999; ++i) fprintf(stderr, "%cmore\n", 0);'
    body += ' fputs("last", stderr); __builtin_abort();'
    device.launch(Kernel("k", cuda=f'extern "C" __global__ void k() {{ {body} }}'), threads=1)
"""


@pytest.mark.parametrize("in_driver", ["", "1"])
def test_a_device_that_cannot_run_an_empty_kernel_is_broken(project, in_driver):
    project.install_stand_in(STANDIN_COMPILES_IN_DRIVER=in_driver)
    project.write("last_words", LAST_WORDS)
    run = project.run("warp", "--tier", "smoke", "--device", "standin")
    assert (run.code, run.cases) == (6, {})
    assert "cannot run an empty kernel" in run.output
    assert "Unknown host CPU.\n" in run.output


def test_both_ends_of_what_a_kernel_prints_are_kept_as_text(project, host):
    run = project.run(project.write("test_p.py", PRINTS), "--device", "host:32", "--triage", "0")
    detail = run.cases["test_crashes"]["detail"]
    assert "\\x1b[2Jfirst\\x00more\n" in detail
    assert (detail.endswith("more\nlast"), len(detail) < 15_000) == (True, True)
    assert "\\x1b[2Jfirst\\x00\nmore\n" in run.output
    assert not {"\0", "\x1b"} & set(run.output + detail)
