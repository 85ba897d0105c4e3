"""Starts a worker in another Python environment, by lending it this copy of Lanewise and nothing else.

Run as a script, with the folders of `lanewise` and `lanewise.backends` before the worker's own arguments.
"""

import importlib.util
import runpy
import sys
from pathlib import Path


def lend(package: str, folder: Path) -> None:
    """Import `package` from `folder`."""
    spec = importlib.util.spec_from_file_location(package, folder / "__init__.py")
    assert spec
    assert spec.loader
    sys.modules[package] = module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)


if __name__ == "__main__":
    for name in ("lanewise", "lanewise.backends"):
        lend(name, Path(sys.argv.pop(1)))
    runpy.run_module("lanewise.process.rpc_server", run_name="__main__")
