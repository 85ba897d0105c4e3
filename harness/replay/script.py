"""Replays one failed launch, with only NumPy and the vendor's binding.

    python replay.py [--gpu] [MODULE]

MODULE is your own build of the kernel (for OpenCL and Python, your own source), to try in place of the recorded one.
Exits 0 if the launch is now right, 1 if it still fails, and 2 if it cannot run here or only the test can tell.
A kernel that hangs still fails. One that crashes on a CPU ends this process with its signal.

A failure that was simulated runs on Lanewise's simulator again. With --gpu it runs on a real GPU, through CuPy.

replay.json       the case, the compiler, its options, and the launch
kernel.*          the kernel by itself
module.*          its text among the kernels that it was compiled with, and the compiler's binary or SPIR-V
inputs.npz        each argument as it went in
outputs.npz       each output as it came back
comparison.npz    the expected and the actual values, and which of them are defined

Types that NumPy lacks are stored as their bits.
"""

import faulthandler
import importlib
import json
import os
import struct
import sys
import traceback
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

try:
    import numpy as np
    from numpy.typing import NDArray
except ImportError as error:  # or Python would exit 1, as if the kernel had failed
    print(f"undecided: it cannot run here: {error!r}")
    sys.exit(2)

FORMAT = 2  # a launch that format 1 can describe is written in that
POISONS = (0xFE, 0x01)  # an output that nothing wrote cannot be right under both
GUARDED_BYTES = 1 << 26
NOT_CONFIRMED = "this GPU does not confirm the failure: either the GPU hides the fault, or the simulator is wrong"


class Verdict(NamedTuple):
    """How a replay ended, and why."""

    word: str  # "passes", "fails" or "undecided"
    detail: str


EXIT_CODES = {"passes": 0, "fails": 1, "undecided": 2}


class Argument(NamedTuple):
    """One of the launch's, for its launcher."""

    role: str
    octets: bytes = bytes(8)  # with zeros in place of any pointers
    pointers: tuple[tuple[int, int], ...] = ()  # each one's place among those bytes, and its offset in the memory

    @property
    def is_struct(self) -> bool:
        return self.role == "struct"

    @property
    def is_pointer(self) -> bool:
        return self.role not in ("scalar", "struct", "tensor_map")

    @property
    def offset(self) -> int | None:
        """Where in the memory it points, if it is a pointer and not null."""
        return self.pointers[0][1] if self.is_pointer and self.pointers else None

    @property
    def passed(self) -> int | bytes | None:
        """A pointer's offset, or a value's bytes."""
        return self.offset if self.is_pointer else self.octets

    def as_bytes(self, start: int) -> bytes:
        """What the kernel gets, where the memory lies at the address `start`."""
        octets = bytearray(self.octets)
        for place, offset in self.pointers:
            struct.pack_into("<Q", octets, place, start + offset)
        return bytes(octets)


class Recording:
    """The launch, buffers and comparison that a replay folder holds."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.about: dict[str, Any] = json.loads((folder / "replay.json").read_text(encoding="utf-8"))
        if (found := self.about["format"]) not in range(1, FORMAT + 1):
            raise ValueError(f"it has format {found!r}, and this script reads formats up to {FORMAT}")
        self.launch: dict[str, Any] | None = self.about["launch"]  # None if the kernel never got that far
        self._inputs, self._outputs, self._comparison = map(self._arrays, ("inputs", "outputs", "comparison"))
        self._arguments: list[dict[str, Any]] = self.launch["arguments"] if self.launch else []
        described = [*self._arguments, *(self.launch or {}).get("buffers", ())]
        self._buffers = [each for each in described if "bytes" in each]
        self._guarded: list[int] = []  # the starts of the segments, once they are spread out
        self._bytes: int = self.launch["bytes"] if self.launch else 0

    def spread_out(self) -> None:
        """Guard bytes as far around each segment as Lanewise has unmapped pages, for a launcher that has none."""
        assert self.launch
        self._guarded = [start for start, _ in self.launch.get("segments", ())]
        self._bytes += GUARDED_BYTES * (len(self._guarded) + bool(self._guarded))
        self._buffers = [each | {"offset": self._moved(each["offset"])} for each in self._buffers]

    def _moved(self, offset: int) -> int:
        return offset + GUARDED_BYTES * sum(start <= offset for start in self._guarded)

    @property
    def spans(self) -> tuple[tuple[int, int], ...]:
        """The start and the end of each buffer, in the order of the memory."""
        return tuple(sorted((each["offset"], each["offset"] + each["bytes"]) for each in self._buffers))

    @property
    def options(self) -> list[str]:
        """All that the kernel was compiled with, besides the back end's own."""
        folders = [f"-I{(self.folder / name).resolve()}" for name in self.about["include_folders"]]
        return [*(option.replace("~/", f"{Path.home()}/") for option in self.about["options"]), *folders]

    @property
    def arguments(self) -> tuple[Argument, ...]:
        return tuple(map(self._argument, self._arguments))

    def _argument(self, described: dict[str, Any]) -> Argument:
        role, pointers = described["role"], [(0, described["offset"])] if "offset" in described else []
        moved = tuple((place, self._moved(offset)) for place, offset in described.get("pointers", pointers))
        if role in ("scalar", "struct"):
            return Argument(role, self._inputs[described["name"]].tobytes(), moved)
        return Argument(role, pointers=moved)

    def memory(self, poison: int) -> bytearray:
        """Every buffer in one block, with guard bytes between them."""
        octets = np.random.default_rng(0).integers(2, 253, self._bytes, np.uint8)
        for each in self._buffers:
            if each["role"] == "out":
                octets[_span(each)] = poison
            else:
                octets[_span(each)] = np.frombuffer(self._inputs[each["name"]].tobytes(), np.uint8)
        return bytearray(octets.data)

    def judge(self, launch: Callable[[bytearray], bytearray]) -> Verdict:
        """`launch` runs the kernel on the memory, and returns what became of that."""
        for poison in POISONS:
            before = self.memory(poison)
            after = launch(bytearray(before))
            if problem := self.overrun(before, after):
                return Verdict("fails", problem)
            if self.about["compared"] is not None:
                if problem := self._mismatch(after):
                    return Verdict("fails", problem)
            elif after != before or not self._wrote_nothing:
                return self._without_an_oracle(after)
        if self.about["compared"] is None:
            return Verdict("fails", "the launch writes none of its outputs")
        return Verdict("passes", f"all {np.count_nonzero(self._comparison['defined'])} compared elements are right")

    @property
    def _wrote_nothing(self) -> bool:
        """Whether that was the failure, so that the test never got the outputs."""
        has_out = any(each["role"] == "out" for each in self._buffers)
        return self.about["kind"] == "unwritten" and has_out and not self._outputs

    def overrun(self, before: bytearray, after: bytearray) -> str | None:
        """What the launch changed besides its outputs, if anything."""
        changed = np.frombuffer(before, np.uint8) != np.frombuffer(after, np.uint8)
        for each in self._buffers:
            if each["role"] in ("out", "inout"):
                changed[_span(each)] = False
        return f"the kernel changed {np.count_nonzero(changed)} bytes outside its outputs" if changed.any() else None

    @property
    def compares_bits(self) -> bool:
        """Whether it has a comparison of the launch's outputs, with no bound."""
        return self.about["compared"] is not None and "bound" not in self._comparison

    def compared_in(self, memory: bytearray) -> NDArray[Any]:
        """A view of the elements that the test compared."""
        view, like = self.about["compared"], self._comparison["actual"]
        return np.ndarray(like.shape, like.dtype, memory, view["offset"], view["strides"])

    def wrong_in(self, memory: bytearray) -> NDArray[Any]:
        """Which of those elements are wrong."""
        actual, expected = self._values_in(memory), self._comparison["expected"]
        if "bound" in self._comparison:
            with np.errstate(invalid="ignore", over="ignore"):
                same = (actual == expected) | (np.isnan(actual) & np.isnan(expected))
                right = np.where(np.isfinite(expected), np.abs(actual - expected) <= self._comparison["bound"], same)
        else:
            right = actual.view(f"V{actual.itemsize}") == expected.view(f"V{actual.itemsize}")
        return np.asarray(self._comparison["defined"] & ~right)

    def _values_in(self, memory: bytearray) -> NDArray[Any]:
        actual, arrays = np.array(self.compared_in(memory)), self._comparison
        if "values" in arrays:  # for a type that NumPy lacks, the value of each bit pattern
            return np.asarray(arrays["values"][actual])
        return actual.astype(arrays["expected"].dtype) if "bound" in arrays else actual

    def _mismatch(self, after: bytearray) -> str | None:
        if not len(wrong := np.argwhere(self.wrong_in(after)).tolist()):
            return None
        actual, expected, defined = self._values_in(after), self._comparison["expected"], self._comparison["defined"]
        shown = [f"  {at}: expected {expected[tuple(at)]!s}, got {actual[tuple(at)]!s}" for at in wrong[:6]]
        return "\n".join([f"{len(wrong)} of {np.count_nonzero(defined)} compared elements are wrong", *shown])

    def _without_an_oracle(self, after: bytearray) -> Verdict:
        """The test never reached a comparison, or it compared something that it had computed from the outputs."""
        assert self.launch
        if self._wrote_nothing:
            return Verdict("passes", "the launch now writes to its outputs; their values are not checked")
        if not self._outputs and self.about["kind"] in ("mismatch", "drift", "unwritten"):
            return Verdict("undecided", "the launch has no outputs, so the test failed on something else")
        if not self._outputs:
            return Verdict("passes", "the launch ends, and writes only its outputs; their values are not checked")
        outputs = [each for each in self._buffers if each["name"] in self._outputs]
        if any(after[_span(each)] != self._outputs[each["name"]].tobytes() for each in outputs):
            return Verdict(
                "undecided",
                "the outputs have changed, and only the test can say whether they are right; rerun the test",
            )
        if self.launch["of"] > 1:
            return Verdict("undecided", "the outputs are unchanged, but the fault may lie in the test's other launches")
        return Verdict("fails", "the outputs have exactly the bits with which the test failed")

    def _arrays(self, name: str) -> dict[str, NDArray[Any]]:
        if f"{name}.npz" not in self.about["files"]:
            return {}
        with np.load(self.folder / f"{name}.npz", allow_pickle=False) as arrays:
            return dict(arrays)


def _span(buffer: dict[str, Any]) -> slice:
    return slice(buffer["offset"], buffer["offset"] + buffer["bytes"])


class _Fault(Exception):
    """What the launcher holds against the kernel."""


def _replay(recording: Recording, module: Path, *, on_gpu: bool) -> Verdict:
    about = recording.about
    was_simulated = about.get("simulated", False)
    is_simulated = was_simulated and not on_gpu
    print(
        f"{ascii(about['id'])[1:-1]}\nrecorded on {about['model']} with {about['compiler']['name']}",
        about["compiler"]["version"],
    )
    if is_simulated:
        print("note: this is simulated, so it is not evidence about hardware; --gpu runs it on a real", about["arch"])
    if recording.launch and recording.launch["of"] > 1:
        print(f"note: this is one of the test's {recording.launch['of']} launches; another may have made its inputs")
    if any(argument.role == "tensor_map" for argument in recording.arguments):
        return Verdict("undecided", "this script cannot make the kernel's tensor map; use `lanewise replay`")
    if recording.launch and about["kind"] in ("overrun", "crash") and not is_simulated:
        recording.spread_out()
    launcher = importlib.import_module("gpu_launcher" if was_simulated and on_gpu else "launcher")
    run = launcher.load(module.read_bytes(), about, recording.options)
    wrote = []

    def launch(memory: bytearray) -> bytearray:
        before = bytes(memory)
        sys.stdout.flush()
        faulthandler.dump_traceback_later(about["timeout"], exit=True)  # with code 1, if the kernel hangs
        try:
            if fault := run(memory, recording.arguments):
                raise _Fault(fault)
        finally:
            faulthandler.cancel_dump_traceback_later()
        wrote.append(memory != before)
        return memory

    verdict = recording.judge(launch)
    # Some bindings start a kernel on the wrong arguments, or fail to start it, and raise nothing.
    if verdict.word == "passes" and about["kind"] == "launch":
        return Verdict("undecided", "the launch was refused; use `lanewise replay`, which repeats the checks")
    if verdict.word == "passes" and about["compared"] is None and not any(wrote):
        return Verdict("undecided", "the launch wrote nothing, so it may never have run")
    if verdict.word == "passes" and was_simulated and on_gpu and module == recording.folder / about["module"]:
        return Verdict("undecided", NOT_CONFIRMED)
    return verdict


def main() -> int:
    """Replay this file's folder, print the verdict, and return the exit code."""
    try:
        recording = Recording(Path(__file__).resolve().parent)
        given = [word for word in sys.argv[1:] if word != "--gpu"]
        module = Path(given[0]).absolute() if given else recording.folder / recording.about["module"]
        os.chdir(recording.folder)  # a compiler looks for headers in the current folder first
        verdict = _replay(recording, module, on_gpu="--gpu" in sys.argv)
    except _Fault as fault:
        verdict = Verdict("fails", str(fault))
    except (Exception, SystemExit) as error:  # a Python kernel's file may exit, with any code
        traceback.print_exc()
        verdict = Verdict("undecided", f"it cannot run here: {error!r}")
    print(f"{verdict.word}: {verdict.detail}")
    return EXIT_CODES[verdict.word]


if __name__ == "__main__":
    sys.exit(main())
