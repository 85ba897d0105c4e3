"""The memory that a process may use, in a made-up tree of cgroups."""

import pytest

from lanewise.process import memory_limit


@pytest.mark.parametrize(
    ("membership", "limits"),
    [
        ("0::/a/b", {"a/b/memory.max": 4096, "a/memory.max": "max"}),
        ("0::/a/b:c", {"a/b:c/memory.max": 8192, "a/memory.max": 4096, "other/memory.max": 1}),
        ("4:memory:/a\n3:cpu:/b\n0::/", {"memory/a/memory.limit_in_bytes": 4096, "memory/b/memory.limit_in_bytes": 1}),
        ("4:memory:/docker/unseen", {"memory/memory.limit_in_bytes": 4096}),
        (None, {"memory.max": 4096}),
    ],
)
def test_the_least_limit_from_its_own_cgroup_upwards_counts(project, monkeypatch, membership, limits):
    if membership:
        project.write("cgroup", membership)
    for name, limit in limits.items():
        project.write(f"tree/{name}", f"{limit}\n")
    monkeypatch.setattr(memory_limit, "_MEMBERSHIP", project.folder / "cgroup")
    monkeypatch.setattr(memory_limit, "_CGROUPS", project.folder / "tree")
    assert memory_limit.machine_bytes.__wrapped__() == 4096
