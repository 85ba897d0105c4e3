"""Every construct builds in each dialect, and gives the interpreter's values where it can run with no GPU."""

import importlib.util

import pytest

EVERY_CONSTRUCT = '''
from lanewise.cases import cases
from lanewise.kernels.fuzz.kernel import ProgramKernel
from lanewise.kernels.fuzz.text import parse

TEXT = """
in x:s32 b:pred f:f32 c:s8
parameters n:u8=200 q:pred=1
m = shared.u16x2 x c
s = slice.u32x4 x n c 7
t = global.s8x4 -1 2 3 4
u = constant.u16x2 0x1234 0xfedc
l = local.u64x2 x n
v = irreducible.s32_u8 x b x 3
  e = continue.s32_u8 c v_1 v
  w = store.u8x2 l v v_1 5
  yield v_1 v
  k = call.u8_s64.s16_f32 v v_turn
    r = return.s16_f32 k_arg0 7 1.5
    yield k_arg1 2.0
  z = break.s32_u8 v_turn 1 2
  yield k v_1
p = publish.u8 m x v
a = load.u32 m x
d = load.u16x2 t thread
h = load.s8 u c
g = when.f32_pred b
  y = store.u32x2 s c a x
  yield f q
  yield 0.5 b
i = inline.s32.s32 x
  j = for.s32_s32 i_arg0 1 2
    yield j_1 j
  yield j
o = load.s32x4 l 1
part = load.u32 s x
out v v_1 a d_1 h g g_1 i o o_3 part
"""


@cases(lambda first: ProgramKernel(parse(first + TEXT)), first=("", "ptx"), smoke=lambda case: True)
def test_program(device, case):
    case.kernel.check(device, "1")
'''


@pytest.mark.parametrize("device", ["host:32", "host:64", "sycl:cpu"])
def test_every_construct_runs_as_source(project, need, device):
    need(device)
    run = project.run(project.write("test_all.py", EVERY_CONSTRUCT), "--device", device)
    assert [case["status"] for case in run.cases.values()] == ["pass", "skip"], run.output


def test_every_construct_builds_for_nvidia_as_source_and_as_an_asm_block(project, lacking):
    if not importlib.util.find_spec("nvidia"):
        lacking("needs the nvrtc extra")
    run = project.run(project.write("test_all.py", EVERY_CONSTRUCT), "--target", "sm_90", command="build")
    assert [case["status"] for case in run.cases.values()] == ["pass", "pass"], run.output
