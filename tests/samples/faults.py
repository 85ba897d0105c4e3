"""Each kind of bad kernel, and after each a good one."""

import numpy as np
import pytest

from lanewise import Kernel, Out, assert_exact, assert_within

X = np.arange(32, dtype=np.int32)
POISON = np.full(32, 0xFEFEFEFE, np.uint32).view(np.int32)


def kernel(statement, opencl=None, parameters="GLOBAL const int* x, GLOBAL int* y", defines=""):
    def text(head, space, thread, body):
        return f"{defines}\n{head} void k({parameters.replace('GLOBAL', space)}) {{ int i = {thread}; {body} }}"

    return Kernel(
        "k",
        cuda=text('extern "C" __global__', "", "threadIdx.x", statement),
        opencl=text("kernel", "global", "get_local_id(0)", opencl or statement),
    )


GOOD = kernel("y[i] = x[i];")
# A GPU may be shared, so this ends by itself: after some 8 s on the clock of an H100, and 16 s on the host.
SPIN = "long long start = clock64(); while (clock64() - start < 16000000000ll) {} y[i] = x[i];"
SPIN_ON_CPU = "for (long n = 0; n < 1L << 40; ++n) ((volatile global int*)y)[i] = n;"
HIDDEN = {"defines": "#define MORE int unused", "parameters": "GLOBAL const int* x, GLOBAL int* y, MORE"}

FAULTS = {
    "syntax": (kernel("y[i] = undeclared_thing;"), [X]),
    "too_few": (GOOD, []),
    "too_many": (GOOD, [X, X]),
    "too_few_behind_a_macro": (kernel("y[i] = x[i];", **HIDDEN), [X]),
    "scalar_for_buffer": (GOOD, [np.int32(1)]),
    "wider_elements": (GOOD, [X.astype(np.int64)]),
    "bare_number": (GOOD, [1]),
    "past_the_end": (kernel("y[i] = x[i]; y[i + 1] = x[i + 1];"), [X]),
    "before_the_start": (kernel("y[i] = x[i]; if (i == 0) y[-1] = 0;"), [X]),
    "into_an_input": (kernel("y[i] = x[i]; x[i] = -1;", parameters="GLOBAL int* x, GLOBAL int* y"), [X]),
    "trap": (kernel("if (x[i] == 3) __trap(); y[i] = x[i];", "if (x[i] == 3) __builtin_trap(); y[i] = x[i];"), [X]),
    "wild_write": (kernel("y[i + (x[1] * 1L << 44)] = 1;"), [X]),
    "hang": (kernel(SPIN, SPIN_ON_CPU), [X]),
    "wrong": (kernel("y[i] = x[i] + (i == 5);"), [X]),
    "unwritten": (kernel("if (i != 7) y[i] = x[i];"), [X]),
}


@pytest.mark.parametrize("step", ["bad", "good"])
@pytest.mark.parametrize("fault", FAULTS)
def test_fault(device, fault, step):
    launched, inputs = FAULTS[fault] if step == "bad" else (GOOD, [X])
    (y,) = device.launch(launched, *inputs, Out(32, np.int32), threads=32)
    assert_exact(y, X)


def test_writes_the_poison(device):
    (y,) = device.launch(GOOD, POISON, Out(32, np.int32), threads=32)
    assert_exact(y, POISON)


def test_leaves_the_poison(device):
    (y,) = device.launch(FAULTS["unwritten"][0], POISON, Out(32, np.int32), threads=32)
    assert_exact(y.reshape(4, 8).T[::-1], POISON.reshape(8, 4))


def test_leaves_poison_within_the_bound(device):
    (y,) = device.launch(FAULTS["unwritten"][0], POISON, Out(32, np.int32), threads=32)
    assert_within(y, POISON + 1, 2)


def test_adds_to_the_poison(device):
    adding = kernel("y[i] += 1.0f;", parameters="GLOBAL float* y")
    (y,) = device.launch(adding, Out(32, np.float32), threads=32)
    assert_within(y.astype(np.float64), np.ones(32), 1e-3)


def test_prints(device):
    device.launch(kernel('if (i == 3) printf("lane %d speaks\\n", x[i]);'), X, Out(32, np.int32), threads=32)
    pytest.fail("to show what was printed")
