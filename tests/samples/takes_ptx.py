"""The stand-in back end, behind NVIDIA's real compilers. Its driver rejects PTX that holds the word `unlucky`."""

from dataclasses import replace

import standin

from lanewise.backends import CUDA
from lanewise.model.capabilities import CompilerInfo
from lanewise.model.errors import Failure, Kind

BACKEND = replace(standin.BACKEND, driver="takes_ptx:Driver", compiler=CUDA.compiler, loads=CUDA.loads)


class Driver(standin.Driver):
    def assembler(self):
        return CompilerInfo("driver", "1.0", "1.0", __file__, "1.0")

    def load(self, module):
        if not module.startswith(b"\x7fELF") and b"unlucky" in module:
            raise Failure(Kind.COMPILE, "the driver cannot assemble it")
