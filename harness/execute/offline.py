"""A target with no device: kernels are built for it and their machine code is read, but none is launched."""

import re
from collections.abc import Sequence
from functools import lru_cache

from lanewise.build.compilers import CompilerPool
from lanewise.build.modules import Built, Module
from lanewise.build.options import DeviceOptions
from lanewise.build.packs import Packer
from lanewise.execute.target import Target
from lanewise.execute.used import Used
from lanewise.model.capabilities import Capabilities, Needs
from lanewise.model.empty import EMPTY
from lanewise.model.errors import Failure, Kind
from lanewise.model.interface import Backend
from lanewise.model.kernel import Kernel
from lanewise.model.stages import UNKNOWN_DRIVER, Listing
from lanewise.results.records import MachineCode
from lanewise.support.entries import is_code_of, require_entry
from lanewise.support.shared_memory import SizedListing


class OfflineTarget(Target):
    """What `lanewise build` has in place of a device."""

    def __init__(self, name: str, backend: Backend, capabilities: Capabilities, setup: DeviceOptions) -> None:
        """Raises Unavailable if no compiler builds for it."""
        super().__init__(name, backend, setup, setup.chain(backend, capabilities))
        self.capabilities, self.packer = capabilities, Packer()
        compilers = CompilerPool.of(self.chain, setup, capabilities.arch)
        self._adopt(compilers.info, UNKNOWN_DRIVER if self.chain.ends_in_driver else None)
        self._build_with(compilers, compilers.compile)
        self._listing = lru_cache(maxsize=64)(self._disassemble)
        self._lacks_empty = bool(backend.loads)

    def open_baseline(self) -> "OfflineTarget":
        return OfflineTarget(self.name, self.backend, self.capabilities, self.setup.without(self.compiler_settings))

    def build(self, kernel: Kernel, least_archs: Sequence[str | None], used: Used | None = None) -> str | None:
        """Build and pack `kernel`, and say what its machine code shows, if it expects an instruction there."""
        built = self.builder.build(kernel, least_archs)
        if used:
            used.add(built)
        guest = self.guest_compiler(built.source.dialect)
        try:
            if isinstance(module := built.module, Failure):
                raise module.reworded(module.detail)
            self._check_declaration(built, module, kernel._needs)
            seen = self._check_machine_code(built, module)
        except Failure as failure:
            self.packer.add(built.source, failure, guest)
            raise
        self.packer.add(built.source, module, guest)
        if self._lacks_empty:  # with which a run from the pack first tries its device
            empty = self.builder.build(EMPTY)
            self.packer.add(empty.source, empty.module)
            self._lacks_empty = False
        return seen

    def _disassemble(self, dialect: str, module: Module) -> Listing | str:
        compilers = self.compilers_of(dialect) or self.compilers
        assert compilers
        listing: Listing | str = compilers.call("disassemble", module.content)
        return listing

    def _check_declaration(self, built: Built, module: Module, needs: Needs) -> None:
        # The builder has looked for a user's kernel, and compilers for other devices check for themselves.
        if module.kernels is not None:
            require_entry(built.symbol, module.kernels, Kind.LAUNCH)
        dialect = built.source.dialect
        # Only HIP's listings have sizes, so no other compiler's module is disassembled for this.
        worth_reading = dialect == "hip" and (needs.static_shared_bytes or needs.shared_bytes)
        if worth_reading and isinstance(listing := self._listing(dialect, module), SizedListing):
            listing.check(built.symbol, needs, self.capabilities)

    def _check_machine_code(self, built: Built, module: Module) -> str | None:
        if not (expected := built.source.opcode):
            return None
        if isinstance(listing := self._listing(built.source.dialect, module), str):
            return f"{MachineCode.NOT_CHECKED}: {listing}"
        opcodes = sorted(
            {opcode for name, held in listing.items() if is_code_of(built.symbol, name) for opcode in held}
        )
        if not (found := [opcode for opcode in opcodes if re.fullmatch(expected.pattern, opcode)]):
            detail = f"the machine code has no {expected.pattern}\nit has {', '.join(opcodes) or 'nothing'}"
            raise Failure(Kind.COMPILE, detail)
        return f"{MachineCode.EXPANDED if expected.expanded else MachineCode.FOUND}: {', '.join(found)}"
