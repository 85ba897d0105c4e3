"""Patterns, and the table of known bugs."""

import fnmatch
from dataclasses import replace

import pytest

from lanewise.kernels.fuzz.constructs import ARRAYS, BLOCKS, EXITS, STORES
from lanewise.kernels.fuzz.known import first_in, known_bugs
from lanewise.kernels.fuzz.known_pattern import Flow, Pattern
from lanewise.kernels.fuzz.text import parse
from lanewise.kernels.operations import OPERATIONS
from lanewise.model.capabilities import CompilerInfo
from lanewise.model.errors import Kind, UsageError
from lanewise.support.registry import static_target

PROGRAM = parse("""
    in x:s32
    parameters y:s32=40
    k = add.s32 20 21
    a = neg.s32 x
    b = mul.s32 a a
    c = if.s32 b y
      d = shl.s32 y k
      yield d
      yield 7
    e = max.s32 c 3
    out e
""")
BUGS = {bug.name: bug for bug in known_bugs()}
ENTRY = {
    "name": '"some"',
    "summary": '"it is wrong"',
    "compiler": '"ptxas==13.0.88"',
    "target": '"cuda/*"',
    "patterns": '"neg.*"',
    "example": '[{program = "in x:s32\\na = neg.s32 x\\nout a"}]',
}


@pytest.mark.parametrize(
    ("text", "held"),
    [
        ("neg.*", True),
        ("abs.*|neg.?32", True),
        ("neg.s16", False),
        ("neg.*; neg.*", False),
        ("a = neg.*; mul.* a a", True),
        ("a = mul.*; if.* a a", False),
        ("a = neg.*; max.* a", False),
        ("a = neg.*\nmax.* ~a", True),
        ("a = shl.*; max.* ~a", True),
        ("a = max.*; neg.* ~a", False),
        ("max.* B:constant", True),
        ("max.* A:constant", False),
        ("shl.* folded", True),
        ("shl.* A:parameter", True),
        ("neg.* constant|parameter", False),
        ("max.* B:>=3", True),
        ("max.* B:>=4", False),
        ("a = if.*; shl.* ^a", True),
        ("a = if.*; neg.* ^a", False),
        ("mul.* repeated", True),
        ("max.* repeated", False),
        ("a = if.*; shl.* in:a", True),
        ("a = if.*; max.* in:a", False),
    ],
)
def test_a_pattern_is_held_only_where_its_statements_feed_each_other(text, held):
    assert Pattern(text).is_in(Flow(PROGRAM)) is held


def test_a_pattern_sees_the_conversions_that_have_no_statement():
    flow = Flow(parse("in x:u16 y:u32 p:pred\na = ptx.add.u32 x y\nb = ptx.xor.b32 a p\nout b"))
    held = ["ptx.add.* A:widened", "ptx.xor.* B:predicate"]
    not_held = ["ptx.add.* B:widened", "ptx.add.* predicate"]
    assert [text for text in held + not_held if Pattern(text).is_in(flow)] == held


@pytest.mark.parametrize("text", ["", "a =", "neg.* b", "a = neg.*; a = abs.*", "neg.* in:constant", "neg.* A:"])
def test_a_faulty_pattern_is_refused(text):
    with pytest.raises(UsageError):
        Pattern(text)


@pytest.mark.parametrize("name", BUGS)
def test_each_example_holds_a_pattern_of_its_own_bug(name):
    for example in BUGS[name].examples:
        assert first_in([BUGS[name]], example.program, example.level), example.text


def test_each_name_in_a_pattern_is_some_operation_s():
    names = {name for bug in BUGS.values() for pattern in bug.patterns for name in pattern.names}
    constructs = {*BLOCKS, *EXITS, *ARRAYS, *STORES, "load"}
    assert not [name for name in names if name.split(".")[0] not in constructs and not fnmatch.filter(OPERATIONS, name)]


def test_a_bug_explains_only_its_own_levels_and_kinds():
    bug = BUGS["wrapped_abs"]
    program = bug.examples[0].program
    assert first_in([bug], program, "O1", Kind.MISMATCH) is bug
    assert first_in([bug], program, "O0", Kind.MISMATCH) is None
    assert first_in([bug], program, "O1", Kind.CRASH) is None


@pytest.mark.parametrize(
    ("target", "stages", "in_assembler", "in_front_end"),
    [
        ("sm_90", ["ptxas 13.0.88"], True, False),
        ("sm_90", ["nvrtc 13.0.88"], True, True),
        ("sm_80", ["nvrtc 13.0.88"], False, True),
        ("sm_90", ["nvrtc 13.0.88", "ptxas 13.5.79"], False, True),
        ("sm_90", ["nvrtc 13.0.88", "driver 13.0"], False, True),
        ("sm_90", ["nvrtc 14.0.1", "ptxas 13.0.88"], True, False),
    ],
)
def test_a_bug_follows_the_stage_that_has_it(target, stages, in_assembler, in_front_end):
    first, *rest = (CompilerInfo(*stage.split(), "", "", "") for stage in stages)
    device = replace(static_target(target)[1], compiler=first.before(*rest) if rest else first.with_stages())
    assert (BUGS["wrapped_abs"].afflicts(device), BUGS["signed_zero"].afflicts(device)) == (in_assembler, in_front_end)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"compiler": '"ptxas>=13"'}, "have an upper bound"),
        ({"patterns": "[]"}, "needs patterns"),
        ({"levels": '"O9"'}, "a level is one of"),
        ({"stage": '"linker"'}, "the stage is"),
        ({"example": '[{name = "a", program = "x"}, {name = "a", program = "y"}]'}, "have one name"),
        ({"name": '"two words"'}, "part of a test's name"),
    ],
)
def test_a_faulty_entry_is_named(tmp_path, change, message):
    path = tmp_path / "known.toml"
    path.write_text("\n".join(["[[bug]]", *(f"{key} = {value}" for key, value in (ENTRY | change).items())]))
    with pytest.raises(UsageError, match=f"bug 1: .*{message}"):
        known_bugs(path)
