"""How a Triton kernel is specialised, and how it is then launched. Nothing here imports Triton."""

import json
import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

from lanewise.model.interface import Launch

TRITON = "triton"  # the dialect, the compiler and the extra
ALIGNMENT = 16  # what `:16` after a type promises of a pointer or an integer
NONE = "constexpr"  # the type of an argument that is None, which Triton compiles in
TYPES = {  # Triton's spelling of each NumPy dtype
    "bool": "i1",
    **{f"int{bits}": f"i{bits}" for bits in (8, 16, 32, 64)},
    **{f"uint{bits}": f"u{bits}" for bits in (8, 16, 32, 64)},
    **{f"float{bits}": f"fp{bits}" for bits in (16, 32, 64)},
    "bfloat16": "bf16",
    "float8_e4m3fn": "fp8e4nv",
    "float8_e5m2": "fp8e5",
    "float8_e4m3fnuz": "fp8e4b8",
    "float8_e5m2fnuz": "fp8e5b16",
}
_TYPE = re.compile(rf"\*?({'|'.join(TYPES.values())})(:{ALIGNMENT})?|{NONE}")
_OPTION = "--specialisation="
_NOTE = b"\n// lanewise launch: "  # a comment to PTX, and past the end of an ELF file

Signature = str | Sequence[str] | Mapping[str, str]


class Specialisation(NamedTuple):
    """All that decides a kernel's code, besides its file."""

    function: str
    constants: dict[str, Any]  # a dtype is {"dtype": Triton's spelling}
    signature: list[str] | dict[str, str] | None  # None until a launch's arguments give it

    @classmethod
    def of(cls, function: str, constants: Mapping[str, object], signature: Signature | None) -> "Specialisation":
        """From what a user gave. Raises TypeError or ValueError."""
        if not isinstance(constants, Mapping):
            raise TypeError(f'constants= must be a mapping, such as {{"BLOCK": 128}}, not {type(constants).__name__}')
        values = {name: _constant(name, value) for name, value in constants.items()}
        if isinstance(signature, Mapping):
            return cls(function, values, {name: _type(spelt) for name, spelt in signature.items()})
        listed = signature.split(",") if isinstance(signature, str) else signature
        return cls(function, values, None if listed is None else list(map(_type, listed)))

    @classmethod
    def among(cls, options: Sequence[str]) -> tuple["Specialisation", list[str]]:
        """The inverse of `option`, with the other options."""
        own, *_ = (option for option in options if option.startswith(_OPTION))
        return cls(**json.loads(own.removeprefix(_OPTION))), [option for option in options if option != own]

    @property
    def option(self) -> str:
        """As an option of the source, so that it counts wherever options do."""
        return _OPTION + json.dumps(self._asdict(), sort_keys=True)


def options(function: str, constants: Mapping[str, object], signature: Signature) -> tuple[str, ...]:
    """Those of a Source in this dialect."""
    return (Specialisation.of(function, constants, signature).option,)


class LaunchNote(NamedTuple):
    """What Triton decides of a launch. It ends the module, and so travels in caches, packs and replay folders."""

    symbol: str
    parameters: list[tuple[str, str]]  # the name and the type of each that a launch gives
    hidden: int  # how many pointers follow them
    threads: int
    shared_bytes: int
    cluster: int
    cooperative: bool

    @classmethod
    def of(cls, module: bytes) -> "LaunchNote":
        return cls(**json.loads(split_note(module)[1].removeprefix(_NOTE)))

    def applied_to(self, launch: Launch) -> Launch:
        """For a launch that was made with no module in view, or with another release's."""
        given = sum(spelt != NONE for _, spelt in self.parameters)
        arguments = (*launch.arguments[:given], *[None] * self.hidden)
        return replace(
            launch, entry=self.symbol, arguments=arguments, threads=(self.threads, 1, 1), shared_bytes=self.shared_bytes
        )

    def encode(self) -> bytes:
        return _NOTE + json.dumps(self._asdict()).encode() + b"\n"


def split_note(module: bytes) -> tuple[bytes, bytes]:
    """The module proper, and its encoded LaunchNote."""
    proper, mark, note = module.rpartition(_NOTE)
    return proper, mark + note


def _type(spelt: object) -> str:
    if not (isinstance(spelt, str) and _TYPE.fullmatch(spelt.strip())):
        raise ValueError(f"signature= must list Triton's types, such as '*fp16', '*fp32:16' or 'i32', not {spelt!r}")
    return spelt.strip()


def _constant(name: str, value: object) -> object:
    if type(value) is int:
        return value
    import numpy as np  # only now, since devices and compilers start before it loads

    if isinstance(value, np.generic):
        return value.item()
    if value is None or isinstance(value, bool | int | float | str):
        return value
    if isinstance(value, np.dtype | type) and (spelt := TYPES.get(np.dtype(value).name)):
        return {"dtype": spelt}
    raise TypeError(f"the constant {name} must be a number, a bool, a str, None or a NumPy dtype, not {value!r}")
