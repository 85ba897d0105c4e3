"""The command that runs one case again."""

import os
import shlex

import pytest

from lanewise.plugin.identity import case_id, suites_root
from lanewise.plugin.settings import RunOptions
from lanewise.support.suite_names import BUILT_IN, as_path, namesakes


def rerun_command(item: pytest.Item, settings: RunOptions, device: str) -> str:
    """`device` names the very card that ran the case, as cuda:2."""
    target, here = case_id(item), item.config.invocation_params.dir
    if suites_root(item.path) is None:
        path = as_path(os.path.relpath(item.path, here))
        target = f"{path}::{target.partition('::')[2]}"
    # A worker on another machine cannot see the user's folders, so the command lists them.
    elif target.partition("/")[0] in (settings.command.namesakes if settings.command else namesakes(here)):
        target = BUILT_IN + target
    if settings.build_for:
        words = ["lanewise", "build", target, "--target", settings.build_for]
    else:
        words = ["lanewise", "run", target, "--device", device, "--seed", str(settings.seed)]
    if arch := settings.setup.pose_as:
        words += ["--as", arch]
    words += [word for name, typed in settings.chain.items() for word in (f"--{name}", typed)]
    if settings.prebuilt:
        words += ["--prebuilt", settings.prebuilt]
    if settings.setup.sanitize:
        words += ["--sanitize", settings.setup.sanitize]
    if settings.repeat > 1:
        words += ["--repeat", str(settings.repeat)]
    words += [f"--compiler-option={option}" for option in settings.setup.compiler_options]
    return shlex.join(words)
