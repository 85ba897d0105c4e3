"""2,000 programs are clean under UBSan and ASan, and agree with the interpreter. ci/extended runs this.

ASan must be there when a process starts, so the host device's headers are built into a program of their own.
"""

import os
import subprocess
from pathlib import Path

import numpy as np
import pytest

from lanewise import backends
from lanewise.build.batches import join
from lanewise.build.options import DeviceOptions
from lanewise.execute.discovery import connect
from lanewise.kernels.fuzz.generate import Flavour, generate
from lanewise.kernels.fuzz.interpreter import interpret
from lanewise.kernels.fuzz.kernel import ProgramKernel, inputs_of, parameters_of
from lanewise.kernels.fuzz.program import GROUPS, THREADS
from lanewise.kernels.fuzz.text import as_text, parse

PROGRAMS, TOGETHER = 2000, 100
FLAVOURS = [Flavour("cuda", 32), Flavour("hip", 32), Flavour("cuda", 32), Flavour("hip", 64)]
OPTIONS = "-std=c++17 -w -ffp-contract=off -fsigned-char -fsanitize=address,undefined,float-cast-overflow"
ASAN = {"ASAN_OPTIONS": "detect_leaks=0"}

RUNNER = """
#include <stdlib.h>
#include <vector>
#include "lanewise_host.h"
#undef __shared__
#define __shared__ static  // The host device would map it over ASan's shadow. Now it has red zones, too.

// Reads each argument from standard input into a block of just its size, and writes them all back afterwards.
void run(void (*kernel)(), std::vector<int> bytes, std::vector<int> sizes) {
  std::vector<char*> blocks(bytes.size());
  std::vector<const char*> arguments;
  for (size_t at = 0; at < bytes.size(); ++at) {
    if (!fread(blocks[at] = (char*)malloc(bytes[at]), bytes[at], 1, stdin)) abort();
    arguments.push_back(sizes[at] < 0 ? (char*)&blocks[at] : blocks[at]);
  }
  lanewise::Request request{{%d, 1, 1}, {%d, 1, 1}, 0, unsigned(bytes.size()), arguments.data(), sizes.data()};
  lanewise::request = &request, lanewise::kernel = kernel;
  lanewise::run_grid();
  if (lanewise::outcome) fputs(request.message, stderr), abort();
  for (size_t at = 0; at < bytes.size(); ++at) fwrite(blocks[at], bytes[at], 1, stdout);
}
""" % (GROUPS, THREADS)  # noqa: UP031 (C++ is full of braces)


@pytest.fixture(scope="module")
def hosts(need):
    need("host:32")
    sessions = {size: connect(f"host:{size}", DeviceOptions()) for size in (32, 64)}
    yield {size: session.capabilities for size, session in sessions.items()}
    for session in sessions.values():
        session.close()


def run_sanitized(folder, host, flavour, programs, edit=lambda text: text):
    """Returns the process, and each program's arguments as they should be afterwards."""
    kernels = [ProgramKernel(program, flavour.dialect) for program in programs]
    given, wanted, calls = [], [], []
    for kernel in kernels:
        inputs = inputs_of(kernel.program, kernel.name)
        known, outputs = (
            [*inputs.values(), *parameters_of(kernel.program).values()],
            interpret(kernel.program, inputs, GROUPS),
        )
        given += [*known, *map(np.invert, outputs)]
        wanted.append(b"".join(each.tobytes() for each in (*known, *outputs)))
        sizes = [(each.nbytes, -1 if each.ndim else each.nbytes) for each in (*known, *outputs)]
        lists = ["{" + ", ".join(map(str, column)) + "}" for column in zip(*sizes, strict=True)]
        call = f"lanewise::call({kernel.name}, std::make_index_sequence<{len(sizes)}>());"
        calls.append(f"run([] {{ {call} }}, {', '.join(lists)});")
    unit = join([kernel._source(host, host.arch) for kernel in kernels])
    (folder / "main.cpp").write_text("\n".join([RUNNER, edit(unit.text), "int main() {", *calls, "}"]))
    defines = [f"-DLANEWISE_LANES={flavour.size}", f"-DLANEWISE_HIP={int(flavour.dialect == 'hip')}"]
    headers = Path(backends.__file__).with_name("host_include")
    build = ["c++", *OPTIONS.split(), "-fno-sanitize-recover", *defines, "-I", headers, "main.cpp", "-o", "main"]
    subprocess.run(build, cwd=folder, check=True)
    stdin = b"".join(each.tobytes() for each in given)
    return subprocess.run(folder / "main", input=stdin, capture_output=True, env=os.environ | ASAN), wanted


@pytest.mark.parametrize("first", range(0, PROGRAMS, TOGETHER))
def test_programs_are_clean(tmp_path, hosts, first):
    flavour = FLAVOURS[first // TOGETHER % len(FLAVOURS)]
    host = hosts[flavour.size]
    made = (generate(flavour, f"sanitized {first} {number}", released=False) for number in range(2 * TOGETHER))
    programs = [each for each in made if not ProgramKernel(each, flavour.dialect)._unmet_by(host)][:TOGETHER]
    assert len(programs) == TOGETHER
    done, wanted = run_sanitized(tmp_path, host, flavour, programs)
    assert done.returncode == 0, done.stderr.decode()
    rest = done.stdout
    for program, arguments in zip(programs, wanted, strict=True):
        assert rest.startswith(arguments), as_text(program)
        rest = rest[len(arguments) :]


@pytest.mark.parametrize(("array", "last", "report"), [("local", 3, "stack"), ("shared", 511, "global")])
def test_a_read_beyond_an_array_is_caught(tmp_path, hosts, array, last, report):
    program = parse(f"in x:u32\nm = {array}.u32x2 x x\nv = load.u16 m {last}\nout v")
    done, _ = run_sanitized(
        tmp_path, hosts[32], FLAVOURS[0], [program], lambda text: text.replace(f"& {last})", "+ 1)")
    )
    assert f"{report}-buffer-overflow" in done.stderr.decode()
