"""On sycl:cpu, batches are built ahead by copies of the driver, cached, and loaded as machine code."""

from contextlib import closing
from dataclasses import replace

import numpy as np
import pytest

from lanewise import Kernel, Out, assert_exact
from lanewise.build.builder import Module
from lanewise.build.options import DeviceOptions
from lanewise.execute.device import Device
from lanewise.execute.discovery import connect
from lanewise.execute.session import DeviceSession
from lanewise.kernels import warp
from lanewise.kernels.types import S32
from lanewise.model.errors import Failure, Kind

SWAP = warp.shuffle("xor", S32, 8, constant=1)
BROKEN = warp.shuffle("xor", S32, 8, constant="undeclared")


@pytest.fixture
def cached(need, tmp_path, monkeypatch):
    need("sycl:cpu")
    monkeypatch.setenv("LANEWISE_CACHE", str(tmp_path))
    return lambda: {path.name: path.stat().st_ino for path in tmp_path.glob("v1/modules/*")}


def opened(*kernels, device="sycl:cpu", **setup) -> closing[DeviceSession]:
    connection = connect(device, DeviceOptions(**setup))
    connection.builder.prepare(kernels)
    return closing(connection)


def check_swap(connection):
    x = np.arange(8, dtype=np.int32)
    (y,) = Device(connection, (), built_in=True).launch(SWAP, np.zeros(1, np.uint64), x, x, Out(8, x.dtype), threads=8)
    assert_exact(y, x ^ 1)


@pytest.mark.parametrize("device", ["sycl:cpu", "sycl:cpu-spirv"])
def test_what_runs_is_the_binary_and_a_second_run_builds_nothing(cached, device):
    with opened(SWAP, device=device) as connection:
        check_swap(connection)
    first = cached()
    with opened(SWAP, device=device) as connection:
        check_swap(connection)
        unit = connection.builder.build(SWAP).module.content
        if device == "sycl:cpu":
            connection._load(Module("with no source", replace(unit, text="#error")))
    assert unit.binary
    assert cached() == first
    assert len(first) == 1


def test_options_and_the_runtime_s_variables_have_entries_of_their_own(cached, monkeypatch):
    for entries, (options, steered) in enumerate([((), False), (("-cl-opt-disable",), False), ((), True)], 1):
        if steered:
            monkeypatch.setenv("CL_CONFIG_USE_VECTORIZER", "True")
        with opened(SWAP, compiler_options=options) as connection:
            check_swap(connection)
        assert len(cached()) == entries
        assert ("CL_CONFIG_USE_VECTORIZER=True" in connection.capabilities.compiler.build) == steered


def test_a_kernel_that_does_not_build_fails_alone_with_its_log(cached):
    with opened(SWAP, BROKEN) as connection:
        failure = connection.builder.build(BROKEN).module
        check_swap(connection)
    assert isinstance(failure, Failure)
    assert failure.kind is Kind.COMPILE
    assert "undeclared identifier 'undeclared'" in failure.detail.partition("\n")[0]


def test_the_driver_that_launches_caches_nothing(cached):
    with opened() as connection:
        own = connection.builder.build(Kernel("k", opencl="kernel void k() {}"))
        alone = connection.builder.rebuild(own.source, ())
    assert (own.module.content.binary, alone.module.content.binary, cached()) == (None, None, {})


def test_an_own_kernel_that_is_expected_is_built_by_a_copy_and_cached(cached):
    own = Kernel("k", opencl="kernel void k(global int* y, int x, local int* s) { *s = x; *y = *s; }", shared_bytes=4)
    with opened() as connection:
        connection.builder.expect_users([(own, ())], may_batch=False)
        (y,) = Device(connection, (), built_in=False).launch(own, Out(1, np.int32), np.int32(7), threads=1)
        assert connection.builder.build(own).module.content.binary
    assert (y[0], len(cached())) == (7, 1)
