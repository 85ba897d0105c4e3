"""The environment variables that steer a compiler, and so are as much a part of it as its files."""

import hashlib
import os
from dataclasses import replace

from lanewise.capabilities import CompilerInfo


def steered(compiler: CompilerInfo, *prefixes: str) -> CompilerInfo:
    """With the variables whose names begin so: results then show them, and no build made under others is reused."""
    if not (settings := sorted(f"{name}={value}" for name, value in os.environ.items() if name.startswith(prefixes))):
        return compiler
    support = hashlib.sha256(repr((compiler.support_sha256, settings)).encode()).hexdigest()
    return replace(compiler, build=", ".join([compiler.build, *settings]), support_sha256=support)
