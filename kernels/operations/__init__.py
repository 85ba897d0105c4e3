"""The operations that the sweeps try one by one, and of which the fuzzer makes programs."""

from lanewise.kernels.operations.collectives import COLLECTIVE
from lanewise.kernels.operations.floats import FLOATING
from lanewise.kernels.operations.integers import INTEGER
from lanewise.kernels.operations.packed import PACKED
from lanewise.kernels.operations.ptx import PTX
from lanewise.kernels.operations.record import Operation, Scope

__all__ = ["COLLECTIVE", "FLOATING", "INTEGER", "OPERATIONS", "PACKED", "PTX", "Operation", "Scope"]

OPERATIONS = {operation.name: operation for operation in (*INTEGER, *PACKED, *FLOATING, *COLLECTIVE, *PTX)}
