"""A shipped known issue covers its own bug: on other chips, with other components and under other options."""

from dataclasses import replace

import pytest

from lanewise.model.capabilities import CompilerInfo
from lanewise.model.errors import Kind
from lanewise.results.records import Case, Status
from lanewise.results.waivers import shipped_waivers, waived

CASE = "warp/test_masks.py::test_numbering[size=32]"
ENTRY = {"case": CASE, "target": "host/*", "compiler": ">=1,<=99", "kind": "mismatch", "reason": "a lane is off"}
# Lane 5 is wrong by OFF, and nothing is if that is 0.
BUGGY = r"""sed -e '1i #ifndef OFF\n#define OFF 1\n#endif' -e 's/= LANE(32);/= LANE(32) + OFF * (LANE(32) == 5);/'"""


@pytest.fixture
def run(project, host):
    project.add_to_path("site")
    project.ship_waiver(ENTRY)
    return lambda *more, command="run": project.run(CASE, "-p", "known", *more, command=command)


def outcome(run):
    (case,) = run.cases.values()
    return run.code, case["status"], case["detail"].rpartition("\n")[2]


@pytest.mark.parametrize("packed", [False, True])
def test_an_option_keeps_the_known_issue_only_if_the_wrong_values_stay(project, run, packed):
    toolchain = "--toolchain", project.toolchain("cc", rewrite=BUGGY)

    def under(option):
        if not packed:
            return run("--device=host:32", "--triage=0", *toolchain, f"--compiler-option={option}")
        built = project.lanewise(
            "build",
            CASE,
            "-p",
            "known",
            "--target=host:32",
            *toolchain,
            f"--compiler-option={option}",
            f"--out=p{option}",
        )
        assert built.code == 0, built.output
        return run("--triage=0", f"--prebuilt=p{option}")

    assert outcome(under("-DHARMLESS"))[:2] == (0, "known")
    why = "this is not the known issue 'a lane is off': without -DOFF=2, its wrong values are different"
    assert outcome(under("-DOFF=2")) == (1, "fail", why)


def test_a_failure_that_only_the_option_causes_is_not_known_under_plain_pytest(project, run):
    toolchain = project.toolchain("cc", rewrite=BUGGY.replace("OFF 1", "OFF 0"))
    project.environment |= {"CXX": str(project.folder / toolchain / "bin" / "c++"), "CUDA_VISIBLE_DEVICES": ""}
    suite = "--pyargs", f"lanewise.suites.warp.test_masks::{CASE.partition('::')[2]}"
    done = project.pytest(*suite, "-p", "known", "--lw-device=host:32", "--lw-compiler-option=-DOFF=1")
    assert (done.code, "without -DOFF=1, the case does not fail" in done.output) == (1, True), done.output


def test_a_real_bug_stays_known_under_a_harmless_option_and_not_under_another(project, need):
    need("sycl:cpu")
    arguments = "warp/test_masks.py::test_lane_mask[which=lt-size=64]", "--device=sycl:cpu", "--triage=0", "--seed=3"
    assert outcome(project.run(*arguments, "--compiler-option=-DHARMLESS"))[:2] == (0, "known")
    other = "--compiler-option=-Dget_sub_group_lt_mask=~get_sub_group_eq_mask"
    assert outcome(project.run(*arguments, other))[:2] == (1, "fail")


def test_a_failure_on_another_chip_names_its_likely_cause(project):
    project.install_stand_in(STANDIN_ARCH="sm_80")
    project.ship_waiver(ENTRY | {"target": "standin/sm_90", "kind": "unwritten"})
    run = project.run(CASE, "--device", "standin", "-p", "known", "--triage=0")
    note = "likely cause: the known issue 'a lane is off', which has been confirmed only on standin/sm_90"
    assert outcome(run) == (1, "fail", note)
    assert (run.lines[1]["likely_cause"], note in run.output) == ("a lane is off", True)


def status(case_id, target, compiler, **more):
    case = Case(case_id, "cuda", target, Status.FAIL, kind=Kind.MISMATCH, **more)
    return waived(case, compiler, shipped_waivers()).status


@pytest.mark.parametrize("target", ["cuda/sm_75", "cuda/sm_120", "cuda/sm_80-on-sm_90"])
@pytest.mark.parametrize(
    ("program", "expected"),
    [("signed_zero.min_f32", "known"), ("mul24_sign.compared", "known"), ("negated.s16_to_s32", "fail")],
)
def test_only_a_bug_in_the_ptx_is_known_on_every_chip(target, program, expected):
    case = f"regress/test_found.py::test_found[program={program}-level=default]"
    assert status(case, target, CompilerInfo("nvrtc", "13.0.88", "", "", "")) == expected


def test_under_another_nvjitlink_only_the_known_wrong_values_are_covered():
    case, target = "regress/test_python.py::test_min_max[form=min_of_negated]", "numba-cuda/sm_90"
    seen = CompilerInfo("numba-cuda", "0.30.4", "", "", "", components={"nvjitlink": "13.0.88"})
    other = replace(seen, components={"nvjitlink": "13.2.86"})
    (entry,) = (waiver for waiver in shipped_waivers() if waiver.targets == (target,))
    assert status(case, target, seen, wrong_sha256="0" * 64) == "known"
    assert status(case, target, other, wrong_sha256="0" * 64) == "fail"
    assert status(case, target, other, wrong_sha256=entry.wrong_sha256[0].ljust(64, "0")) == "known"
