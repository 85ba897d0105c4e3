"""The kernels of the cluster suite."""

from typing import Any

from lanewise.kernels.reductions import Reduction
from lanewise.kernels.template import Template
from lanewise.kernels.types import Type
from lanewise.model.architectures import rank
from lanewise.model.capabilities import Capabilities, Needs
from lanewise.model.kernel import Opcode

THREADS = 96
ROUNDS = 9  # of the barrier's exchange
SLICE = (4, 64)  # the rows and bytes that each group multicasts
ADDRESSES = ("shared32", "shared64", "generic")


def _cluster(template: str, ptx: str, opcode: str | None = None, **parameters: Any) -> Template:
    needs = Needs(min_arch="sm_90", sub_group_size=32, features=frozenset(["cluster"]), ptx=ptx)

    def wanted(device: Capabilities) -> Opcode | None:
        is_expanded = template == "multicast" and rank(device.arch).number >= 120  # which has no such opcode
        return Opcode(opcode) if opcode and not is_expanded else None

    return Template(f"cluster/{template}", needs, opcode=wanted, threads=THREADS, **parameters)


def numbering() -> Template:
    """Four special registers of (z, y, x), then the cluster's size and the group's rank."""
    return _cluster("numbering", "7.8")


def barrier(order: str, aligned: bool) -> Template:
    """`order` is default, release, or relaxed behind a fence."""
    return _cluster("barrier", "8.0", "UCGABAR_ARV", order=order, aligned=aligned, rounds=ROUNDS)


def move(op: str, type: Type, vector: int, address: str) -> Template:
    """`ld`, `st` or `st.async` on another group's shared memory."""
    return _access(op, f"v{vector}." * (vector > 1) + f"b{type.bits}", type, vector, address)


def combine(op: str, reduction: Reduction, address: str) -> Template:
    """`atom`, `red` or `red.async` on another group's shared memory."""
    return _access(f"{op}.relaxed.cluster", str(reduction), reduction.type, 1, address)


def _access(instruction: str, form: str, type: Type, vector: int, address: str) -> Template:
    asynchronous = ".async" in instruction
    return _cluster(
        "access",
        "8.1" if asynchronous else "7.8",
        r"(ST|RED)AS(\..*)?" if asynchronous else None,
        instruction=instruction,
        form=form,
        type=type,
        vector=vector,
        address=address,
        asynchronous=asynchronous,
    )


def multicast(copy: str) -> Template:
    """A `bulk` or a `tensor` copy of one `SLICE` for each group."""
    opcode = r"U(BLKCP|TMALDG)\..*MULTICAST.*"
    return _cluster("multicast", "8.0", opcode, copy=copy, rows=SLICE[0], bytes=SLICE[0] * SLICE[1])
