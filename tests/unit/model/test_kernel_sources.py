"""What a Kernel accepts as a name and as Triton's constants, and which source a device takes."""

from dataclasses import replace

import numpy as np
import pytest

from lanewise import Kernel
from lanewise.backends.targets import nvidia
from lanewise.model.triton import Specialisation
from lanewise.support.symbols import declared_in, readable

DEVICE = replace(nvidia.capabilities("sm_90"), guest_dialects=("triton", "ptx", "cubin"))


@pytest.mark.parametrize("name", ["", "1k", "k; int x", "k\n#error", "k<1>{", 'k<"a">', "void k", "ns::", "k<1"])
def test_a_name_cannot_bring_code_of_its_own(name):
    with pytest.raises(ValueError, match=r"is not a valid kernel name|is not a plain identifier"):
        Kernel(name, cuda="")


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ({"cuda": "", "constants": {"N": 1}}, "are for a kernel with triton="),
        ({"triton": "k.py:k", "constants": {"N": [1]}}, "the constant N must be"),
        ({"triton": "k.py:k", "signature": ["float*"]}, r"Triton's types.*not 'float\*'"),
        ({"cubin": "k.cubin"}, "takes bytes or a Path"),
        ({"ptx": "k.ptx"}, "for a file, pass Path"),
    ],
)
def test_a_mistake_is_named_at_once(arguments, words):
    with pytest.raises((TypeError, ValueError), match=words):
        Kernel("k", **arguments)


def test_constants_keep_their_types_on_the_way_to_the_compiler():
    constants = {"A": True, "B": 1, "C": 1.0, "D": "a b", "E": None, "F": np.float16, "G": np.int64(2)}
    back, others = Specialisation.among(["-O0", Specialisation.of("k", constants, "*fp32:16, i32").option])
    assert repr(back.constants) == repr(constants | {"F": {"dtype": "fp16"}, "G": 2})
    assert (back.signature, others) == (["*fp32:16", "i32"], ["-O0"])


def test_a_device_takes_the_first_source_that_it_can_load():
    later, cubin = ".version 8.7\n.target sm_120\n", b"\x7fELF".ljust(18, b"\0") + b"\xbe".ljust(30, b"\0") + b"Z\0\0\0"
    assert Kernel("k", cuda="", ptx=later, cubin=cubin)._dialect(DEVICE) == "cuda"
    assert Kernel("k", ptx=later, cubin=cubin)._dialect(DEVICE) == "cubin"
    assert Kernel("k", ptx=later.replace("120", "80"), cubin=cubin)._dialect(DEVICE) == "ptx"


def test_kernels_are_listed_as_a_test_would_name_them():
    text = """
    // __global__ void commented();
    namespace a::b { struct S {}; template <class T, int N = (2 > 1)> __launch_bounds__(8) __global__ void t(T); }
    extern "C" { __global__ void plain(int* y) { printf("} __global__ void quoted()"); } }
    """
    assert declared_in(text, only_templates=False) == ["a::b::t<class T, int N = (2 > 1)>", "plain"]
    symbols = ["_ZN2ns1rIfLi4EEEvPT_", "_ZN12_GLOBAL__N_11aEPi", "_Z1tPf", "_Z1tPi", "plain"]
    assert readable(symbols) == ["ns::r<float, 4>", "a", "t(float*)", "t(int*)", "plain"]
