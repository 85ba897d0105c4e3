"""Programs with control flow, arrays and parameters, in C's dialects and in PTX."""

import hashlib
from collections import Counter

import pytest

from lanewise.kernels.fuzz.constructs import ARRAYS, BLOCKS, EXITS, STORES
from lanewise.kernels.fuzz.generate import Flavour, generate
from lanewise.kernels.fuzz.interpreter import interpret
from lanewise.kernels.fuzz.kernel import ProgramKernel
from lanewise.kernels.fuzz.program import BUILT_IN
from lanewise.kernels.fuzz.reduce import cut_out, reduced, sliced
from lanewise.kernels.fuzz.text import as_text, parse
from lanewise.kernels.fuzz.validate import faults
from lanewise.kernels.operations import PTX
from lanewise.model.errors import UsageError
from lanewise.support.registry import static_target

IN_PTX, IN_CUDA = Flavour("ptx", 32), Flavour("cuda", 32)
CONSTRUCTS = {*BLOCKS, *EXITS, *ARRAYS, *STORES, "load"} - {"if"}


def program_of(text):
    return parse(text.replace("; ", "\n"))


@pytest.fixture(scope="module", params=[IN_PTX, IN_CUDA, Flavour("opencl", 16)], ids=str)
def programs(request):
    count = 1200 if request.param is IN_PTX else 250
    return request.param, [generate(request.param, str(number), released=False) for number in range(count)]


def test_programs_are_well_formed_and_survive_as_text(programs):
    flavour, made = programs
    for program in made:
        assert flavour.dialect in program.dialects
        assert parse(as_text(program)) == program


def test_programs_have_every_construct_and_every_source_of_operands(programs):
    statements = [(program, each) for program in programs[1] for each in program.statements]
    assert {each.operation.family for _, each in statements} >= CONSTRUCTS
    assert any(len(each.results) > 1 for _, each in statements if each.operation.family == "for")
    assert any(program.parameters for program, _ in statements)
    assert any(BUILT_IN.keys() & each.operands for _, each in statements)
    assert any(not each.blocks and not any(isinstance(it, str) for it in each.operands) for _, each in statements)


def test_ptx_programs_draw_on_the_whole_table():
    used = {each.operation for number in range(3000) for each in generate(IN_PTX, str(number)).statements}
    assert {row.group for row in used.intersection(PTX)} == {row.group for row in PTX}
    assert len(used.intersection(PTX)) > 800


@pytest.mark.parametrize(
    ("flavour", "target", "digest"),
    [
        (IN_CUDA, "sm_90", "7a90d1a8d38b6d1d"),
        (Flavour("hip", 64), "gfx942", "fe51dcca00fab46a"),
        (Flavour("opencl", 16), "pvc", "d844a24026f3eeb0"),
    ],
    ids=str,
)
def test_the_released_mix_keeps_its_text_and_its_source(flavour, target, digest):
    """Case ids, packs and known issues rest on that."""
    device = static_target(target)[1]
    kernels = [
        ProgramKernel(generate(flavour, f"sample {number}", released=True), flavour.dialect) for number in range(100)
    ]
    bodies = "".join(kernel._source(device, device.arch).body for kernel in kernels)
    assert hashlib.sha256(bodies.encode()).hexdigest()[:16] == digest


def test_the_default_mix_has_both_halves():
    halves = Counter(generate(IN_CUDA, seed) == generate(IN_CUDA, seed, released=True) for seed in map(str, range(100)))
    assert min(halves[True], halves[False]) > 35


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        ("parameters n:u8=300; v = add.s32 n thread", [44, 45, 46, 47]),
        ("v = when.s32 thread; yield 5; yield 6", [6, 5, 5, 5]),
        ("v = for.s32_s32 thread 0 1; w = add.s32 v v_1; yield v_1 w", [0, 1, 1, 2]),
        ("v = for.s32 7 0; p = eq.s32 v_turn thread; e = break.s32 p v; w = add.s32 v 2; yield w", [0, 2, 4, 6]),
        ("v = for.s32 3 0; p = eq.s32 v_turn thread; e = continue.s32 p v; w = mad.s32 v 10 v_turn; yield w",
         [12, 2, 1, 12]),
        ("p = and.s32 thread 2; v = irreducible.s32 thread p 0; a = mad.s32 v 10 1; yield a; "
         "b = mad.s32 v 10 2; yield b",
         [12, 1212, 21212, 2121212]),
        ("v = call.s32.u8 thread; w = for.s32 2 0; e = return.u8 v_arg0 -1; yield 9; yield w", [9, 255, 255, 255]),
        ("m = constant.u8x4 1 2 3 4; v = load.u16 m thread", [0x201, 0x403, 0x201, 0x403]),
        ("m = local.u16x2 1 2; w = when.s32 thread; e = store.u8 m thread 7; yield 0; yield 0; v = load.u32 m 0",
         [0x20001, 0x20701, 0x70001, 0x7020001]),
        ("m = slice.s32x2 thread 9; a = load.s32x2 m 5; v = add.s32 a a_1", [9, 10, 11, 12]),
        ("m = shared.u8x2 thread 0; e = publish.u8 m 3 1; i = sub.s32 -1 thread; v = load.u16 m i",
         [383, 382, 381, 380]),
        ("v = ptx.add.u32 %lanemask_le %ntid.x", [129, 131, 135, 143]),
    ],
)  # fmt: skip
def test_what_a_construct_means(body, expected):
    (output,) = interpret(program_of(f"in; {body}; out v"), {}, 2)
    assert output[:4].tolist() == expected


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ("e = break.s32 x 1; v = neg.s32 x", "break is in no for"),
        ("v = for.s32 x 0; w = call.s32.s32 v; e = break.s32 1 1; yield 0; yield w", "break is in no for"),
        ("v = for.s32 x 0; e = break.u8 x 1; yield v", "does not have the types of for.s32"),
        ("v = for.s32_s32 x 0 0; yield v", "must yield 2 values"),
        ("v = call.s32.s32 x; yield x", "x is not defined"),
        ("m = constant.u8x2 1 x; v = load.u8 m 0", "only constants"),
        ("m = local.u8x2 1 x; v = load.u32 m 0", "wider than local.u8x2"),
        ("m = local.u8x3 1 2 3; v = load.u8 m 0", "a power of two"),
        ("m = local.u8x2 1 x; v = neg.s32 m", "cannot stand for a s32"),
        ("v = load.u8 x 0", "cannot stand for a array"),
        ("m = shared.u8 x; e = store.u8 m 0 1; v = load.u8 m x", "store cannot write to shared"),
        ("m = shared.u8 x; v = when.s32 x; e = publish.u8 m 0 1; yield 0; yield 1", "not every thread"),
        ("m = shared.u8 x; v = for.s32 3 0; b = break.s32 x 0; e = publish.u8 m 0 1; yield 0", "not every thread"),
        ("v = for.s32 3 0; m = slice.u8 x; yield 0", "only an outermost statement"),
        (f"m = slice.u64x32{' x' * 32}; v = load.u8 m 0", "32768 bytes of shared memory"),
        ("a = neg.s32 x; v = ptx.neg.s32 a", "cannot stand in a PTX program"),
        ("v = neg.s32 %laneid", "%laneid is not defined"),
        ("parameters n:s32; v = neg.s32 n", "needs a number as its value"),
        ("parameters n:f32=1; v = fneg.f32 n", "is no f32"),
    ],
)
def test_an_ill_formed_program_is_refused(body, message):
    with pytest.raises(UsageError, match=message):
        program_of(f"in x:s32; {body}; out v")


def reduction(program, fails):
    """The reduced program, and how many rounds that took."""
    rounds = []

    def first_failing(candidates):
        rounds.append(len(candidates))
        assert not any(fault for candidate in candidates for fault in faults(candidate))
        return next(filter(fails, candidates), None)

    return reduced(program, first_failing), len(rounds)


def has(*families):
    return lambda program: {each.operation.family for each in program.statements} >= set(families)


@pytest.mark.parametrize(("needed", "most"), [(("irreducible", "break"), 2), (("call",), 1), (("publish",), 3)])
def test_reduction_leaves_just_the_constructs_that_a_bug_needs(programs, needed, most):
    smallest = [reduction(each, has(*needed)) for each in list(filter(has(*needed), programs[1]))[:3]]
    assert min(len(program.statements) for program, _ in smallest) == most
    assert max(rounds for _, rounds in smallest) < 30


def test_reduction_makes_plain_all_operands_but_those_that_a_bug_needs():
    def fails(program):
        uniform = {name for name, _, _ in program.parameters}
        return any(
            each.operation.family == "ptx.prmt" and each.operands[0] in uniform and each.operands[2] == 41
            for each in program.statements
        )

    program = program_of(
        "in; parameters n:u32=7; a = ptx.not.b32 %laneid; v = ptx.prmt.b32.f4e n a 41; w = ptx.not.b32 v; out w"
    )
    assert as_text(reduction(program, fails)[0]) == "ptx\nin a:u32\nparameters n:u32=7\nv = ptx.prmt.b32 n a 41\nout v"


def test_reduction_puts_an_immediate_for_a_folded_constant():
    def fails(program):
        return has("ptx.shl")(program) and interpret(program, {}, 1)[0][1] == 1 << 9 if not program.inputs else False

    program = program_of("in; parameters n:u32=4; a = ptx.add.u32 n 5; v = ptx.shl.b32 thread a; out v")
    assert as_text(reduction(program, fails)[0]) == "ptx\nin\nv = ptx.shl.b32 thread 9\nout v"


def test_a_program_can_be_parted_at_some_statements():
    program = program_of("in x:s32; a = neg.s32 x; b = abs.s32 a; c = not.s32 b; out c")
    assert sliced(program, {"b"}) == program_of("in a:s32; b = abs.s32 a; out b")
    assert cut_out(program, {"b"}) == program_of("in x:s32 b:s32; a = neg.s32 x; c = not.s32 b; out a c")
