"""A template's kernel in a dialect that is not C: the same parameters and needs, over a template of the same name."""

from collections.abc import Callable
from dataclasses import replace
from functools import wraps
from typing import Any

import numpy as np

from lanewise.build.batches import BATCH_COST
from lanewise.cases import CaseTable, Parameters
from lanewise.execute.device import Device
from lanewise.kernels.sycl import SyclTemplate
from lanewise.kernels.template import _JINJA, Template
from lanewise.model.capabilities import Capabilities
from lanewise.model.kernel import Source
from lanewise.model.python_files import PYTHON_DEVICES

Test = Callable[[Device, np.random.Generator, Parameters], None]


def in_sycl(kernel: Template) -> Template:
    """The same kernel as SYCL C++."""
    return SyclTemplate(kernel._template, kernel._needs, cost=kernel.cost, **kernel.parameters)


class InPython(Template):
    """The same kernel for numba-cuda and numba-dpex."""

    def __init__(self, kernel: Template) -> None:
        template, dialects = f"python/{kernel._template}", tuple(PYTHON_DEVICES)
        super().__init__(template, kernel._needs, cost=BATCH_COST, dialects=dialects, **kernel.parameters)

    def _unmet_by(self, device: Capabilities) -> str | None:
        fused = self._template.endswith("fma_butterfly") and self.parameters["form"] != "operators"
        if fused and "dpex" in device.dialects:
            return "numba-dpex has no fma"
        return super()._unmet_by(device)

    def _source(self, device: Capabilities, arch: str) -> Source:
        dialect = self._dialect(device)
        text = _JINJA.get_template(f"{self._template}.j2").render(self.parameters, entry=self.name, dialect=dialect)
        return Source(dialect, arch, self.name, f"{text}\n")


def ported(test: Test, port: Callable[[Template], Template]) -> Test:
    """`test` with its kernels ported, and each of its cases a tier later, since these compilers are slow."""
    table: CaseTable = vars(test)["lanewise_cases"]

    @wraps(table.make_kernel)
    def make_kernel(**axes: Any) -> Template:
        kernel = table.make_kernel(**axes)
        assert isinstance(kernel, Template)
        return port(kernel)

    def again(device: Device, rng: np.random.Generator, case: Parameters) -> None:
        __tracebackhide__ = True
        test(device, rng, case)

    vars(again)["lanewise_cases"] = replace(
        table,
        make_kernel=make_kernel,
        where=lambda case: table.where(case) and (table.smoke(case) or table.standard(case)),
        smoke=lambda case: False,
        standard=table.smoke,
    )
    return again
