"""For ci/extended, which names this file: it takes minutes."""

KINDS = dict.fromkeys(["past_the_end", "before_the_start", "into_an_input"], "overrun")
KINDS |= {"trap": "crash", "wild_write": "crash", "hang": "timeout"}


def test_200_faults_are_200_failures(project, need):
    need("host:32", "sycl:cpu")
    project.sample("faults")
    run = project.run(project.sample("storm"), "--device", "host:32,sycl:cpu", "--timeout", "2", "-n", "2")
    assert (run.code, run.complete, len(run.outcomes)) == (1, True, 400), run.output
    assert "FAILED: 200 did not pass" in run.output
    for case in run.outcomes:
        fault, step = case["id"].rpartition(":")[2].removesuffix("]").split("-")
        assert (case["status"], case.get("kind")) == (("fail", KINDS[fault]) if step == "bad" else ("pass", None)), case
