"""The toolchain that a run was asked to test, which need not be the compiler that it loaded."""

from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from lanewise.errors import UsageError
from lanewise.results.reader import read_header

if TYPE_CHECKING:
    from lanewise.runtime.setup import Setup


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
    def given(cls, toolchain: str | None, prebuilt: str | None, setup: "Setup") -> "NamedToolchain":
        """That of a run with these options. A pack has its build's, or else stands for a toolchain itself."""
        if not (pack := setup.pack):
            return cls(toolchain, str(setup.toolchain) if setup.toolchain else None)
        return cls._of_build(pack.path, pack.compiler.sha256) or cls(prebuilt, str(pack.path.resolve()))

    @classmethod
    def _of_build(cls, pack: Path, compiler_sha256: str) -> "NamedToolchain | None":
        from lanewise.build.packs import NAME

        with suppress(UsageError):  # a pack may travel without the results of its build
            build = read_header(pack.parent)
            same_compiler = any(each.sha256 == compiler_sha256 for each in build.compilers.values())
            if pack.name == NAME and build.is_build and same_compiler:
                return cls.of(build.header)
        return None
