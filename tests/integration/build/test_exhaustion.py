"""A build that fails for want of disk or memory is the machine's fault, and never a kernel's."""

import resource
import shutil
from contextlib import closing
from pathlib import Path

import pytest

from lanewise import Kernel
from lanewise.build.chain import Choice
from lanewise.build.options import DeviceOptions
from lanewise.execute.offline import OfflineTarget
from lanewise.model import errors
from lanewise.model.errors import Failure, Kind, Unavailable
from lanewise.support.registry import static_target

OCLOC = Path(__file__).resolve().parents[3] / ".tools" / "ocloc"
EMPTY = 'extern "C" __global__ void k() {}'
KERNEL = Kernel("k", cuda=EMPTY, hip=EMPTY, opencl="kernel void k() {}")


@pytest.fixture
def cached(tmp_path, monkeypatch):
    monkeypatch.setenv("LANEWISE_CACHE", str(tmp_path / "cache"))
    return lambda: list(tmp_path.glob("cache/*/modules/*"))


@pytest.fixture
def open_target(lacking):
    def opened(name, toolchain=None):
        try:
            return closing(OfflineTarget(name, *static_target(name), DeviceOptions(Choice(toolchain=toolchain))))
        except Unavailable as problem:
            lacking(str(problem))

    return opened


def require_machine_fault(target, words):
    with pytest.raises(Unavailable, match=words) as caught:
        target.build(KERNEL, [])
    assert isinstance(caught.value, errors.MachineFault)
    assert target.packer.take()["kernels"] == {}


def wrapper(folder, ending):
    """`ending` befalls the build of a kernel, with $out as its output."""
    (program := folder / "drop/bin/c++").parent.mkdir(parents=True, exist_ok=True)
    real = f'{shutil.which("c++")} "$@"'
    program.write_text(f'#!/bin/sh\nfor out; do :; done\ncase "$out" in *module.so) {ending};; *) exec {real};; esac\n')
    program.chmod(0o755)
    return folder / "drop"


@pytest.mark.parametrize(
    ("ending", "words"),
    [
        ("exec c++ -S -xc++ /dev/null -o /dev/full", "No space left on device"),
        ('ulimit -f 8; exec c++ "$@"', "File size limit exceeded"),
        ('ulimit -v 70000; exec c++ "$@"', "ran out of memory"),
        ("kill -KILL $$", "killed twice"),
    ],
    ids=["disk", "file size", "memory", "killed"],
)
def test_the_hosts_compiler_is_not_blamed(host, tmp_path, cached, open_target, ending, words):
    with open_target("host/32", wrapper(tmp_path, ending)) as target:
        require_machine_fault(target, words)
    assert not cached()


@pytest.mark.parametrize("name", ["gfx942", "dg2"])
def test_a_gpus_compiler_is_not_blamed_for_a_limit_on_files(cached, open_target, name):
    with open_target(name, OCLOC.resolve() if name == "dg2" and OCLOC.is_dir() else None) as target:
        (service,) = target.compilers._services
        resource.prlimit(service._worker._process.pid, resource.RLIMIT_FSIZE, (1000, 1000))
        require_machine_fault(target, "File too large|File size limit")
    assert not cached()


def test_a_full_disk_at_the_start_is_no_broken_compiler(host, tmp_path):
    drop = wrapper(tmp_path, "")
    (drop / "bin/c++").write_text("#!/bin/sh\nexec c++ -S -xc++ /dev/null -o /dev/full\n")
    with pytest.raises(Unavailable, match="No space left on device") as caught:
        OfflineTarget("host", *static_target("host/32"), DeviceOptions(Choice(toolchain=drop)))
    assert isinstance(caught.value, errors.MachineFault)


def test_a_module_that_is_cut_short_is_not_cached(host, tmp_path, cached, open_target):
    drop = wrapper(tmp_path, 'c++ "$@" && truncate -s 9000 "$out"')
    with open_target("host/32", drop) as target, pytest.raises(Failure, match="its output is cut short"):
        target.build(KERNEL, [])
    assert not cached()


def test_the_same_words_in_a_users_source_are_a_compile_error(host, tmp_path, open_target):
    (tmp_path / "why.h").write_text("#error out of memory\n")
    kernel = Kernel("k", cuda=f'#include "why.h"\n#error No space left on device\n{EMPTY}', options=[f"-I{tmp_path}"])
    with open_target("host/32") as target, pytest.raises(Failure, match="No space left on device") as caught:
        target.build(kernel, [])
    assert caught.value.kind is Kind.COMPILE
