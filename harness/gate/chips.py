"""Stored results may call an Intel GPU `sycl/gpu`, and not name its chip. Pure functions."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any

from lanewise.model.capabilities import without_chip
from lanewise.results.reader import Run

_Device = Mapping[str, Any]  # as a run's header has it


def with_chips_of(run: Run, other: Run) -> Run:
    """`run`, with each unnamed chip called as in `other`, if that has the same GPU."""
    targets = {}
    for device in filter(_is_unnamed, run.devices):
        if len(named := {each["target"] for each in other.devices if _is_same_gpu(device, each)}) == 1:
            targets[device["name"]] = named.pop()
    if not targets:
        return run
    devices = [device | {"target": targets.get(device["name"], device["target"])} for device in run.devices]
    cases = [replace(case, target=targets[case.device]) if case.device in targets else case for case in run.cases]
    return replace(run, header=run.header | {"devices": devices}, cases=cases)


def obstacles(old: Run, new: Run) -> Iterator[str]:
    """Why an unnamed chip that is left after `with_chips_of` cannot be the other run's."""
    for name, run, other in (("OLD", old, new), ("NEW", new, old)):
        for device in filter(_is_unnamed, run.devices):
            gpus = [each for each in other.devices if without_chip(each["target"]) == device["target"]]
            # Two unnamed ones of different models may well be one chip, and are refused only if they cannot be.
            if gpus and not any(_is_unnamed(each) and _could_be_same_chip(device, each) for each in gpus):
                models = " and ".join(dict.fromkeys(str(each.get("model")) for each in gpus))
                yield f"{name} does not record the chip of its {device.get('model')}, and the other run has {models}"


def _is_unnamed(device: _Device) -> bool:
    return str(device["target"]).endswith("/gpu") and without_chip(device["target"]) is not None


def _is_same_gpu(unnamed: _Device, other: _Device) -> bool:
    alike = without_chip(other["target"]) == unnamed["target"] and other.get("model") == unnamed.get("model")
    return alike and _could_be_same_chip(unnamed, other)


def _could_be_same_chip(one: _Device, other: _Device) -> bool:
    """Several chips are sold as "Intel(R) Arc(TM) Graphics"."""
    return one.get("sub_group_sizes") == other.get("sub_group_sizes")
