"""Run by numba-cuda's Python, with no GPU: turns a JSON list of (text, entry, signature) into one of PTX."""

import json
import sys
from types import SimpleNamespace

from numba import cuda
from numba.cuda import dispatcher

# A device function asks the GPU for its architecture, even under compile_ptx.
dispatcher.get_current_device = lambda: SimpleNamespace(compute_capability=(9, 0))


def to_ptx(text, entry, signature):
    exec(text, module := {"__name__": "__main__"})
    return cuda.compile_ptx(getattr(module[entry], "py_func", module[entry]), signature, cc=(9, 0))[0]


json.dump([to_ptx(*kernel) for kernel in json.load(sys.stdin)], sys.stdout)
