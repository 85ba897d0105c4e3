"""What a run records of the conditions on one device, any of which could explain a change of result."""

import shlex
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any

from lanewise.gate.history.states import Stages
from lanewise.results.reader import Run


@dataclass(frozen=True)
class Setup:
    """A deterministic case has the same result under two that are equal."""

    compiler: str
    identity: tuple[object, ...]  # of the compiler's files and settings
    options: str
    others: tuple[tuple[str, str], ...]  # by label
    seed: str

    @classmethod
    def of(cls, run: Run, device: Mapping[str, Any]) -> "Setup":
        """For one of the devices in a run's header."""
        compiler, options = run.compilers.get(device["name"]), run.header.get("options", {})
        parts = compiler.parts if compiler else ()
        given = options.get("compiler_options") or []
        others = {key: device.get(key) for key in ("model", "driver", "assembler", "route")}
        others |= {"Lanewise": run.header.get("versions", {}).get("lanewise")}
        others |= {f"option {key}": options.get(key) for key in ("timeout", "sanitize", "repeat")}
        return cls(
            compiler=str(compiler or "an unknown compiler"),
            identity=tuple(dict.fromkeys((each.build, each.sha256, each.support_sha256) for each in parts)),
            options=shlex.join(map(str, given)) if isinstance(given, list) else str(given),
            others=tuple((label, str(value or "none")) for label, value in others.items()),
            seed=str(run.header.get("seed")),
        )

    @property
    def built_with(self) -> str:
        """The compiler and its options, in words."""
        return f"{self.compiler} {self.options}".strip()

    @property
    def toolchain(self) -> tuple[object, ...]:
        """All that shapes the machine code of a given kernel."""
        return self.compiler, self.identity, self.options

    def through(self, stages: Stages | None) -> "Setup":
        """For a case that these stages built, such as Triton's. None stands for the device's own compiler."""
        if stages is None:
            return self
        return replace(self, compiler=" with ".join(name for name, _ in stages) or "a prebuilt binary", identity=stages)

    def changes_to(self, later: "Setup") -> Iterator[str]:
        """Each difference, in words."""
        if self.compiler != later.compiler:
            yield f"compiler: {self.compiler} to {later.compiler}"
        elif self.identity != later.identity:
            yield f"compiler: other files or settings of {self.compiler}"
        was, now = (
            {"compiler options": each.options or "none", **dict(each.others), "seed": each.seed}
            for each in (self, later)
        )
        yield from (f"{label}: {was[label]} to {now[label]}" for label in was if was[label] != now[label])
