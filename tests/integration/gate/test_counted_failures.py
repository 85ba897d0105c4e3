"""Overruns and NumPy's assertions have a count, so a diff sees them grow."""

import json

from lanewise.results.reader import read_run

TESTS = """
    import os, numpy as np
    from lanewise import Kernel, Out

    TEXT = 'extern "C" __global__ void k(int* y, int at, int n)'
    TEXT += "{ int i = threadIdx.x; y[i] = 0; if (i < n) y[at + i] = 1; }"

    def launch(device, at):
        bad = np.int32(os.environ["BAD"])
        return device.launch(Kernel("k", cuda=TEXT), Out(32, np.int32), np.int32(at), bad, threads=32)[0]

    def test_overrun(device): launch(device, 32)
    def test_equal(device): np.testing.assert_array_equal(launch(device, 0), 0)
    def test_close(device): np.testing.assert_allclose(launch(device, 0), 0, err_msg="mine")
"""


def test_they_block_a_diff_even_if_the_count_was_not_stored(project, host):
    project.write("test_a.py", TESTS)
    for bad in (1, 32):
        project.environment["BAD"] = str(bad)
        run = project.run("test_a.py", "--device", "host:32", "--triage", "0")
        assert [case.get("wrong") for case in run.cases.values()] == [4 * bad, bad, bad], run.output
    lines = [{key: value for key, value in line.items() if key != "wrong"} for line in project.results("out1")]
    lines[-2]["detail"] = lines[-2]["detail"].replace("\n", "\nE       ")  # as in pytest's traceback
    project.write("out1/results.jsonl", "".join(json.dumps(line) + "\n" for line in lines))
    assert [case.wrong for case in read_run(project.folder / "out1").cases] == [4, 1, 1]
    diff = project.lanewise("diff", "out1", "out2")
    assert (diff.code, "3 grown failure" in diff.output) == (1, True), diff.output
