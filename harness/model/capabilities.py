"""What a device can do, what a case needs, and the gate between the two."""

import difflib
import hashlib
import re
from dataclasses import dataclass, field, replace

from packaging.specifiers import InvalidSpecifier, SpecifierSet
from packaging.version import InvalidVersion, Version

from lanewise.model import architectures
from lanewise.model.errors import UsageError, unknown

FEATURES = (
    "shuffle",  # shuffles by index, up, down and xor
    "ballot",  # ballot and the active mask
    "vote",  # any and all, among whichever lanes take part
    "lane_mask",  # masks of the lanes below, at and above one's own
    "match",  # match_any and match_all
    "reduce",  # reductions across a sub-group
    "scan",  # scans across a sub-group
    "block_io",  # Intel's sub-group block reads and writes
    "shared_block_io",  # the same, in shared memory
    "block_io32",  # the same, at sub-group size 32
    "dpas8",  # Intel's matrix instructions, at sub-group size 8
    "dpas16",  # the same, at sub-group size 16
    "dpas_tf32",  # the same, on tf32
    "block_2d",  # Intel's 2D block IO, also for joint_matrix's prefetch and its checked loads, stores and fills
    "matrix_offsets",  # joint_matrix's loads and stores at offsets
    "cluster",  # launches in clusters of groups
    "cooperative",  # launches whose groups can all wait for each other
)
# Types that only some devices or dialects have. "long" is C++'s second 64-bit integer, beside long long.
OPTIONAL_TYPES = ("f16", "bf16", "f64", "long")
# C++ libraries that only some installations have, with the extra that brings each.
LIBRARIES = {"cccl": "cuda13, cuda12 or nvrtc", "cutlass": "cutlass"}
ON_SIMULATOR = "-on-sim"  # ends the target of a simulated device
_COMPILERS = (
    "nvrtc",
    "nvcc",
    "ptxas",
    "hipcc",
    "hiprtc",
    "intel-opencl-rt",
    "ocloc",
    "icpx",
    "opencl-clang",
    "gcc",
    "clang",
    "numba-cuda",
    "numba-dpex",
    "triton",
)


def real_target(target: str) -> str:
    """The one whose machine code `target` runs: hip/gfx942 for hip/gfx942-on-sim, and else itself."""
    return target.removesuffix(ON_SIMULATOR)


def without_chip(target: str) -> str | None:
    """The name that any GPU of SYCL answers to: sycl/gpu for sycl/pvc. None for every other target."""
    backend, _, arch = target.partition("/")
    return f"{backend}/gpu" if backend in ("sycl", "dpex") and arch not in ("cpu", "accelerator", "custom") else None


@dataclass(frozen=True)
class CompilerInfo:
    """The compiler that was really loaded."""

    name: str
    version: str
    build: str
    path: str
    sha256: str
    support_sha256: str = ""  # of the programs, libraries, headers and settings that it uses besides
    archs: tuple[str, ...] = ()  # those it builds for, if it can tell
    # Features of its targets that this release does not claim.
    lacks: tuple[str, ...] = field(default=(), compare=False)
    # The compilers that make SPIR-V for it. They count in `support_sha256` too.
    front_ends: tuple["CompilerInfo", ...] = field(default=(), compare=False)
    # The versions of the other compilers that it hands its work to, by lower-case name. They count there too.
    components: dict[str, str] = field(default_factory=dict, compare=False)
    # The versions of those of `LIBRARIES` whose headers it finds.
    libraries: dict[str, str] = field(default_factory=dict, compare=False)
    # The names of the environment variables that steer it. Their values are in `build`.
    variables: tuple[str, ...] = field(default=(), compare=False)
    # Of what shapes a module too, but may differ between machines with one compiler, such as the C library.
    local_sha256: str = ""
    # False if some of what it does cannot be seen, as behind a script. No other run's module then stands for its own.
    reusable: bool = True
    system_headers: bool = False  # whether it searches the machine's /usr/include
    ptx: str = ""  # the newest version of the PTX ISA that it gives or takes, as "8.7"
    default: bool = True  # whether it is the one that its device uses when no --compiler is named
    stages: tuple["CompilerInfo", ...] = field(default=(), compare=False)  # of its whole chain, in order

    def behind(self, *front_ends: "CompilerInfo") -> "CompilerInfo":
        """With the compilers that make SPIR-V for it."""
        return replace(self._covering(*front_ends), front_ends=front_ends) if front_ends else self

    def before(self, assembler: "CompilerInfo") -> "CompilerInfo":
        """With the assembler that takes its PTX. Only what both can do is left."""
        both = self.archs and assembler.archs
        return replace(
            self._covering(assembler),
            archs=tuple(arch for arch in self.archs if arch in assembler.archs)
            if both
            else self.archs or assembler.archs,
            stages=(self._as_stage(), assembler._as_stage()),
        )

    def assembled_by(self, driver: "CompilerInfo") -> "CompilerInfo":
        """With that driver as its last stage, in place of any other."""
        front = tuple(stage for stage in self.stages if stage.name != driver.name)
        return replace(self if front else driver, stages=(*front, driver), default=self.default)

    def with_stages(self) -> "CompilerInfo":
        """For one that is the last stage."""
        return replace(self, stages=tuple(each._as_stage() for each in (*self.front_ends, self)))

    @property
    def last_stage(self) -> "CompilerInfo":
        """The one that makes the machine code."""
        return self.stages[-1] if self.stages else self

    @property
    def parts(self) -> tuple["CompilerInfo", ...]:
        """Itself, and every other stage."""
        return (self, *self.front_ends, *self.stages)

    def __str__(self) -> str:
        last = self.last_stage
        return f"{self.name} {self.version}" + f" with {last.name} {last.version}".rstrip() * (last.name != self.name)

    def _as_stage(self) -> "CompilerInfo":
        return replace(self, archs=(), front_ends=(), stages=())

    def _covering(self, *others: "CompilerInfo") -> "CompilerInfo":
        hashes = [self.support_sha256, *(each.sha256 + each.support_sha256 for each in others)]
        stages = (self, *others)
        return replace(
            self,
            support_sha256=hashlib.sha256(repr(hashes).encode()).hexdigest(),
            local_sha256=hashlib.sha256(repr([each.local_sha256 for each in stages]).encode()).hexdigest(),
            reusable=all(each.reusable for each in stages),
            system_headers=any(each.system_headers for each in stages),
        )

    def front_end(self, name: str) -> "CompilerInfo | None":
        return next((each for each in self.front_ends if each.name == name), None)


@dataclass(frozen=True)
class CompilerRange:
    """Releases of a compiler, written `>=12.4,<13` or, with its name, `nvrtc>=12.4`."""

    name: str
    versions: SpecifierSet

    @classmethod
    def parse(cls, text: str) -> "CompilerRange":
        found = re.fullmatch(r"\s*([A-Za-z][\w+-]*)?\s*([<>=!~].*)?", text) if isinstance(text, str) else None
        try:
            if found and any(found.groups()):
                return cls((found[1] or "").lower(), SpecifierSet(found[2] or ""))._checked()
        except InvalidSpecifier:
            pass
        raise UsageError(f"{text!r} is not a compiler range; write it like '>=12.4' or 'nvrtc>=12.4,<13'")

    def _checked(self) -> "CompilerRange":
        # A third party's compiler may have any name, but one that is nearly ours would never match.
        if self.name not in _COMPILERS and difflib.get_close_matches(self.name, _COMPILERS, cutoff=0.7):
            raise unknown("compiler", self.name, _COMPILERS)
        return self

    @property
    def closed(self) -> bool:
        operators = {clause.operator for clause in self.versions}
        return bool(operators & {"==", "~="} or (operators & {">", ">="} and operators & {"<", "<="}))

    def __contains__(self, compiler: CompilerInfo) -> bool:
        if not (stage := self.stage_in(compiler)):
            return False
        try:
            return self.versions.contains(Version(stage.version), prereleases=True)
        except InvalidVersion:
            return len(self.versions) == 0

    def stage_in(self, compiler: CompilerInfo) -> CompilerInfo | None:
        """The stage that it is about. A range with no name is about the device's default compiler alone."""
        if not self.name:
            return compiler if compiler.default else None
        return next((each for each in compiler.parts if each.name == self.name), None)

    def __str__(self) -> str:
        return f"{self.name}{self.versions}"


@dataclass(frozen=True)
class Capabilities:
    """What a device reports about itself."""

    backend: str
    arch: str
    model: str
    dialects: tuple[str, ...]  # in order of preference
    sub_group_sizes: tuple[int, ...]
    shared_bytes: int
    group_size: int
    types: frozenset[str]
    features: frozenset[str]
    gpu: bool
    emulated: bool = False
    driver: str = ""
    compiler: CompilerInfo | None = None
    chip: str | None = None  # only where a GPU poses as an older `arch`: what it really is
    assembler: str | None = None  # only where the driver turns PTX into machine code
    route: str | None = None  # only on SYCL: its back end, with "+spirv" where OpenCL C reaches that as SPIR-V
    simulated: bool = False  # whether a simulator runs the machine code of `arch`
    dry_run: bool = False  # whether its driver only builds kernels and accepts launches, and executes nothing
    guest_dialects: tuple[str, ...] = ()  # those that it also takes, though not through its `compiler`

    @property
    def target(self) -> str:
        return f"{self.backend}/{self.arch}" + (f"-on-{self.chip}" if self.chip else ON_SIMULATOR * self.simulated)

    def lacks_compiler_for(self, dialect: str) -> str | None:
        if dialect == "sycl" and not (self.compiler and self.compiler.front_end("icpx")):
            return "needs icpx for SYCL C++: put it on PATH, or name its folder with --toolchain"
        return None


@dataclass(frozen=True)
class Needs:
    """What a case or a kernel asks of a device. The defaults ask nothing."""

    backends: tuple[str, ...] = ()
    min_arch: str | None = None
    sub_group_size: int | None = None
    shared_bytes: int = 0  # for a kernel, the dynamic part
    static_shared_bytes: int = 0
    group_size: int = 0
    types: frozenset[str] = frozenset()
    features: frozenset[str] = frozenset()
    compiler: CompilerRange | None = None
    ptx: str | None = None  # the least version of the PTX ISA, where the compiler gives PTX
    builtins: frozenset[str] = frozenset()  # those that some release `lacks`, on a chip that has their instructions
    libraries: tuple[str, ...] = ()  # of `LIBRARIES`
    archs: tuple[str, ...] = ()  # exactly these, for what later chips have dropped or changed
    one_of: tuple["Needs", ...] = ()  # the first gives the reason where none is met

    def unmet_by(self, device: Capabilities) -> str | None:
        """The reason to skip on `device`, or None if it can run this."""
        if self.backends and device.backend not in self.backends:
            return f"needs back end {' or '.join(self.backends)}"
        if self.archs and device.arch not in self.archs:
            return f"needs {' or '.join(self.archs)}; the device is {device.target}"
        if self.one_of and all(reasons := [needs.unmet_by(device) for needs in self.one_of]):
            return reasons[0]
        if self.min_arch and not architectures.satisfies(device.arch, self.min_arch):
            onward = "" if architectures.rank(self.min_arch).exclusive else " or later"
            return f"needs {self.min_arch}{onward}; the device is {device.target}"
        if self.sub_group_size and self.sub_group_size not in device.sub_group_sizes:
            offered = ", ".join(map(str, device.sub_group_sizes)) or "none"
            return f"needs sub-group size {self.sub_group_size}; the device offers {offered}"
        if (shared_bytes := self.shared_bytes + self.static_shared_bytes) > device.shared_bytes:
            return f"needs {shared_bytes} bytes of shared memory; the device has {device.shared_bytes}"
        if self.group_size > device.group_size:
            return f"needs groups of {self.group_size} threads; the device allows {device.group_size}"
        if missing := self.types - device.types:
            return f"needs type {', '.join(sorted(missing))}"
        if missing := self.features - device.features:
            return f"needs feature {', '.join(sorted(missing))}"
        if (used := device.compiler) and (missing := self.features.intersection(used.lacks)):
            return f"needs feature {', '.join(sorted(missing))}, which {used.name} {used.version} does not offer"
        if self.compiler and used and used not in self.compiler:
            return f"needs compiler {self.compiler}; this is {self.compiler.stage_in(used) or used}"
        if used and (missing := self.builtins.intersection(used.lacks)):
            return f"needs the builtins for {', '.join(sorted(missing))}, which {used} lacks"
        if used and (library := next((each for each in self.libraries if each not in used.libraries), None)):
            return f"needs the headers of {library.upper()}: install Lanewise with its {LIBRARIES[library]} extra"
        if self.ptx and used and used.ptx and Version(used.ptx) < Version(self.ptx):
            return f"needs PTX ISA {self.ptx}; {used} gives {used.ptx}"
        return None
