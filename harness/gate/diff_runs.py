"""What two runs say as wholes: whether they can be compared, and what differed around them. Pure functions."""

import json
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from lanewise.gate.same_compiler import same_everywhere, same_on, same_options, untested_toolchain
from lanewise.model.errors import ExitCode
from lanewise.results.reader import Run
from lanewise.results.records import Case, Status
from lanewise.results.summary import tests_its_device
from lanewise.results.verdict import untested_devices

_DEVICE_FACTS = (
    "name",
    "model",
    "driver",
    "route",
    "assembler",
    "features",
    "types",
    "sub_group_sizes",
    "shared_bytes",
)


def obstacles(old: Run, new: Run) -> list[str]:
    """Why the two cannot be compared."""
    found = []
    for name, run in (("OLD", old), ("NEW", new)):
        if why := unfinished(run):
            found.append(f"{name} is incomplete: {why} ({run.path})")
        if unpacked := [case.id for case in run.cases if case.unpacked]:
            found.append(f"the pack of {name} lacks the kernels of {len(unpacked)} cases, such as {unpacked[0]}")
    if old.header and new.header:
        found += [
            f"the {what} differs: {was} in OLD, {now} in NEW" for what, was, now in _unlike(scope(old), scope(new))
        ]
    if not found and (why := _other_tests(old, new) or untested_toolchain(old, new) or _untested_change(old, new)):
        found.append(why)
    return found


def _untested_change(old: Run, new: Run) -> str | None:
    """Triton's kernels and prebuilt ones do not go through a device's compiler, and so cannot speak for a new one."""
    if any(case.stages is None for case in new.cases if _built(case)):
        return None
    was, now = ({json.dumps(case.stages) for case in run.cases if _built(case)} for run in (old, new))
    if not now or was != now or same_everywhere(old, new):
        return None
    if not same_options(old, new) and any(case.is_users_ptx for case in new.cases):  # its assembler gets them
        return None
    built_by = _words([case.built_by for case in new.cases if case.stages is not None])
    return f"the devices' compilers differ, but they built no case: both runs tested only {built_by}"


def _built(case: Case) -> bool:
    return bool(case.execution) and case.status is not Status.SKIP


def _other_tests(old: Run, new: Run) -> str | None:
    """`./tile` and the built-in `tile` are recorded alike, and older results do not say which they ran."""
    was, now = (_words(run.header.get("namesakes")) for run in (old, new))
    if was == now or not all("namesakes" in run.header for run in (old, new)):
        return None
    sides = f"{was or 'none'} in OLD, {now or 'none'} in NEW"
    return f"the selection differs in which names are your own paths instead of built-in suites: {sides}"


def unfinished(run: Run) -> str | None:
    """Why this is not a whole, finished run, or None if it is."""
    if shard := run.header.get("selection", {}).get("shard"):
        return f"it is only shard {shard}; join all the shards with `lanewise merge`"
    return run.why_no_verdict


def objections(run: Run) -> list[str]:
    """What is wrong with a finished run, though none of its cases shows it."""
    statuses = {case.status for case in run.cases}
    if statuses <= {Status.SKIP}:
        return ["ran no case"]
    if found := [*(f"is not accepted: {shortfall}" for shortfall in run.shortfalls), *_untested(run)]:
        return found
    if run.exit_code == ExitCode.MISSING:
        return ["exited 6: a required device or coverage was missing"]
    if run.exit_code == ExitCode.FAILED and not statuses & {Status.FAIL, Status.FLAKY}:
        return ["exited 1 with no failed case, because a test that uses no device failed; see the run's log"]
    return []


def _untested(run: Run) -> list[str]:
    """From its cases, since a failure takes the exit code, and older releases accepted such a run."""
    if run.is_build:
        return []
    tested = {case.device for case in run.cases if tests_its_device(case)}
    devices = untested_devices((device["name"] for device in run.devices), tested)
    return [f"launched no kernel on {', '.join(devices)}"] * bool(devices)


def scope(run: Run) -> dict[str, str]:
    """All that decides which cases run, and on what inputs."""
    selection = run.header.get("selection", {})
    return {
        "command": _words(run.header.get("command", "run")),
        "set of targets": _words([device["target"] for device in run.devices]),
        "seed": _words(run.header.get("seed")),
    } | {f"selection ({key})": _words(value) for key, value in selection.items() if value}


def environment(run: Run) -> dict[str, str]:
    """A run's compilers, devices, options and package versions, by the labels that reports show."""
    facts: dict[str, list[str]] = defaultdict(list)
    for device in run.devices:
        target = device["target"]
        if compiler := run.compilers.get(device["name"]):
            facts[f"{target} compiler"].append(f"{compiler.name} {compiler.version}")
            facts[f"{target} compiler build"].append(compiler.build)
            facts[f"{target} compiler sha256"].append(compiler.sha256[:16])
            facts[f"{target} support sha256"].append(compiler.support_sha256[:16])
            for stage in {each.name: each for each in compiler.parts if each.name != compiler.name}.values():
                facts[f"{target} {stage.name}"].append(stage.build)
                facts[f"{target} {stage.name} sha256"].append(stage.sha256[:16])
        for key in _DEVICE_FACTS:
            facts[f"{target} {'device' if key == 'name' else key}"].append(_words(device.get(key)))
    for case in run.cases:
        if case.stages:
            facts[f"{case.target} other compilers"].append(case.built_by)
    described = {what: _words(values) for what, values in facts.items()}
    for key, value in run.header.get("options", {}).items():
        # In their order, which matters to a compiler.
        described[f"option {key}"] = " ".join(map(_words, value)) if isinstance(value, list) else _words(value)
    described |= {package: _words(version) for package, version in run.header.get("versions", {}).items()}
    return {what: value for what, value in described.items() if value}


def environment_changes(old: Run, new: Run) -> list[tuple[str, str, str]]:
    """The label, old value and new value of each fact of `environment` that differs."""
    return _unlike(environment(old), environment(new))


def warnings(old: Run, new: Run) -> Iterator[str]:
    """What weakens the comparison, but does not change its verdict."""
    before, after = environment(old), environment(new)
    changed = {what for what, _, _ in _unlike(before, after)}
    for target in sorted({device["target"] for device in new.devices}):
        compiler = f"{target} compiler"
        if same_on(target, old, new) and f"{target} other compilers" not in changed:
            yield f"both runs loaded the same compiler for {target}, {after[compiler]}, so no new compiler was tested"
        elif not same_on(target, old, new) and (file := _same_file(target, old, new)):
            yield (
                f"both runs loaded the same compiler file for {target}, {file}: "
                "only its other programs, libraries or headers differ"
            )
        if f"{target} model" in changed:
            yield f"the {target} device is a different model, so the compiler may not be the cause of a change"
    if "lanewise" in changed:
        yield "the runs used different releases of Lanewise, so the compiler may not be the cause of a change"
    yield from (f"OLD {objection}" for objection in objections(old))
    if not any(case.status is Status.PASS for case in new.cases):
        yield "no case passes in NEW"


def _same_file(target: str, old: Run, new: Run) -> str | None:
    """The compiler of `target`, if nothing but its `support_sha256` tells the runs apart."""
    names = (device["name"] for device in new.devices if device["target"] == target)
    compilers = [compiler for name in names if (compiler := new.compilers.get(name))]
    if all(each.sha256 for each in compilers) and same_on(target, _without_support(old), _without_support(new)):
        return _words([each.path or f"{each.name} {each.version}" for each in compilers])
    return None


def _without_support(run: Run) -> Run:
    def bare(compiler: dict[str, Any]) -> dict[str, Any]:
        return compiler | {"support_sha256": "", "front_ends": list(map(bare, compiler.get("front_ends", ())))}

    devices = [device | {"compiler": bare(each)} for device in run.devices if (each := device.get("compiler"))]
    return replace(run, header=run.header | {"devices": devices})


def _unlike(old: dict[str, str], new: dict[str, str]) -> list[tuple[str, str, str]]:
    return [(key, old.get(key) or "none", new.get(key) or "none") for key in old | new if old.get(key) != new.get(key)]


def _words(value: Any) -> str:
    """A list is taken as a set."""
    if isinstance(value, list):
        return ", ".join(sorted(set(map(_words, value)) - {""}, key=lambda word: word.rjust(4, "0")))
    return "" if value is None else value if isinstance(value, str) else json.dumps(value, sort_keys=True)
