"""A replay folder gives no unread header away, even if the compiler does not say what it read."""

from types import SimpleNamespace

from lanewise.model.interface import Unit
from lanewise.replay.probe import files_read

TESTS = """
    import numpy as np
    from lanewise import Kernel, Out

    NEVER = '#include "read.h"\\n#ifdef NEVER\\n#include "unread.h"\\n#endif\\n'
    BY_LINE = '#if __LINE__ < 10\\n#include "%s.h"\\n#else\\n#include "%s.h"\\n#endif\\n'

    def launch(device, text, *options):
        kernel = Kernel("k", cuda=text + 'extern "C" __global__ void k(int* y) { no }', options=options)
        device.launch(kernel, Out(1, np.int32), threads=1)

    def test_refused(device): launch(device, NEVER, "--no-such-option")
    def test_fatal(device): launch(device, "#if 1 +\\n#endif\\n" + NEVER, "-Wfatal-errors")
    def test_late(device): launch(device, "/*" + "\\n" * 9 + "*/\\n" + BY_LINE % ("unread", "read"))
    def test_renumbered(device): launch(device, '#line 50 "other.cu"\\n' + BY_LINE % ("unread", "read"))
    def test_early(device): launch(device, "#include <stdint.h>\\n" * 8 + BY_LINE % ("read", "unread"))
"""


def plant(project):
    project.write("read.h", '#ifndef READ\n#define READ\n#if __LINE__ != 3\n#include "unread.h"\n#endif\n#endif\n')
    project.write("unread.h", "#define SECRET\n")


def test_no_folder_has_a_header_under_a_false_condition(project, host):
    plant(project)
    run = project.run(project.write("test_a.py", TESTS), "--device", "host:32")
    assert len(run.cases) == 5, run.output
    for name, case in run.cases.items():
        assert [path.name for path in (project.folder / "out1" / case["replay"]).rglob("*.h")] == ["read.h"], name


def test_nor_has_that_of_a_compiler_that_hung(project):
    plant(project)
    builder, capabilities = SimpleNamespace(here=project.folder), SimpleNamespace(compiler=None)
    connection = SimpleNamespace(builder=builder, capabilities=capabilities, setup=SimpleNamespace(compiles=True))
    read = files_read(Unit("cuda", "32", '#include "read.h"', (), ()), connection, None, ask=False)
    assert [path.name for path in read.contents] == ["read.h"]
