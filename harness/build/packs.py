"""A pack: one toolchain's builds for one target, for a runner with no compiler. docs/results.md has the format."""

import copy
import hashlib
import json
import lzma
import zipfile
import zlib
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import asdict, replace
from importlib.metadata import version
from pathlib import Path
from typing import Any, TypedDict

import msgspec

from lanewise.build.builder import Builder, Compile
from lanewise.build.modules import Built, Module
from lanewise.model.artifact import Artifact, KernelFacts
from lanewise.model.capabilities import Capabilities, CompilerInfo
from lanewise.model.errors import Failure, Kind, UsageError
from lanewise.model.kernel import Source
from lanewise.model.names import CPP_DIALECTS
from lanewise.model.stages import Unit
from lanewise.results.devices import read_compiler
from lanewise.results.disk import writing
from lanewise.results.folder import PACK
from lanewise.support.includes import without_folders

FORMAT = 1
_INDEX = "index.json"
_BASELINE = "baseline:"  # before a kernel's key


class NotPacked(Failure):
    """A kernel that the pack lacks. Its case says nothing about any compiler."""


class Parcel(TypedDict):
    """What one case adds to a pack, in plain values, since it may come from an xdist worker."""

    kernels: dict[str, dict[str, str]]  # by key: its "module", or the "kind" and "detail" of its failure
    modules: dict[str, bytes]  # by hash
    facts: dict[str, dict[str, KernelFacts]]  # by the hash of a module, and then by symbol
    guests: dict[str, dict[str, Any]]  # by dialect, the compilers besides the device's own


def pack_key(source: Source) -> str:
    """What a header holds counts, but not where it lies: the runner's checkout is elsewhere."""
    return replace(source, options=without_folders(source.options)).key


def with_baseline(parcel: Parcel, baseline: Parcel) -> Parcel:
    """`baseline` has the same kernels, built without the pack's compiler options."""
    kernels = {_BASELINE + key: entry for key, entry in baseline["kernels"].items()}
    modules = parcel["modules"] | baseline["modules"]
    return Parcel(
        kernels=parcel["kernels"] | kernels,
        modules=modules,
        facts=baseline["facts"] | parcel["facts"],
        guests=parcel["guests"],
    )


class Packer:
    """Gathers what a process builds, and hands each module over once."""

    def __init__(self) -> None:
        self._hashes: dict[str, str] = {}
        self._parcel = Parcel(kernels={}, modules={}, facts={}, guests={})

    def add(self, source: Source, module: Module | Failure, guest: CompilerInfo | None = None) -> None:
        """`guest` has built it, if the device's own compiler has not."""
        if guest:
            self._parcel["guests"][source.dialect] = asdict(guest)
        if isinstance(module, Failure):
            self._parcel["kernels"][pack_key(source)] = {"kind": module.kind.value, "detail": module.detail}
            return
        if module.name not in self._hashes:
            assert isinstance(module.content, bytes)
            self._hashes[module.name] = _sha256(module.content)
            self._parcel["modules"][self._hashes[module.name]] = module.content
            self._parcel["facts"][self._hashes[module.name]] = dict(module.facts)
        self._parcel["kernels"][pack_key(source)] = {"module": self._hashes[module.name]}

    def take(self) -> Parcel:
        parcel, self._parcel = self._parcel, Parcel(kernels={}, modules={}, facts={}, guests={})
        return parcel


class PackWriter:
    """Writes a draft, which gets its name only once the build is complete."""

    def __init__(self, folder: Path, target: Capabilities, compiler_options: Sequence[str]) -> None:
        assert target.compiler
        self.path = folder / PACK
        self.kernels: dict[str, dict[str, str]] = {}
        self._facts: dict[str, dict[str, KernelFacts]] = {}
        self._guests: dict[str, dict[str, Any] | None] = dict.fromkeys(target.guest_dialects)
        self._about = {
            "format": FORMAT,
            "lanewise": version("lanewise"),
            "target": target.target,
            "compiler": asdict(target.compiler),
            "compiler_options": list(compiler_options),
            "guests": self._guests,
        }
        self._draft = folder / f"{PACK}.partial"
        with writing(self.path):
            self.path.unlink(missing_ok=True)  # an earlier build's must not outlive its results
            self._archive = zipfile.ZipFile(self._draft, "w", zipfile.ZIP_LZMA)

    def add(self, parcel: Parcel) -> None:
        self.kernels |= parcel["kernels"]
        self._facts |= parcel["facts"]
        self._guests.update(parcel["guests"])
        for digest, binary in parcel["modules"].items():
            if f"modules/{digest}" not in self._archive.NameToInfo:
                with writing(self.path):
                    self._archive.writestr(f"modules/{digest}", binary)

    def finish(self) -> None:
        listed = {"kernels": dict(sorted(self.kernels.items())), "facts": dict(sorted(self._facts.items()))}
        index = json.dumps(self._about | listed).encode()
        with writing(self.path):
            self._archive.writestr(_INDEX, index)
            self._archive.comment = _sha256(index).encode()
            self._archive.close()
            self._draft.replace(self.path)

    def discard(self) -> None:
        with suppress(OSError):  # a full disk may be the very reason
            self._archive.close()
        self._draft.unlink(missing_ok=True)


class Pack:
    """Checked whole when it is opened. Members are read by hash and never extracted, so no path in it is followed."""

    def __init__(self, given: Path) -> None:
        self.path = given / PACK if given.is_dir() else given
        if not self.path.is_file():
            raise UsageError(
                f"there is no pack at {self.path}; create one with `lanewise build --out DIR`, and let it finish"
            )
        with self._reading() as archive:
            text = archive.read(_INDEX)
            index = json.loads(text)
            if (found := index["format"]) != FORMAT:
                raise UsageError(f"{self.path} is a pack of format {found!r}, and this Lanewise reads format {FORMAT}")
            if _sha256(text).encode() != archive.comment:
                raise ValueError("its index does not match its hash")
            self.compiler = _with_ptx(read_compiler(index["compiler"]))
            self.compiler_options = tuple(map(str, index["compiler_options"]))
            self.guests = {dialect: each and read_compiler(each) for dialect, each in index.get("guests", {}).items()}
            self.target, self.built_by = str(index["target"]), str(index["lanewise"])
            self._kernels = {key: _entry(entry) for key, entry in index["kernels"].items()}
            self._facts = msgspec.convert(index.get("facts", {}), dict[str, dict[str, KernelFacts]])
            for digest in {entry for entry in self._kernels.values() if isinstance(entry, str)}:
                _module(archive, digest)

    def baseline(self) -> "Pack":
        """Those of its kernels that were also built without its compiler options."""
        other = copy.copy(self)
        other.compiler_options = ()
        other._kernels = {
            key.removeprefix(_BASELINE): entry for key, entry in self._kernels.items() if _BASELINE in key
        }
        return other

    def unpack(self, sources: Sequence[Source]) -> dict[str, Built]:
        entries = [self._kernels.get(pack_key(source)) for source in sources]
        with self._reading() as archive:
            digests = {entry for entry in entries if isinstance(entry, str)}
            modules = {
                digest: Module(digest, _module(archive, digest), self._facts.get(digest, {})) for digest in digests
            }
        built = {}
        for source, entry in zip(sources, entries, strict=True):
            if entry is None or isinstance(entry, Failure):
                built[source.entry] = Built(source, entry or self._missing(source), (source,))
            else:  # a kernel that the build did not select is not listed, but was compiled with its batch
                together = tuple(each for each, its in zip(sources, entries, strict=True) if its in (entry, None))
                built[source.entry] = Built(source, modules[entry], together)
        return built

    def _missing(self, source: Source) -> Failure:
        return NotPacked(
            Kind.ERROR,
            f"kernel {source.entry} is not in the pack {self.path}\n"
            f"build the pack from the same tests, tier and Lanewise (it was built by {self.built_by}); "
            "a kernel that is created inside a test function cannot be packed",
        )

    @contextmanager
    def _reading(self) -> Iterator[zipfile.ZipFile]:
        damage = (zipfile.BadZipFile, lzma.LZMAError, zlib.error, EOFError, OSError, RuntimeError)
        try:
            with zipfile.ZipFile(self.path) as archive:
                yield archive
        except UsageError:
            raise
        except (*damage, ValueError, LookupError, TypeError, AttributeError) as error:
            raise UsageError(f"{self.path} is damaged, or is not a pack: {error}") from None


class PackBuilder(Builder):
    """Looks kernels up where a Builder would compile them."""

    def __init__(self, device: Capabilities, pack: Pack, here: Path) -> None:
        super().__init__(device, _never_compile, pack.compiler_options, here)
        self._pack = pack

    def _build(self, sources: list[Source], compile_unit: Compile, *, wait: bool) -> dict[str, Built]:
        return self._pack.unpack(sources)

    def _build_alone(self, source: Source, compile_unit: Compile, *, wait: bool) -> dict[str, Built]:
        built = self._pack.unpack([source])[source.entry]
        source = replace(source, aliased=source.dialect in CPP_DIALECTS and built.symbol != source.entry)
        return {source.entry: Built(source, built.module, (source,))}


def _with_ptx(compiler: CompilerInfo) -> CompilerInfo:
    """The first packs do not say what their NVRTC could build, since the suites then went by its release."""
    if compiler.name != "nvrtc" or compiler.ptx:
        return compiler
    release = tuple(map(int, compiler.version.split(".")[:2]))
    ptx = "8.7" if release >= (12, 8) else "8.4" if release >= (12, 4) else "8.0"
    return replace(compiler, ptx=ptx, lacks=("dot_products",) * (release < (12, 4)))


def _never_compile(name: str, unit: Unit, *, wait: bool) -> Artifact:
    raise Failure(Kind.ERROR, "a run from a pack has no compiler")


def _entry(stored: Mapping[str, str]) -> str | Failure:
    return str(stored["module"]) if "module" in stored else Failure(Kind(stored["kind"]), str(stored["detail"]))


def _module(archive: zipfile.ZipFile, digest: str) -> bytes:
    binary = archive.read(f"modules/{digest}")
    if _sha256(binary) != digest:
        raise ValueError(f"the module {digest[:12]} does not match its hash")
    return binary


def _sha256(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()
