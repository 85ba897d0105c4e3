"""What all kernels of inline PTX share: their gate, and their registers."""

from typing import Any

from lanewise.kernels.template import Template
from lanewise.model.capabilities import Needs
from lanewise.model.kernel import Opcode

Since = tuple[int, float]  # the least architecture and version of the PTX ISA, as (90, 8.0)
ALWAYS: Since = (50, 6.0)
SCOPES: dict[str, Since] = {"cta": (70, 6.0), "cluster": (90, 7.8), "gpu": (70, 6.0), "sys": (70, 6.0)}
_CONSTRAINTS = {16: "h", 32: "r", 64: "l"}


class PtxKernel(Template):
    """A CUDA kernel around inline PTX, which runs where each of `since` is met."""

    def __init__(self, template: str, *since: Since, cost: int = 1, opcode: str = "", **parameters: Any) -> None:
        sm, version = map(max, zip(ALWAYS, *since, strict=True)) if since else ALWAYS
        super().__init__(
            f"instructions/{template}",
            Needs(backends=("cuda",), min_arch=f"sm_{sm}", ptx=f"{version:.1f}"),
            cost=cost,
            dialects=("cuda",),
            opcode=lambda device: Opcode(opcode) if opcode else None,
            constraints=_CONSTRAINTS,
            **parameters,
        )


def dotted(*words: object) -> str:
    """An instruction from its words, of which the empty ones are left out."""
    return ".".join(str(word) for word in words if word)
