"""The gemm and tile suites' own machinery."""

from dataclasses import replace

import pytest

from lanewise import Device
from lanewise.execute.discovery import connect
from lanewise.execute.session import DeviceOptions
from lanewise.kernels import gemm
from lanewise.kernels.atoms import ATOMS
from lanewise.model.errors import Failure, Kind


@pytest.fixture(scope="module")
def cpu(need):
    need("sycl:cpu")
    connection = connect("sycl:cpu", DeviceOptions())
    yield Device(connection, [], built_in=False)
    connection.close()


def edited(kernel, old, new):
    """`kernel`, with one change to its text."""
    render = kernel._source

    def source(device, arch):
        made = render(device, arch)
        assert old in made.body
        return replace(made, body=made.body.replace(old, new))

    kernel._source = source
    return kernel


def test_a_gemm_built_without_its_sub_group_size_says_just_that(cpu, rng):
    # Whichever size the device would pick by itself, it is not both of these.
    kinds = []
    for atom in (ATOMS["fma.m2n2k1.f32.f16.f16"], ATOMS["fma.m8n8k1.f32.f16.f16"]):
        kernel = edited(gemm.cooperative(atom, "128x128x16"), f"KERNEL({atom.lanes})", "kernel void")
        try:
            gemm.check_gemm(cpu, rng, kernel, "exact")
        except Failure as failure:
            kinds.append(failure.kind)
            assert f"needs sub-group size {atom.lanes}, but was built for" in failure.detail  # noqa: PT017
    assert set(kinds) == {Kind.SUB_GROUP_SIZE}


@pytest.mark.parametrize(
    ("old", "new", "kind"),
    [
        ("+ k < 11", "+ k < 10", Kind.MISMATCH),
        ("j < 13", "j < 14", Kind.OVERRUN),
        ("i < 67", "i < 66", Kind.UNWRITTEN),
    ],
)
def test_a_gemm_that_mishandles_a_ragged_edge_is_caught(cpu, rng, old, new, kind):
    kernel = edited(gemm.cooperative(ATOMS["fma.m4n2k1.f32.f32.f32"], "67x13x11"), old, new)
    with pytest.raises(Failure) as caught:
        gemm.check_gemm(cpu, rng, kernel, "exact")
    assert caught.value.kind is kind


def test_a_tile_too_large_skips_before_it_is_compiled(project):
    project.install_stand_in()
    run = project.run("gemm/test_cooperative.py::test_shared_memory_limit", "--device", "standin", "-k", "m8n4k1")
    cases = {name.partition("tile=")[2][:-1]: case for name, case in run.cases.items()}
    assert cases["512x512x256"]["reason"] == "needs 524288 bytes of shared memory; the device has 49152"
    assert [tile for tile, case in cases.items() if case["status"] != "skip"] == ["32x32x384"]  # which is 49,152 bytes
    assert "k < 256 &&" not in (project.folder / "texts.log").read_text()
