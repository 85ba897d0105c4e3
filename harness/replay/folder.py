"""Writes a replay folder. docs/results.md has the format."""

import hashlib
import io
import json
import re
import shutil
import tokenize
from contextlib import suppress
from dataclasses import asdict, replace
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np

from lanewise.build.batches import join
from lanewise.build.builder import Module
from lanewise.execute.compare import Wrong, widened
from lanewise.execute.device import Device
from lanewise.execute.explain import Difference
from lanewise.execute.outputs import LARGEST_RECORDED, Call, bits, origin
from lanewise.execute.run import Attempt
from lanewise.execute.session import DeviceSession
from lanewise.model.arguments import Array
from lanewise.model.binaries import BINARIES
from lanewise.model.errors import Failure, Kind, MachineFault, require_other_cause
from lanewise.model.python_files import PYTHON_DIALECTS
from lanewise.model.stages import Unit
from lanewise.replay import script
from lanewise.replay.arguments import RecordedArguments
from lanewise.replay.include_tree import IncludeTree
from lanewise.replay.probe import files_read
from lanewise.results.folder import ABOUT, REPLAYS
from lanewise.results.records import Case
from lanewise.results.steps import BUILT_ALONE
from lanewise.support import spirv
from lanewise.support.homes import Homes, own_homes
from lanewise.support.registry import load_backend

SUFFIXES = {
    "cuda": "cu",
    "hip": "hip",
    "opencl": "cl",
    "sycl": "cpp",
    "spirv": "spv",
    **dict.fromkeys(PYTHON_DIALECTS, "py"),
}
_NEW_IN_FORMAT_2 = ("cluster", "cooperative", "opposite_order")


class _NotRecorded(Exception):
    """Why a failure gets no folder."""


def with_replay(out: Path, attempt: Attempt, case: Case | None = None) -> Case:
    """Its result, or `case`, with a replay folder under `out`, or with why there is none. Raises MachineFault."""
    assert attempt.device
    case = case or attempt.result
    try:
        return replace(case, replay=_write(out, case, attempt.device, attempt.error))
    except MachineFault:
        raise
    except Exception as why:  # the case has failed either way, and the rest of the run must not be lost
        require_other_cause(why, "cannot write a replay folder")
        cause = why if isinstance(why, _NotRecorded) else repr(why)
        return replace(case, detail=f"{case.detail}\nno replay folder: {cause}")


def _write(out: Path, case: Case, device: Device, error: BaseException | None) -> str:
    """Record the launch whose outputs were wrong, or else the last one. Returns the folder, relative to `out`."""
    difference = error.difference if isinstance(error, Wrong) else None
    returned = origin(difference.actual) if difference else None
    call = returned.call if returned is not None else device._last_call
    assert call
    if call.too_large:
        raise _NotRecorded(f"its buffers are over {LARGEST_RECORDED >> 20} MiB")
    if not call.launch and isinstance(call.built.module, Module):
        raise _NotRecorded("its arguments do not match the kernel")
    homes = Homes(own_homes())
    draft = _Draft(case, device._session, homes, call.built.source.dialect)
    draft.add_kernel(call)
    if call.launch:
        draft.add_launch(call, device._launches)
    if difference:
        draft.add_comparison(difference)
    name = re.sub(r"[^\w=.]+", "-", homes.hide(case.id).partition("::")[2], flags=re.ASCII).strip("-.")[:80]
    folder = f"{REPLAYS}/{name}-{hashlib.sha256(f'{case.id} {case.device}'.encode()).hexdigest()[:8]}"
    try:
        draft.save(out / folder)
    except OSError as problem:
        shutil.rmtree(out / folder, ignore_errors=True)
        raise _NotRecorded(f"cannot write {out / folder}: {problem.strerror}") from None
    return folder


def save_about(folder: Path, about: dict[str, Any]) -> None:
    """Write the folder's replay.json."""
    draft = folder / f"{ABOUT}.partial"
    draft.write_text(json.dumps(about, indent=2) + "\n", encoding="utf-8")
    draft.replace(folder / ABOUT)


class _Draft:
    def __init__(self, case: Case, connection: DeviceSession, homes: Homes, dialect: str) -> None:
        device = connection.capabilities
        compiler = connection.guest_compiler(dialect) or device.compiler
        self._connection = connection
        self._homes = homes
        self._compiler_hung = case.kind is Kind.COMPILE and case.seconds >= connection.setup.build_seconds
        self._files: dict[str, bytes] = {}
        about = {
            "format": 1,  # unless the launch needs more, so that older releases can replay it
            **{
                key: case.to_json().get(key)
                for key in ("id", "device", "target", "kind", "detail", "rerun", "triage", "stage")
            },
            "model": device.model,
            "simulated": device.simulated,
            "driver": device.driver,
            "route": device.route,
            "posing_as": device.arch if device.chip else None,
            "compiler": asdict(compiler) if compiler else None,
            "timeout": connection.launch_seconds,
            "launch": None,
            "compared": None,
        }
        if connection.backend.sanitizes_modules:
            about |= {"format": script.FORMAT, "sanitize": connection.setup.sanitize}
        rerun = case.rerun and homes.hide_in_command(case.rerun)
        self._about: dict[str, Any] = homes.hide_within(about) | {"rerun": rerun}

    def add_kernel(self, call: Call) -> None:
        source, module = call.built.source, call.built.module
        suffix, together = SUFFIXES.get(source.dialect, source.dialect), join(call.built.together)
        unit = together.with_options(self._connection.builder.options_for(source.dialect))
        read = files_read(unit, self._connection, call.launch, ask=not self._compiler_hung)
        tree = IncludeTree(read, source.dialect, self._homes)
        self._files[f"kernel.{suffix}"] = self._content(join([source]), tree)
        if len(together.entries) > 1:
            self._files[f"module.{suffix}"] = self._content(together, tree)
        text_name = list(self._files)[-1]
        if isinstance(module, Module) and isinstance(module.content, bytes):
            self._files["module.bin"] = self._homes.hide_in_binary(module.content)
        self._files |= tree.files
        self._about |= {
            "dialect": source.dialect,
            "arch": source.arch,
            "entry": call.built.symbol,
            **({"name": source.entry} if source.entry != call.built.symbol else {}),
            "entries": together.entries,
            "options": tree.options(unit.options),
            "include_folders": tree.folders,
            "originals": tree.originals,
            "opcode": source.opcode.pattern if source.opcode else None,
            "kernel_text": f"kernel.{suffix}",
            "module_text": text_name,
            "module": "module.bin" if "module.bin" in self._files else text_name,
        }
        if not self._compiler_hung:
            needs_batch = (self._about["triage"] or {}).get(BUILT_ALONE) == "passes"
            alone = join([source]).with_options(self._connection.builder.options_for(source.dialect))
            self._add_commands(*((unit, text_name) if needs_batch else (alone, f"kernel.{suffix}")))
        if isinstance(module, Module) and isinstance(module.content, Unit) and module.content.dialect == "spirv":
            self._add_spirv(spirv.module_of(module.content), source.entry)

    def _add_commands(self, unit: Unit, source: str) -> None:
        """And the PTX, so that a vendor can start from either stage."""
        options = (*self._about["options"], *(f"-I{folder}" for folder in self._about["include_folders"]))
        with suppress(Failure):  # a compiler that crashes on this kernel
            if not ((compilers := self._connection.compilers_of(unit.dialect)) and self._connection.chain.gives):
                return
            for name, content in compilers.call("reproduce", unit, replace(unit, options=options), source).items():
                text = self._homes.hide(content.decode(errors="surrogateescape"))
                self._files[name] = text.encode(errors="surrogateescape")

    def _content(self, unit: Unit, tree: IncludeTree) -> bytes:
        if unit.dialect == "spirv":
            return self._homes.hide_in_binary(spirv.module_of(unit))
        if unit.dialect in BINARIES:
            return self._homes.hide_in_binary(bytes.fromhex(unit.text))
        if unit.dialect in PYTHON_DIALECTS:  # whose file names its own encoding
            self._about["encoding"], _ = tokenize.detect_encoding(io.BytesIO(unit.text.encode()).readline)
            return unit.text.encode(self._about["encoding"])
        return tree.source(unit.text).encode(errors="surrogateescape")

    def _add_spirv(self, module: bytes, entry: str) -> None:
        """So that launching it again takes no front end."""
        self._files["module.spv"], self._about["module"] = self._homes.hide_in_binary(module), "module.spv"
        with suppress(Failure):  # the very failure may be that it has no such kernel
            self._about["symbol"] = spirv.entry_called(entry, spirv.entries(module)).symbol

    def add_launch(self, call: Call, launches: int) -> None:
        launch = call.launch
        assert launch
        recorded = RecordedArguments(call)
        extras = {key: value for key in _NEW_IN_FORMAT_2 if (value := getattr(launch, key))}
        self._about["launch"] = {
            **{key: getattr(launch, key) for key in ("groups", "threads", "shared_bytes", "sub_group_size")},
            **({"dimensions": launch.dimensions} if self._connection.chain.compiler.needs_types else {}),
            **extras,
            "bytes": len(launch.memory),
            "segments": launch.segments,
            "arguments": recorded.arguments,
            **({"buffers": recorded.other_buffers} if recorded.other_buffers else {}),
            "of": launches,
        }
        if extras or not recorded.fits_format_1:
            self._about["format"] = script.FORMAT
        self._add_arrays("inputs", recorded.inputs)
        self._add_arrays("outputs", recorded.outputs)
        backend = self._connection.backend
        self._add_launcher("launcher.py", backend.launcher)
        if backend.simulates:
            self._add_launcher("gpu_launcher.py", load_backend(backend.simulates).launcher)

    def _add_launcher(self, name: str, module: str | None) -> None:
        if module and (found := find_spec(module)) and found.origin:
            self._files[name] = Path(found.origin).read_bytes()
            self._files["replay.py"] = Path(script.__file__).read_bytes()

    def add_comparison(self, difference: Difference) -> None:
        actual = difference.actual
        arrays = {"actual": actual, "expected": difference.expected, "defined": difference.defined}
        if difference.bound is not None:
            precise = np.result_type(widened(actual), widened(difference.expected))
            arrays |= {"expected": difference.expected.astype(precise), "bound": widened(difference.bound)}
            if _is_foreign(actual):
                patterns = np.arange(1 << 8 * actual.itemsize, dtype=bits(actual).dtype)
                arrays["values"] = widened(patterns.view(actual.dtype))
        self._add_arrays("comparison", arrays)
        if (returned := origin(actual)) is not None and returned.call.after:
            as_it_came = returned.same_view_of(returned.call.after, actual)
            if np.array_equal(bits(as_it_came), bits(actual)):  # or else the test has changed it in place
                self._about["compared"] = {"offset": returned.offset_of(actual), "strides": actual.strides}

    def _add_arrays(self, name: str, arrays: dict[str, Array]) -> None:
        if arrays:
            plain: dict[str, Any] = {key: bits(array) if _is_foreign(array) else array for key, array in arrays.items()}
            np.savez_compressed(stream := io.BytesIO(), **plain)
            self._files[f"{name}.npz"] = stream.getvalue()

    def save(self, folder: Path) -> None:
        for name, content in self._files.items():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_bytes(content)
        save_about(folder, self._about | {"files": sorted(self._files)})  # last, so that it marks a whole folder


def _is_foreign(array: Array) -> bool:
    """Whether plain NumPy could not read it back."""
    return array.dtype.type.__module__ != "numpy" or array.dtype.fields is not None
