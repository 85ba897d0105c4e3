"""Which functions `host` takes for kernels."""

import pytest

from lanewise.backends.compilers.kernel_declarations import require_kernels
from lanewise.model.errors import Failure


@pytest.mark.parametrize(
    "text",
    [
        "__global__ void (add)(int* y) {}",
        "void __global__ ((add))(int* y) {}",
        "__global__ void (add(int* y)) {}",
        "__global__ void add [[maybe_unused]] (int* y) {}",
        '__global__ [[deprecated("a; b")]] void add(int* y) {}',
        "__global__ decltype(void()) add(int* y) {}",
        "__global__ std::enable_if_t<(2 > 1)> add(int* y) {}",
        "__global__ auto add(int* y) -> void {}",
        "__global__ void other(int*), add(int*);",
        "__global__ signature add;",
        '__global__ void\n# 7 "kernel"\nadd(int add) {}',
    ],
)
def test_any_declarator_will_do(text):
    require_kernels(["add"], text)
    with pytest.raises(Failure, match="no kernel ad;"):
        require_kernels(["ad"], text)


@pytest.mark.parametrize(
    "text",
    [
        "__global__ void other(int add) {}",
        "__global__ void (other)(int* y, int add) {}",
        "__global__ void other(void (*add)(int)) {}",
        "__global__ void other(int add(int)) {}",
        "__global__ void other(int y = add(1)) {}",
        "__global__ decltype(add(1)) other(int* y) {}",
        "__global__ void other(int* y) { add(y); }",
        "__global__ void other(int* y); void add(int* y) {}",
    ],
)
def test_a_parameter_or_a_call_is_no_kernel(text):
    with pytest.raises(Failure, match=r"no kernel add; it has other$"):
        require_kernels(["add"], text)
