"""Arrays of other libraries. NumPy makes each capsule, and the stand-in then changes its element type."""

import ctypes
import sys

import ml_dtypes
import numpy as np
import pytest

from lanewise import Pointer
from lanewise.model import dlpack
from lanewise.model.binding import bind

CODE_AT = 20  # in a DLTensor


class Foreign:
    def __init__(self, array, element=None, device=1):
        self.array, self.element, self.device, self.asked = array, element, device, None

    def __dlpack__(self, **keywords):
        self.asked, capsule = keywords, self.array.__dlpack__()
        if self.element:
            ctypes.memmove(dlpack._pointer_in(capsule, b"dltensor") + CODE_AT, bytes(self.element), 3)
        return capsule

    def __dlpack_device__(self):
        return self.device, 0


class Old(Foreign):
    def __dlpack__(self, stream=None):
        return self.array.__dlpack__()


class Refusing(Foreign):
    def __dlpack__(self, **keywords):
        raise BufferError("use tensor.detach()")


CUBE = np.arange(24.0).reshape(2, 3, 4)


@pytest.mark.parametrize("sort", [Foreign, Old])
@pytest.mark.parametrize("array", [CUBE, CUBE.T, CUBE[1, ::-1, 1::2], CUBE[:0], np.array(3), CUBE > 5, CUBE * 1j])
def test_any_layout_comes_as_a_copy_and_is_let_go(sort, array):
    foreign = sort(array)
    held = sys.getrefcount(array)
    copy = dlpack.as_numpy(foreign, "x")
    np.testing.assert_array_equal(copy, array, strict=True)
    assert (np.shares_memory(copy, array), sys.getrefcount(array)) == (False, held)


@pytest.mark.parametrize(
    ("element", "dtype"),
    [
        ((4, 16, 1), ml_dtypes.bfloat16),
        ((10, 8, 1), ml_dtypes.float8_e4m3fn),
        ((11, 8, 1), ml_dtypes.float8_e4m3fnuz),
        ((12, 8, 1), ml_dtypes.float8_e5m2),
        ((14, 8, 1), ml_dtypes.float8_e8m0fnu),
        ((17, 4, 2), np.uint8),
    ],
)
def test_types_that_numpy_lacks_keep_their_bits(element, dtype):
    bits = np.arange(256).astype(f"u{np.dtype(dtype).itemsize}")[::-1]
    copy = dlpack.as_numpy(Foreign(bits, element), "x")
    assert (copy.dtype, copy.tobytes()) == (dtype, bits.tobytes())


def test_vectors_add_a_dimension():
    copy = dlpack.as_numpy(Foreign(np.arange(8, dtype=np.float32).view(np.complex64)[::2], (2, 32, 2)), "x")
    np.testing.assert_array_equal(copy, np.float32([[0, 1], [4, 5]]), strict=True)


def test_an_array_on_a_gpu_is_asked_for_a_copy_on_the_cpu():
    dlpack.as_numpy(foreign := Foreign(CUBE, device=2), "x")
    assert (foreign.asked["dl_device"], foreign.asked["copy"]) == ((1, 0), True)


def test_pointers_to_one_foreign_array_share_a_buffer():
    foreign = Foreign(CUBE)
    assert len(bind([foreign, Pointer(foreign, 3)]).buffers) == 1


@pytest.mark.parametrize(
    ("foreign", "words"), [(Refusing(CUBE), "detach"), (Foreign(np.zeros(4, np.uint8), (17, 4, 1)), "as bytes")]
)
def test_a_refusal_names_the_argument_and_the_cause(foreign, words):
    with pytest.raises(TypeError, match=f"argument 2 is a .* DLPack: .*{words}"):
        bind([None, foreign])
