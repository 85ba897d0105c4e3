"""A target with no device: kernels are built for it and their machine code is read, but none is launched."""

import re
from collections.abc import Sequence
from functools import lru_cache, partial

from lanewise.build.compilers import CompilerPool
from lanewise.build.options import DeviceOptions
from lanewise.build.packs import Packer
from lanewise.build.stages import UNKNOWN_DRIVER
from lanewise.execute.target import Target
from lanewise.model.capabilities import Capabilities, Needs
from lanewise.model.empty import EMPTY
from lanewise.model.errors import Failure, Kind
from lanewise.model.interface import Backend
from lanewise.model.kernel import Kernel, Source
from lanewise.results.records import MachineCode
from lanewise.support.entries import is_code_of, require_entry
from lanewise.support.shared_memory import SizedListing


class OfflineTarget(Target):
    """What `lanewise build` has in place of a device."""

    def __init__(self, name: str, backend: Backend, capabilities: Capabilities, setup: DeviceOptions) -> None:
        """Raises Unavailable if no compiler builds for it."""
        super().__init__(name, backend, setup, setup.chain(backend, capabilities))
        self.capabilities, self.packer = capabilities, Packer()
        compilers = CompilerPool.of(self.chain, setup)
        self._adopt(compilers.info, UNKNOWN_DRIVER if self.chain.ends_in_driver else None)
        self._build_with(compilers, compilers.compile)
        self._listing = lru_cache(maxsize=64)(partial(compilers.call, "disassemble"))
        self._kernel_names = lru_cache(maxsize=64)(_kernel_names)
        self._lacks_empty = bool(backend.loads)

    def open_baseline(self) -> "OfflineTarget":
        return OfflineTarget(self.name, self.backend, self.capabilities, self.setup.without(self.compiler_settings))

    def build(self, kernel: Kernel, least_archs: Sequence[str | None]) -> str | None:
        """Build and pack `kernel`, and say what its machine code shows, if it expects an instruction there."""
        built = self.builder.build(kernel, least_archs)
        try:
            if isinstance(module := built.module, Failure):
                raise module.reworded(module.detail)
            assert isinstance(module.content, bytes)
            self._check_declaration(built.source, module.content, kernel._needs)
            seen = self._check_machine_code(built.source, module.content)
        except Failure as failure:
            self.packer.add(built.source, failure)
            raise
        self.packer.add(built.source, module)
        if self._lacks_empty:  # with which a run from the pack first tries its device
            empty = self.builder.build(EMPTY)
            self.packer.add(empty.source, empty.module)
            self._lacks_empty = False
        return seen

    def _check_declaration(self, source: Source, binary: bytes, needs: Needs) -> None:
        # CUDA's and HIP's drivers find a kernel by its plain name. The other compilers check for themselves.
        if self.capabilities.backend in ("cuda", "hip"):
            require_entry(source.entry, self._kernel_names(binary), Kind.LAUNCH)
        # Only HIP's listings have sizes, so no other compiler's module is disassembled for this.
        worth_reading = source.dialect == "hip" and (needs.static_shared_bytes or needs.shared_bytes)
        if worth_reading and isinstance(listing := self._listing(binary), SizedListing):
            listing.check(source.entry, needs, self.capabilities)

    def _check_machine_code(self, source: Source, binary: bytes) -> str | None:
        if not (expected := source.opcode):
            return None
        if isinstance(listing := self._listing(binary), str):
            return f"{MachineCode.NOT_CHECKED}: {listing}"
        opcodes = sorted(
            {opcode for name, held in listing.items() if is_code_of(source.entry, name) for opcode in held}
        )
        if not (found := [opcode for opcode in opcodes if re.fullmatch(expected.pattern, opcode)]):
            detail = f"the machine code has no {expected.pattern}\nit has {', '.join(opcodes) or 'nothing'}"
            raise Failure(Kind.COMPILE, detail)
        return f"{MachineCode.EXPANDED if expected.expanded else MachineCode.FOUND}: {', '.join(found)}"


def _kernel_names(binary: bytes) -> list[str]:
    from lanewise.support import elf  # only now, since pyelftools is slow to import

    return elf.kernel_names(binary)
