"""OpenCL C to SPIR-V, for Level Zero, by the build of opencl-clang that comes with Intel's CPU runtime."""

import ctypes
import os
import re
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from lanewise.backends import libraries
from lanewise.backends.compilers.identity import Identity, Parts
from lanewise.backends.compilers.rtc import compile_failure
from lanewise.backends.opencl import option_string
from lanewise.model.capabilities import CompilerInfo
from lanewise.model.errors import Failure, Kind, State, Unavailable
from lanewise.model.kernel import source_bytes
from lanewise.model.stages import Unit
from lanewise.support.hashes import file_sha256
from lanewise.support.logs import Log

_FIX = "install Lanewise with its sycl extra, which includes this library in intel-opencl-rt"
# Unasked, it would use every extension of SPIR-V that it knows, and a GPU's driver may be years older.
_TARGET = "-emit-spirv -triple spir64-unknown-unknown -spirv-ext=-all,+SPV_INTEL_subgroups,+SPV_INTEL_optnone"
_OPENCL_VERSION = b"300"
_IMAGES = "__opencl_c_images"  # PVC has none, but the header does not compile without them
_BACK_END_ONLY = ("-cl-intel-", "-ze-")
# Places in the table of virtual functions of IOCLFEBinaryResult (opencl_clang.h).
_SIZE, _CONTENT, _LOG, _RELEASE = 0, 1, 4, 5


class OpenclClang:
    """The front end that turns OpenCL C into SPIR-V."""

    def __init__(self, runtime: Path | None, extensions: Iterable[str], language_features: Iterable[str]) -> None:
        """It lies beside the CPU `runtime`. Sources see the macros of just the device's extensions and features."""
        if not (found := runtime and max(runtime.parent.glob("libcommon_clang.so*"), default=None)):
            raise Unavailable(
                State.NOT_INSTALLED, "there is no libcommon_clang.so, which compiles OpenCL C to SPIR-V", _FIX
            )
        path, offered = found.resolve(), sorted(extensions)
        self._library = libraries.load(path, _FIX)
        self._library.CheckCompileOptions.restype = ctypes.c_bool
        enabled = ",".join(f"+{name}" for name in (*offered, *language_features, _IMAGES))
        # It defines the macros only of those extensions that it has heard of.
        self._target = " ".join([_TARGET, f"-cl-ext=-all,{enabled}", *(f"-D{name}=1" for name in offered)])
        version = numbers[1] if (numbers := re.search(r"\.so\.([\d.]+)$", path.name)) else "0"
        identity = Identity(lambda: Parts([path, *libraries.needed_by(path)], local_files=[Path(__file__)]))
        info = CompilerInfo("opencl-clang", version, version, str(path), file_sha256(path), system_headers=True)
        self.info = identity.of(info)

    def to_spirv(self, unit: Unit) -> bytes:
        options = os.fsencode(option_string([each for each in unit.options if not each.startswith(_BACK_END_ONLY)]))
        unknown = ctypes.create_string_buffer(len(options) + 1)
        if not self._library.CheckCompileOptions(options, unknown, ctypes.c_size_t(len(unknown))):
            raise Failure(
                Kind.COMPILE, f"opencl-clang does not know the option {unknown.value.decode(errors='replace')}"
            )
        result, no_headers, no_pch = ctypes.c_void_p(), (None, 0, None), (None, ctypes.c_size_t(0))
        source, target = source_bytes(unit.text), self._target.encode()
        status = self._library.Compile(
            source, *no_headers, *no_pch, options, target, _OPENCL_VERSION, ctypes.byref(result)
        )
        if not result:
            raise Failure(Kind.COMPILE, f"opencl-clang returned {status}, and no log")
        methods = ctypes.cast(result, ctypes.POINTER(ctypes.POINTER(ctypes.c_void_p)))[0]

        def call(method: int, returning: Any) -> Any:
            return ctypes.CFUNCTYPE(returning, ctypes.c_void_p)(methods[method])(result)

        try:
            if status:
                log = str(Log(call(_LOG, ctypes.c_char_p)))
                raise compile_failure(f"opencl-clang (status {status})", log)
            return ctypes.string_at(call(_CONTENT, ctypes.c_void_p), call(_SIZE, ctypes.c_size_t))
        finally:
            call(_RELEASE, None)
