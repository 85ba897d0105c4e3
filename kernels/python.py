"""The kernels of the python suite: each is a call of a function in python_text/, for a case's parameters."""

import hashlib
from functools import cache
from pathlib import Path

from lanewise.build.batches import BATCH_COST, Batchable
from lanewise.kernels.atoms.record import Atom
from lanewise.kernels.types import Type
from lanewise.kernels.warp import SUB_GROUPS, sparse_mask
from lanewise.model.capabilities import Capabilities, Needs
from lanewise.model.kernel import Source

SIZE = 32  # of a sub-group
GEMM_SIDE = 16  # a GEMM's group is a square of threads
_DIALECTS = {"lanes": ("numba_cuda",), "groups": ("numba_cuda", "dpex")}


class PythonKernel(Batchable):
    """A kernel that the function `maker` in python_text/ returns for some parameters."""

    cost = BATCH_COST  # numba compiles each kernel by itself anyway

    def __init__(self, file: str, maker: str, needs: Needs, /, **parameters: object) -> None:
        """`parameters` must be literals."""
        self._call = f"{maker}({', '.join(f'{name}={value!r}' for name, value in parameters.items())})"
        self.name = f"{maker}_{hashlib.sha256(self._call.encode()).hexdigest()[:12]}"
        self._file = file
        self._needs = needs
        self._dialects = _DIALECTS[file]

    def _unmet_by(self, device: Capabilities) -> str | None:
        if self._file == "lanes" and "dpex" in device.dialects:
            return "numba-dpex has no sub-group operations"
        return super()._unmet_by(device)

    def _flags(self, device: Capabilities) -> tuple[str, ...]:
        return ()

    def _source(self, device: Capabilities, arch: str) -> Source:
        dialect = self._dialect(device)
        return Source(dialect, arch, self.name, f"\n{self.name} = {self._call}\n", (_text(dialect, self._file),))


@cache
def _text(dialect: str, file: str) -> str:
    return (Path(__file__).with_name("python_text") / f"{dialect}_{file}.py").read_text(encoding="utf-8")


def shuffle(op: str, lanes: str = "full", constant: int | None = None) -> PythonKernel:
    """numba compiles it anew for each type of payload. Its operand comes from memory unless it is `constant`."""
    return _in_teams("shuffle", lanes, op=op, constant=constant)


def vote(op: str, lanes: str) -> PythonKernel:
    """A vote within each team of lanes."""
    return _in_teams("vote", lanes, op=op)


def match(op: str, lanes: str) -> PythonKernel:
    """Lanes find which others in their team hold the same value."""
    return _in_teams("match", lanes, op=op)


def _in_teams(maker: str, lanes: str, **parameters: object) -> PythonKernel:
    features = frozenset(["match"] if maker == "match" or lanes.startswith("match") else [])
    needs = Needs(sub_group_size=SIZE, group_size=SUB_GROUPS * SIZE, features=features)
    return PythonKernel("lanes", maker, needs, lanes=lanes, sparse=sparse_mask(SIZE), **parameters)


def barriers(kib: int, memory: str, threads: int) -> PythonKernel:
    """Threads exchange `kib` KiB through static or dynamic shared memory, between barriers."""
    dynamic, size = memory == "dynamic", 1024 * kib
    needs = Needs(shared_bytes=size * dynamic, static_shared_bytes=size * (not dynamic), group_size=threads)
    return PythonKernel("groups", "barriers", needs, words=size // 4, dynamic=dynamic)


def reverse_axes(type: Type, extents: str) -> PythonKernel:
    """A three-dimensional group, with `extents` as WxHxD, reverses its data along each axis."""
    width, height, depth = map(int, extents.split("x"))
    needs = Needs(group_size=width * height * depth, types=type.gates)
    return PythonKernel("groups", "reverse_axes", needs, type=type.dtype.name, extents=(width, height, depth))


def combine(form: str, op: str, type: Type, threads: int) -> PythonKernel:
    """A reduction or a scan across a group."""
    maker, needs = "tree" if form == "reduce" else "scan", Needs(group_size=threads, types=type.gates)
    return PythonKernel("groups", maker, needs, op=op, type=type.dtype.name, threads=threads)


def gemm(atom: Atom, tile: int, depth: int) -> PythonKernel:
    """`atom` only gives the types."""
    shared = 2 * tile * depth * atom.c.dtype.itemsize  # at most
    needs = Needs(static_shared_bytes=shared, group_size=GEMM_SIDE**2, types=atom.a.gates)
    types = {"operand": atom.a.dtype.name, "accumulator": atom.c.dtype.name}
    return PythonKernel("groups", "gemm", needs, **types, side=GEMM_SIDE, each=tile // GEMM_SIDE, depth=depth)
