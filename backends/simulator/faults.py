"""The two ways in which an instruction stops a launch."""

from lanewise.model.errors import Kind


class Stop(Exception):
    """Its text completes a sentence whose subject is the instruction."""

    kind: Kind


class Unsupported(Stop):
    """The simulator lacks something. Neither the kernel nor its compiler is to blame."""

    kind = Kind.ERROR

    def __init__(self, what: str) -> None:
        super().__init__(f"needs {what}, which the simulator lacks; this says nothing about the kernel or its compiler")


class Fault(Stop):
    """The machine code did something that has no defined result."""

    def __init__(self, kind: Kind, deed: str) -> None:
        super().__init__(deed)
        self.kind = kind
