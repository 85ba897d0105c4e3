"""A built-in kernel: a template, written once, rendered over the prelude of a device's dialect."""

import copy
import hashlib
import re
from collections.abc import Callable
from contextlib import suppress
from functools import cache, lru_cache
from pathlib import Path
from typing import Any, Self

import jinja2

from lanewise.build.batches import Batchable
from lanewise.kernels.types import Type
from lanewise.model.capabilities import Capabilities, Needs
from lanewise.model.errors import unknown
from lanewise.model.kernel import C_DIALECTS, Opcode, Source

_TEMPLATES = Path(__file__).with_name("templates")
_JINJA = jinja2.Environment(
    loader=jinja2.FileSystemLoader(_TEMPLATES),
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    auto_reload=False,
)
_PRELUDES = ("prelude/cuda_hip.h.j2", "prelude/opencl.h.j2")
_IMPORTED = re.compile(r'"([\w/]+\.j2)"')
_CUDA_HEADERS = {"f16": "#include <cuda_fp16.h>", "bf16": "#include <cuda_bf16.h>"}

LEVELS = ("default", "low", "off")
NUMBERED_LEVELS = ("O0", "O1", "O2", "O3")
# NVRTC has levels only for ptxas. OpenCL has none between on and off, and the host's default is -O1 already.
_LEVEL_FLAGS = {
    "low": {"cuda": "-Xptxas=-O1", "hip": "-O1"},
    "off": {"cuda": "-Xptxas=-O0", "hip": "-O0", "sycl": "-cl-opt-disable", "host": "-O0"},
    **{level: {"cuda": f"-Xptxas=-{level}", "hip": f"-{level}", "host": f"-{level}"} for level in NUMBERED_LEVELS},
}
_LEVEL_FLAGS["O0"] = _LEVEL_FLAGS["off"]


def level_flags(level: str, device: Capabilities) -> tuple[str, ...]:
    """The options that choose `level`. There are none for the default, or for a level that `device` lacks."""
    flag = _LEVEL_FLAGS.get(level, {}).get(device.backend)
    return (flag,) if flag and not device.assembler else ()  # a driver's assembler takes no options


class Template(Batchable):
    has_prelude = True  # or else its text is in its dialect's own words

    def __init__(
        self,
        template: str,
        needs: Needs,
        /,
        *,
        cost: int = 1,
        dialects: tuple[str, ...] = C_DIALECTS,
        opcode: Callable[[Capabilities], Opcode | None] = lambda device: None,
        **parameters: Any,
    ) -> None:
        """`parameters` are the template's variables, and `str` must tell their values apart."""
        described = " ".join([template, *(f"{name}={value}" for name, value in parameters.items())])
        self.name = f"{template.rpartition('/')[2]}_{hashlib.sha256(described.encode()).hexdigest()[:12]}"
        self.cost = cost
        self.parameters = parameters
        self._template = template
        self._needs = _shared(needs)
        self._dialects = dialects
        self._opcode = opcode
        self._level = "default"

    def at(self, level: str) -> Self:
        """The same kernel at one of `LEVELS` or `NUMBERED_LEVELS`. It skips on a back end that has no such level."""
        if level not in (known := LEVELS + NUMBERED_LEVELS):
            raise unknown("optimisation level", level, known)
        other = copy.copy(self)
        other.name = self.name.removesuffix(f"_{self._level}") + f"_{level}" * (level != "default")
        other._level = level
        return other

    def _unmet_by(self, device: Capabilities) -> str | None:
        if self._level != "default" and not self._flags(device):
            return f"needs optimisation level {self._level}, which {device.target} lacks"
        return super()._unmet_by(device)

    def _flags(self, device: Capabilities) -> tuple[str, ...]:
        return level_flags(self._level, device)

    def _load(self) -> None:
        for name in (f"{self._template}.j2", *_PRELUDES):
            _load_with_imports(name)

    def _source(self, device: Capabilities, arch: str) -> Source:
        rendering = _Rendering(self._dialect(device))
        body = _JINJA.get_template(f"{self._template}.j2").render(
            self.parameters,
            entry=self.name,
            dialect=rendering.dialect,
            features=device.features,
            device=device,
            spell=rendering.spell,
            imitated=rendering.imitated,
            declare=rendering.declare,
        )
        prelude = (*([_prelude(rendering.dialect)] if self.has_prelude else []), *rendering.headers)
        imitations = tuple(sorted(rendering.imitations))
        return Source(
            rendering.dialect,
            arch,
            self.name,
            body.strip() + "\n",
            prelude,
            self._flags(device),
            imitations,
            opcode=self._opcode(device),
        )


class _Rendering:
    """What a template calls back, and what those calls reveal about the kernel."""

    def __init__(self, dialect: str) -> None:
        self.dialect = dialect
        self.headers: dict[str, None] = {}
        self.imitations: set[str] = set()

    def spell(self, type: Type) -> str:
        if self.dialect == "cuda" and type.gate in _CUDA_HEADERS:
            self.headers[_CUDA_HEADERS[type.gate]] = None
        return type.opencl if self.dialect == "opencl" else type.cpp

    def declare(self, text: str) -> str:
        """Puts `text` at file scope, once in a module however many of its kernels ask."""
        self.headers[text.strip()] = None
        return ""

    def imitated(self, operation: str) -> str:
        """Called right where the text composes what the dialect lacks, so that the case says `emulated`."""
        self.imitations.add(operation)
        return ""


@lru_cache(maxsize=1024)
def _shared(needs: Needs) -> Needs:
    """One object for all equal needs. A copy for each case was a tenth of a large run's memory."""
    return needs


@cache
def _load_with_imports(name: str) -> None:
    with suppress(jinja2.TemplateError):  # its case will say so
        _JINJA.get_template(name)
        for imported in _IMPORTED.findall((_TEMPLATES / name).read_text(encoding="utf-8")):
            _load_with_imports(imported)


@cache
def _prelude(dialect: str) -> str:
    return _JINJA.get_template(f"prelude/{'opencl' if dialect == 'opencl' else 'cuda_hip'}.h.j2").render(
        dialect=dialect
    )
