"""A target with no device: kernels are built for it and their machine code is read, but none is launched."""

import re
from collections.abc import Sequence
from dataclasses import replace

from lanewise.build.builder import EMPTY, Builder, Module
from lanewise.build.chain import takes_only_ptx
from lanewise.build.compilers import CompilerPool
from lanewise.build.from_source import PoolBuilder
from lanewise.build.options import DeviceOptions
from lanewise.build.packs import Packer
from lanewise.model.capabilities import Capabilities, CompilerInfo, Needs
from lanewise.model.errors import Failure, Kind
from lanewise.model.interface import Backend
from lanewise.model.kernel import Kernel, Source
from lanewise.model.stages import DRIVER, PTX, Listing
from lanewise.support.entries import is_code_of, require_entry
from lanewise.support.shared_memory import SizedListing


class OfflineTarget:
    def __init__(self, name: str, backend: Backend, capabilities: Capabilities, setup: DeviceOptions) -> None:
        """Raises Unavailable if no compiler builds for it."""
        self.chain = setup.chain(backend, capabilities)
        self.name = name
        self._opened_with = backend, capabilities, setup
        self.packer = Packer()
        self._compilers = CompilerPool.of(self.chain, setup)
        compiler = self._compilers.info
        if self.chain.ends_in_driver:  # the runner's, which is not known yet
            compiler = compiler.assembled_by(CompilerInfo(DRIVER, "", "", "", ""))
            capabilities = replace(capabilities, assembler=DRIVER)
        dialects = (PTX,) if takes_only_ptx(compiler) else capabilities.dialects
        self.capabilities = replace(capabilities, compiler=compiler, dialects=dialects)
        self.builder: Builder = PoolBuilder(self.capabilities, self._compilers, setup)
        self._listings: dict[str, Listing | str] = {}
        self._kernels: dict[str, list[str]] = {}
        self._lacks_empty = bool(backend.loads)

    @property
    def compiler_settings(self) -> list[str]:
        backend, _, setup = self._opened_with
        return setup.compiler_settings(backend, self.capabilities.compiler)

    def open_baseline(self) -> "OfflineTarget":
        """The same target and compiler, without those settings. Raises Unavailable."""
        backend, capabilities, setup = self._opened_with
        return OfflineTarget(self.name, backend, capabilities, setup.baseline(backend, self.capabilities.compiler))

    def build(self, kernel: Kernel, least_archs: Sequence[str | None]) -> str | None:
        """Build and pack `kernel`, and say what its machine code shows, if it expects an instruction there."""
        built = self.builder.build(kernel, least_archs)
        try:
            if isinstance(module := built.module, Failure):
                raise Failure(module.kind, module.detail)
            self._check_entry(built.source, module)
            self._check_shared_memory(built.source, module, kernel._needs)
            seen = self._check_machine_code(built.source, module)
        except Failure as failure:
            self.packer.add(built.source, failure)
            raise
        self.packer.add(built.source, module)
        if self._lacks_empty:  # with which a run from the pack first tries its device
            empty = self.builder.build(EMPTY)
            self.packer.add(empty.source, empty.module)
            self._lacks_empty = False
        return seen

    def close(self) -> None:
        self.builder.close()

    def _listing(self, module: Module) -> Listing | str:
        if module.name not in self._listings:
            assert isinstance(module.content, bytes)
            self._listings[module.name] = self._compilers.disassemble(module.content)
        return self._listings[module.name]

    def _check_entry(self, source: Source, module: Module) -> None:
        """CUDA's and HIP's drivers find a kernel by its plain name. The other compilers check for themselves."""
        if self.capabilities.backend not in ("cuda", "hip"):
            return
        if module.name not in self._kernels:
            from lanewise.support import elf  # only now, since pyelftools is slow to import

            assert isinstance(module.content, bytes)
            self._kernels[module.name] = elf.kernel_names(module.content)
        require_entry(source.entry, self._kernels[module.name], Kind.LAUNCH)

    def _check_shared_memory(self, source: Source, module: Module, needs: Needs) -> None:
        # Only HIP's listings have sizes, so no other compiler's module is disassembled for this.
        worth_reading = source.dialect == "hip" and (needs.static_shared_bytes or needs.shared_bytes)
        if worth_reading and isinstance(listing := self._listing(module), SizedListing):
            listing.check(source.entry, needs, self.capabilities)

    def _check_machine_code(self, source: Source, module: Module) -> str | None:
        if not (expected := source.opcode):
            return None
        if isinstance(listing := self._listing(module), str):
            return f"not checked: {listing}"
        opcodes = sorted(
            {opcode for name, held in listing.items() if is_code_of(source.entry, name) for opcode in held}
        )
        if not (found := [opcode for opcode in opcodes if re.fullmatch(expected.pattern, opcode)]):
            detail = f"the machine code has no {expected.pattern}\nit has {', '.join(opcodes) or 'nothing'}"
            raise Failure(Kind.COMPILE, detail)
        return f"{'expanded into' if expected.expanded else 'found'}: {', '.join(found)}"
