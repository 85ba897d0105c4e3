"""lanewise.toml: what a runner must offer, and the failures that its owner accepts. See docs/configuration.md."""

import os
import stat
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path

from lanewise.model.capabilities import FEATURES, Capabilities
from lanewise.model.errors import UsageError
from lanewise.results import validate
from lanewise.results.budget import Budget, parse_budget
from lanewise.results.waivers import Waiver, parse_waiver
from lanewise.support.registry import device_names

FORMAT = 1
NAME = "lanewise.toml"
_PROJECT_MARKERS = ("pyproject.toml", ".git")


@dataclass(frozen=True)
class Require:
    """The devices, features and number of native cases without which a run is not accepted."""

    devices: tuple[str, ...] = ()
    features: tuple[str, ...] = ()
    min_native_cases: int = 0

    def unmet(self, devices: Mapping[str, Capabilities], native_cases: Mapping[str, int] | None = None) -> list[str]:
        """A line for each thing that a run on `devices` lacks.

        `native_cases` counts, by device, the cases that ran natively. Leave it out before the run.
        """
        present = [name + " (a dry run)" * device.dry_run for name, device in devices.items()]
        lacking = [
            f"device {wanted} is required, but the run has {', '.join(present) or 'none'}"
            for wanted in self.devices
            if not any(_answers_to(wanted, name, device) for name, device in devices.items())
        ]
        # Only required devices count, or a CPU's native cases could stand in for a GPU's.
        judged = {
            name: device
            for name, device in devices.items()
            if not self.devices or any(_answers_to(wanted, name, device) for wanted in self.devices)
        }
        for name, device in judged.items():
            missing = [feature for feature in self.features if feature not in device.features]
            lacking += [f"feature {feature} is required, but {name} lacks it" for feature in missing]
        if native_cases is not None:
            ran = sum(native_cases.get(name, 0) for name in judged)
            if ran < self.min_native_cases:
                lacking.append(f"at least {self.min_native_cases} native cases are required, but {ran} ran")
        return lacking


@dataclass(frozen=True)
class ProjectConfig:
    """The checked contents of a lanewise.toml."""

    path: Path | None = None  # None where there is no file
    require: Require = Require()
    waivers: tuple[Waiver, ...] = ()
    budget: Budget = field(default_factory=dict)


def find_config(here: Path) -> Path | None:
    """The nearest lanewise.toml in `here` or above it, as far as the folder that has a pyproject.toml or .git."""
    for folder in (here, *here.resolve().parents):
        is_project = any((folder / marker).exists() for marker in _PROJECT_MARKERS)
        if (path := folder / NAME).exists() or path.is_symlink():
            if folder is not here and not is_project:
                _require_trusted(path)
            return path
        if is_project:
            break
    return None


def _require_trusted(path: Path) -> None:
    """Anybody can leave waivers in a folder such as /tmp."""
    shared = stat.S_ISVTX | stat.S_IWOTH
    if path.parent.stat().st_mode & shared == shared and path.lstat().st_uid != os.geteuid():
        fix = f"pass it with --config to use it, or create your own {NAME} in your folder (it can be empty)"
        raise UsageError(f"{path} belongs to another user, and is in a folder that anybody can write to; {fix}")


def load_config(path: Path | None, here: Path = Path()) -> ProjectConfig:
    """The file at `path`, which must exist; or, given None, the one that applies in `here`, if any."""
    if not (path := path or find_config(here)):
        return ProjectConfig()
    with validate.within(path):
        document = validate.read_toml(path)
        _check_format(document)
        document = validate.table(document, ("format", "require", "waiver", "budget"))
        require, waivers = _require(document.get("require", {})), tuple(_waivers(document.get("waiver", [])))
        return ProjectConfig(path, require, waivers, parse_budget(document.get("budget", {})))


def _check_format(document: Mapping[str, object]) -> None:
    """Before the keys are checked, since a newer format has keys of its own."""
    for key, value in document.items():
        if key.lower() == "format" and validate.count("format", value) != FORMAT:
            raise UsageError(f"it has format {value}, and this Lanewise reads {FORMAT}; upgrade Lanewise")


def _require(value: object) -> Require:
    with validate.within("[require]"):
        entry = validate.table(value, ("devices", "features", "min_native_cases"))
        features = validate.texts("features", entry.get("features", []))
        return Require(
            _devices(validate.texts("devices", entry.get("devices", []))),
            tuple(validate.choice("feature", name, FEATURES) for listed in features for name in listed.split(",")),
            validate.count("min_native_cases", entry.get("min_native_cases", 0)),
        )


def _devices(typed: tuple[str, ...]) -> tuple[str, ...]:
    return tuple(device_names(typed))


def _waivers(value: object) -> Iterator[Waiver]:
    for number, entry in enumerate(value if isinstance(value, list) else [value], start=1):
        case = entry.get("case") if isinstance(entry, dict) else None
        with validate.within(f"waiver {number}" + (f" (case = {case!r:.80})" if case else "")):
            yield parse_waiver(entry, origin="user")


def _answers_to(wanted: str, name: str, device: Capabilities) -> bool:
    backend, _, selector = wanted.partition(":")
    own_backend, _, own_selector = name.partition(":")
    if device.dry_run:  # as which a GPU's name opens too, under its driver's debug settings
        return wanted == name and own_selector.startswith("dry-")
    return backend == own_backend and selector in ("", own_selector or "0", "gpu" if device.gpu else "cpu")
