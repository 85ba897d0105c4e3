"""What the first line of a run's results says of how the run was asked for. docs/results.md has the format."""

import os
from dataclasses import asdict
from pathlib import Path

import pytest

from lanewise.plugin.device_inventory import DeviceInventory
from lanewise.plugin.settings import RunOptions
from lanewise.support.suite_names import is_namesake


def header(config: pytest.Config, settings: RunOptions, inventory: DeviceInventory) -> dict[str, object]:
    """The keys that `ResultsWriter.begin` does not fill in itself."""
    option, setup, here = config.option, settings.setup, config.invocation_params.dir
    suites = [_normalised(target) for target in settings.command.suites] if settings.command else []
    paths = [_normalised(target) for target in _own_targets(config, settings)]
    return {
        "command": "build" if settings.build_for else "run",
        "seed": settings.seed,
        "options": {
            "strict": settings.strict,
            "timeout": setup.launch_seconds,
            "repeat": settings.repeat,
            "triage": settings.triage,
            "config": str(settings.config.path) if settings.config.path else None,
            "toolchain": None,
            **settings.chain,
            "prebuilt": settings.prebuilt,
            **({"sanitize": setup.sanitize} if setup.sanitize else {}),
            "compiler_options": list((setup.pack or setup).compiler_options),
        },
        "toolchain": setup.named_toolchain(settings.chain.get("toolchain"), settings.prebuilt)._asdict(),
        "selection": {
            "tier": settings.tier,
            "targets": [*suites, *paths],
            "keyword": option.keyword,
            "marker": option.markexpr,
            "deselected": option.deselect or [],
            **({"shard": str(settings.shard)} if settings.shard else {}),
        },
        # Apart from the selection, which must stay equal to that of older results.
        "namesakes": [target for target in paths if is_namesake(target.partition("::")[0], here)],
        **_shard(settings, inventory),
    }


def inputs(config: pytest.Config, settings: RunOptions) -> list[Path]:
    """The user's tests and the pack, which the run reads."""
    tests = [config.invocation_params.dir / target.partition("::")[0] for target in _own_targets(config, settings)]
    return [*tests, settings.setup.pack.path] if settings.setup.pack else tests


def _own_targets(config: pytest.Config, settings: RunOptions) -> list[str]:
    return settings.command.paths if settings.command else config.args


def _shard(settings: RunOptions, inventory: DeviceInventory) -> dict[str, object]:
    if not ((shard := settings.shard) and (whole := inventory.partition)):
        return {}
    cases = whole.cases + len(inventory.dropped) * len(inventory.devices)
    place = {"index": shard.number, "count": shard.of, "partition": whole.sha256, "cases": cases}
    waivers = [waiver.record() for waiver in settings.config.waivers]
    return {"shard": place | {"require": asdict(settings.require), "waivers": waivers}}


def _normalised(target: str) -> str:
    """So that `./tests/` and `tests` are one selection."""
    path, separator, rest = target.partition("::")
    return os.path.normpath(path) + separator + rest
