"""`--sanitize` on the host devices."""

import pytest


@pytest.fixture(scope="module")
def run(shared_project, need):
    need("host:32")
    options = "--device", "host:32", "--sanitize", "--triage", 1
    return shared_project.run(shared_project.sample("host_sanitized"), *options)


@pytest.mark.parametrize("name", ["sound", "wraps"])
def test_what_a_gpu_defines_is_not_reported(run, name):
    assert run.cases[f"test_fault[{name}]"]["status"] == "pass", run.output


@pytest.mark.parametrize(
    ("name", "kind", "words"),
    [
        ("buffer", "overrun", "reads 4 bytes at offset 260 of a buffer of argument 1, which has 260 bytes"),
        ("buffer", "overrun", "in group (0, 0, 0), thread 63\ntest_host_sanitized.py:"),
        ("buffer", "overrun", "line 5 of the kernel's text: in k_buffer"),
        ("before", "overrun", "reads 4 bytes at offset -4 of argument 2"),
        ("static", "overrun", "reads 4 bytes outside its shared memory"),
        ("dynamic", "overrun", "reads 4 bytes outside its shared memory"),
        ("local", "overrun", "reads 4 bytes outside a local variable"),
        ("overflow", "error", "signed integer overflow"),
        ("misaligned", "error", "misaligned address"),
    ],
)
def test_a_fault_fails_its_own_case(run, name, kind, words):
    case = run.cases[f"test_fault[{name}]"]
    assert (case.get("kind"), words in case.get("detail", "")) == (kind, True), case


def test_a_replay_runs_under_the_sanitizers_too(run, shared_project):
    replayed = shared_project.lanewise("replay", "out1")
    assert (replayed.code, "offset 260" in replayed.output) == (1, True), replayed.output


def test_a_pack_or_racecheck_cannot_pass_for_sanitized(project, host):
    test = project.sample("host_sanitized") + "::test_fault[sound]"
    assert project.lanewise("build", test, "--target", "host:32", "--out", "built").code == 0
    for options, words in (
        (["--prebuilt", "built", "--sanitize"], "without a sanitizer"),
        (["--sanitize=racecheck"], "both"),
    ):
        refused = project.run(test, "--device", "host:32", *options)
        assert (refused.code, words in refused.output) == (6, True), refused.output
