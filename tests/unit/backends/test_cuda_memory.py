"""The allocations that are kept on an NVIDIA GPU, on a mock of libcuda."""

import ctypes
from types import SimpleNamespace

import pytest

from lanewise.backends.runtimes.cuda_memory import GuardedMemory
from lanewise.model.errors import Failure, Kind, MachineFault

SMALL, MIB, GIB = 1 << 16, 1 << 20, 1 << 30


class Libcuda:
    def __init__(self, virtual):
        self.virtual, self.room, self.refused = virtual, 8 * GIB, None
        self.live, self.calls, self.word = {}, [], ctypes.c_uint64()

    def __getattr__(self, name):
        def call(*arguments):
            self.calls.append(name)
            return 2 if name == self.refused else self.answer(name, *arguments) or 0

        return call

    def answer(self, name, first, second=None, *_):
        if name in ("cuMemCreate", "cuMemAlloc_v2") and sum(self.live.values()) + second.value > self.room:
            return 2
        address = len(self.calls) << 40
        outputs = {
            "cuDeviceGetAttribute": self.virtual,
            "cuMemHostAlloc": ctypes.addressof(self.word),
            "cuMemGetAllocationGranularity": 2 * MIB,
            "cuMemAddressReserve": address,
            "cuMemAlloc_v2": address,
        }
        if name in outputs:
            first._obj.value = outputs[name]
        if name in ("cuMemMap", "cuMemAlloc_v2"):
            self.live[first.value if name == "cuMemMap" else address] = second.value
        if name in ("cuMemUnmap", "cuMemFree_v2"):
            del self.live[first.value]
        return 0


def opened(virtual=True):
    cuda = Libcuda(virtual)
    memory = GuardedMemory(cuda, 0, lambda text: SimpleNamespace(get_function=lambda name: None))
    return cuda, lambda *sizes: memory.place(SimpleNamespace(segments=[(0, size) for size in sizes]))


@pytest.mark.parametrize("virtual", [True, False])
@pytest.mark.parametrize("later", [(5 * GIB, SMALL), (5 * GIB,)])
def test_an_earlier_launch_is_not_in_the_way(later, virtual):
    cuda, place = opened(virtual)
    place(SMALL, 5 * GIB)
    assert len(place(*later)) == len(cuda.live) == len(later)


def test_small_launches_ask_nothing_more_of_the_driver():
    cuda, place = opened()
    first = place(SMALL, SMALL, SMALL)
    cuda.calls.clear()
    assert (place(SMALL), place(SMALL, SMALL, SMALL), cuda.calls) == (first[:1], first, [])


def test_a_full_gpu_is_the_machines_fault_unless_the_launch_is_large():
    cuda, place = opened()
    with pytest.raises(Failure, match="enough free memory") as raised:
        place(5 * GIB, 5 * GIB)
    assert (raised.value.kind, cuda.live) == (Kind.LAUNCH, {})
    cuda.room = 0
    with pytest.raises(MachineFault, match="enough free memory"):
        place(32 * MIB, 31 * MIB)
    with pytest.raises(Failure, match="enough free memory"):
        place(32 * MIB, 32 * MIB)


@pytest.mark.parametrize("refused", ["cuMemAddressReserve", "cuMemMap", "cuMemSetAccess"])
def test_half_an_allocation_is_given_back(refused):
    cuda, place = opened()
    cuda.refused = refused
    with pytest.raises(MachineFault):
        place(SMALL)
    assert (cuda.live, cuda.calls.count("cuMemRelease")) == ({}, 1)
