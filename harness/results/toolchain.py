"""The toolchain that a run was asked to test, which need not be the compiler that it loaded."""

from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from lanewise.model.errors import UsageError
from lanewise.results.folder import PACK
from lanewise.results.reader import read_header


class NamedToolchain(NamedTuple):
    """As the header of the results has it, under `toolchain`."""

    name: str | None  # as it was typed; None for the installed compiler
    folder: str | None  # with links resolved, where that is known

    @classmethod
    def of(cls, header: Mapping[str, Any]) -> "NamedToolchain":
        """That of a stored run. Older results have only their options."""
        options, recorded = header.get("options", {}), header.get("toolchain", {})
        name = options.get("toolchain") or recorded.get("name", options.get("prebuilt"))
        return cls(str(name) if name else None, recorded.get("folder"))

    @classmethod
    def of_build(cls, pack: Path, compiler_sha256: str) -> "NamedToolchain | None":
        """That of the build whose results lie beside a pack, if they do."""
        with suppress(UsageError):  # a pack may travel without the results of its build
            build = read_header(pack.parent)
            same_compiler = any(each.sha256 == compiler_sha256 for each in build.compilers.values())
            if pack.name == PACK and build.is_build and same_compiler:
                return cls.of(build.header)
        return None
