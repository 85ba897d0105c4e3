"""What each compiler makes of a user's source: its errors, its kernels' names, its bytes and its log."""

from contextlib import closing
from pathlib import Path

import pytest

from lanewise import Kernel
from lanewise.build.chain import Choice
from lanewise.build.options import DeviceOptions
from lanewise.execute.discovery import connect
from lanewise.execute.offline import OfflineTarget
from lanewise.model.errors import Failure, Kind, Unavailable
from lanewise.process.subprocess import Surroundings
from lanewise.support.registry import static_target

OCLOC = Path(__file__).resolve().parents[4] / ".tools" / "ocloc"
DIALECTS = {
    "sm_90": "cuda",
    "gfx942": "hip",
    "host:32": "cuda",
    "dg2": "opencl",
    "sycl:cpu": "opencl",
    "sycl:cpu-spirv": "opencl",
}
EVERY = pytest.mark.parametrize("target", DIALECTS, indirect=True)


class Target:
    def __init__(self, name, folder):
        self.name, self.folder, self.dialect = name, folder, DIALECTS[name]
        self.declaration = "kernel void" if self.dialect == "opencl" else 'extern "C" __global__ void'
        toolchain = OCLOC.resolve() if name == "dg2" and OCLOC.is_dir() else None
        setup = DeviceOptions(
            Choice(toolchain=toolchain), surroundings=Surroundings(folder, Surroundings.now().variables)
        )
        offline = not name.startswith("sycl")
        self.opened = (
            OfflineTarget(name, *static_target(name.replace(":", "/")), setup) if offline else connect(name, setup)
        )

    def build(self, kernel):
        if isinstance(self.opened, OfflineTarget):
            self.opened.build(kernel, [])
        elif isinstance(module := self.opened.builder.build(kernel).module, Failure):
            raise module

    def failure(self, kernel):
        with pytest.raises(Failure) as caught:
            self.build(kernel)
        return caught.value

    def kernel(self, name, file, content):
        (path := self.folder / file).parent.mkdir(exist_ok=True)
        path.write_bytes(content.replace(b"KERNEL", self.declaration.encode()))
        return Kernel(name, **{self.dialect: path})

    def place(self, file, line):
        return f" {file}({line}): " if self.name == "sm_90" else f" {file}:{line}:"


@pytest.fixture(scope="module")
def target(request, tmp_path_factory, lacking):
    try:
        opened = Target(request.param, tmp_path_factory.mktemp("run"))
    except Unavailable as problem:
        lacking(str(problem))
    with closing(opened.opened):
        yield opened


@EVERY
def test_an_error_names_the_users_file_and_line(target):
    text = b"\xef\xbb\xbf// one\r\n\r\nKERNEL k() { nonsense; }\r\n"
    for file in ("kernels/bad.src", "kernels/twin.src"):
        summary = target.failure(target.kernel("k", file, text)).detail.partition("\n")[0]
        assert target.place(file, 3) in summary


@EVERY
def test_an_error_in_text_names_its_line_in_the_test(target):
    text = f'"""\n    // one\n    {target.declaration} k() {{ nonsense; }}\n"""'
    code = f'TEXT = {text}\nK = Kernel("k", {target.dialect}=TEXT)\nMADE = Kernel("k", {target.dialect}="//" + TEXT)\n'
    (file := target.folder / "test_a.py").write_text(code)
    exec(compile(code, file, "exec"), made := {"Kernel": Kernel})
    assert target.place("test_a.py", 3) in target.failure(made["K"]).detail.partition("\n")[0]
    assert " test_a.py:6: line 3 of the kernel's text: " in target.failure(made["MADE"]).detail.partition("\n")[0]


@pytest.mark.parametrize("target", ["sm_90", "gfx942", "host:32", "dg2"], indirect=True)
def test_a_kernel_that_is_not_there_does_not_build(target):
    others = {"add": b""}
    if target.dialect == "opencl":
        others |= {"helper": b"void helper(void) {}"}
    else:
        others |= {"helper": b'extern "C" __device__ void helper() {}', "value": b"__device__ int value;"}
    text = b"\n".join([*others.values(), b"KERNEL vec_add() {}", b"KERNEL vec_helper() {}"])
    for name in others:
        detail = target.failure(target.kernel(name, "k.src", text)).detail
        assert detail.partition("\n")[0] == f"the source has no kernel {name}; it has vec_add, vec_helper"
    target.build(target.kernel("vec_add", "k.src", text))


@pytest.mark.parametrize(
    ("function", "belongs"),
    [("add", True), ("$add$_Z1fv", True), ("_ZTS3add", True), ("vec_add", False), ("_ZTS13add_something", False)],
)
def test_another_kernels_instructions_are_not_counted(function, belongs):
    from lanewise.support.entries import is_code_of

    assert is_code_of("add", function) is belongs


@EVERY
def test_the_compiler_gets_the_bytes_of_a_latin_1_source_and_header(target):
    (target.folder / "latin.h").write_bytes(b"// na\xefve\n#define ONE 1\n")
    text = b'// caf\xe9\n#include "latin.h"\ntypedef char one[ONE];\nKERNEL k() {}\n'
    if target.dialect == "opencl":  # where the character must have stayed one byte
        text += b'typedef char same[sizeof("\xe9") == 2 ? 1 : -1];\n'
    target.build(target.kernel("k", "latin.src", text))
    failure = target.failure(target.kernel("k", "latin.src", b"KERNEL k() { nonsense; } // caf\xe9"))
    assert (failure.kind, b"nonsense" in failure.detail.encode()) == (Kind.COMPILE, True)


@pytest.mark.parametrize("target", ["sm_90"], indirect=True)
@pytest.mark.parametrize("content", [b"KERNEL k() {}\n\0#error lost", "\n\nKERNEL k() {}".encode("utf-16")])
def test_a_nul_byte_is_named_and_cuts_nothing_short(target, content):
    failure = target.failure(target.kernel("k", "nul.src", content))
    assert (failure.kind, "nul.src has a NUL byte in line 2" in failure.detail) == (Kind.ERROR, True)


@pytest.mark.parametrize("target", ["sm_90", "gfx942", "host:32", "dg2", "sycl:cpu"], indirect=True)
def test_a_long_log_is_cut_around_its_first_error(target):
    line = b"#error " + b"x" * 1900 + b"\n" if target.name == "host:32" else b"#warning " + b"x" * 1900 + b"\n"
    noise = line * 60
    text = b"#error the first\n" + noise if target.name == "host:32" else noise + b"typedef the_first a;\n" + noise
    detail = target.failure(target.kernel("k", "loud.src", text + b"KERNEL k() {}")).detail
    assert "first" in detail.partition("\n")[0]
    assert ("bytes are cut here]" in detail, len(detail) < 66_000) == (True, True)


def test_a_log_keeps_its_ends_and_its_first_error_however_it_arrives():
    from lanewise.support.logs import Log

    whole = (
        b"start\n" + b"a warning\n" * 20_000 + b"k:1:1: error: first\nwhy\n" + b"k:2:1: error: more\n" * 20_000 + b"end"
    )
    for size in (997, 200_015, len(whole)):
        log = Log()
        for start in range(0, len(whole), size):
            log.add(whole[start : start + size])
        kept = str(log)
        assert (kept[:6], "\nk:1:1: error: first\nwhy\n" in kept, kept[-3:]) == ("start\n", True, "end")
        assert kept.count(f"of this log's {len(whole):,} bytes are cut here]") == 2
        assert len(kept) < 65_536
