"""A back end that acts as the environment says, and logs what it is asked to compile and load."""

import os
import signal
import time
from pathlib import Path

from lanewise.model import stages
from lanewise.model.capabilities import Capabilities, CompilerInfo
from lanewise.model.errors import Failure, Kind, State, Unavailable
from lanewise.model.interface import Backend

IN_DRIVER = bool(os.environ.get("STANDIN_COMPILES_IN_DRIVER"))
BACKEND = Backend(
    "standin",
    "standin:Driver",
    stages.Compiler(
        "standin-cc",
        None if IN_DRIVER else "standin:Stage",
        translates=() if IN_DRIVER else (("cuda", "text"),),
        optimiser_off=("-O0",),
        wheels=lambda version: [f"standin-cc=={version}"],
    ),
    loads=() if IN_DRIVER else ("text",),
    selectors=r"\d+",
    visible_gpu=lambda: "standin" if os.environ.get("STANDIN_VISIBLE") else None,
    targets=lambda: {"sm_90": Driver("", None).describe()},
)
PROBE = "empty"  # the kernel that every run tries first. It is not logged, and fails only on a dead device.


def log(name, text):
    with Path(name).open("a") as file:
        file.write(text + "\n")


def gpus():
    """The architecture of each."""
    return os.environ.get("STANDIN_ARCH", "sm_90").split()


def told_to(order):
    """Orders are files, so that a test can give one in the middle of a run."""
    return Path(order).exists()


def be_killed_once(order):
    if told_to(order):
        Path(order).unlink()
        os.kill(os.getpid(), signal.SIGKILL)


class Compiler:
    def __init__(self, toolchain):
        if os.environ.get("STANDIN_NO_COMPILER"):
            raise Unavailable(State.NOT_INSTALLED, "there is no compiler", "install one")
        self.path, self.version = Path(__file__), os.environ.get("STANDIN_VERSION", "1.0")
        if toolchain and (toolchain / "version").exists():  # or else it ignores the toolchain, as a careless one might
            self.path = toolchain / "version"
            self.version = self.path.read_text()

    def describe(self):
        return CompilerInfo("standin", self.version, self.version, str(self.path), self.version)

    def compile(self, unit):
        if unit.entries == (PROBE,):
            return PROBE.encode()
        log("compiled.log", f"{unit.arch} {' '.join(unit.entries)}")
        log("texts.log", unit.text)
        be_killed_once("kill_the_compiler")
        if (bad := os.environ.get("STANDIN_CRASH_ON")) and bad in unit.text:
            os.abort()
        if (bad := os.environ.get("STANDIN_REJECT")) and bad in unit.text:
            raise Failure(Kind.COMPILE, "rejected")
        return unit.text.encode()

    def disassemble(self, binary):
        return "it has no machine code"


class Stage(Compiler):
    def __init__(self, options):
        super().__init__(options.toolchain)


class Driver:
    def __init__(self, selector, toolchain):
        if os.environ.get("STANDIN_BROKEN") == "abort":
            os.abort()
        if os.environ.get("STANDIN_BROKEN"):
            raise Unavailable(State.BROKEN, "the driver is too old", "update the driver")
        self.card = int(selector or 0)
        self.compiler = Compiler(toolchain).describe() if toolchain and IN_DRIVER else None
        if told_to(f"refuse_to_open_{self.card}"):
            raise Unavailable(State.BROKEN, f"GPU {self.card} has fallen off the bus", "reseat it")
        if os.environ.get("STANDIN_LOG_OPENINGS"):
            log("opened.log", f"{self.card} {os.environ['CUDA_VISIBLE_DEVICES']}")

    @classmethod
    def find(cls):
        return [str(card) for card in range(len(gpus()))]

    def describe(self):
        features, types = frozenset({"shuffle", "ballot", "vote", "match", "lane_mask"}), frozenset({"f16", "f64"})
        arch = gpus()[self.card]
        return Capabilities(
            "standin",
            arch,
            "Stand-in",
            ("cuda",),
            (32,),
            49152,
            1024,
            types,
            features,
            gpu=True,
            compiler=self.compiler,
        )

    def load(self, module):
        if module == PROBE.encode():
            return
        if isinstance(module, bytes):
            log("texts.log", module.decode())
        else:
            Compiler(None).compile(module)

    def launch(self, loaded, launch):
        """Writes nothing, unless it is told to."""
        if told_to("last_words"):
            os.write(2, Path("last_words").read_bytes())
            os.abort()
        if told_to(f"crash_{self.card}"):
            os.abort()
        if launch.entry == PROBE:
            return
        if past := os.environ.get("STANDIN_WRITE_AT"):
            launch.memory[launch.arguments[0] + int(past)] = 0
        if told_to(f"crash_cases_{self.card}"):
            os.abort()
        be_killed_once("kill_the_driver")
        if os.environ.get("STANDIN_HANG"):
            log("launches.log", launch.entry)
            time.sleep(30)
