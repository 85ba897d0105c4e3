"""When a module that was built before may stand for a new build."""

import functools
import secrets
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path

from lanewise.model.capabilities import CompilerInfo
from lanewise.model.python_files import imported_files, installation_folders
from lanewise.model.stages import Unit
from lanewise.model.triton import TRITON
from lanewise.support.cache import Cache
from lanewise.support.hashes import Stamp, each_sha256, sha256_of, stamp, walk
from lanewise.support.includes import SYSTEM_FOLDERS, include_folders, includes_any, left_alone


class ModuleCache:
    """One compiler's modules."""

    def __init__(self, compiler: CompilerInfo, *, cap: int | None = None, here: Path = Path()) -> None:
        self._cache = Cache("modules", cap=cap)
        self._here = here
        self._system_headers = compiler.system_headers
        only_here = "" if compiler.reusable else secrets.token_hex()
        self._identity = compiler.sha256, compiler.support_sha256, compiler.local_sha256, only_here

    def obtain(self, name: str, unit: Unit, build: Callable[[], bytes], *, wait: bool) -> bytes:
        """`name` covers the user's headers. Unless `wait`, raises Busy if another process is at it."""
        headers = _system_headers() if self._system_headers and includes_any(unit.text, unit.options) else None
        entry = sha256_of(name, unit.text, self._identity, headers and headers.sha256, self._other_imports(unit))
        if (binary := self._cache.get(entry)) is not None:
            return binary
        with ExitStack() as making:
            with left_alone(unit.dialect, unit.text, unit.options, self._here):
                making.enter_context(self._cache.making(entry, wait=wait))
                if (binary := self._cache.get(entry)) is not None:
                    return binary
                binary = build()
            if headers and headers.changed():
                _system_headers.cache_clear()
            else:
                self._cache.put(entry, binary)
        return binary

    def _other_imports(self, unit: Unit) -> list[object]:
        """A Triton kernel may call functions from any package. Installing one changes its folder's stamp."""
        if unit.dialect != TRITON:
            return []
        files = imported_files(unit.text, include_folders(unit.options, self._here), on_path=True)
        return [*files.values(), *(stamp(str(folder)) for folder in installation_folders())]


class _SystemHeaders:
    """They are no part of a compiler's identity, since installing any library adds to them."""

    def __init__(self) -> None:
        found = [each for folder in SYSTEM_FOLDERS for each in walk(str(folder))]
        self._stamps: dict[str, Stamp] = {path: stamp(path) for path, _ in found}
        files = [path for path, is_file in found if is_file]
        self.sha256 = sha256_of(files, each_sha256(files))

    def changed(self) -> bool:
        return any(stamp(path) != before for path, before in self._stamps.items())


_system_headers = functools.cache(_SystemHeaders)
