"""Which GPUs a process uses. They are picked by index, so CUDA_VISIBLE_DEVICES and its kin are never touched."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import takewhile
from typing import NamedTuple

from lanewise.execute.discovery import find_devices
from lanewise.model.errors import Unavailable

_ANY_GPU = ("", "gpu")  # the selectors that name no card


class Slot(NamedTuple):
    """A worker's place among those of its machine. The one that replaces it takes the same."""

    number: int = 0
    of: int = 1


@dataclass(frozen=True)
class Placement:
    """Maps a run's device names to the cards of one worker."""

    slot: Slot
    workers_per_gpu: int
    each_device: bool
    spreads: bool  # over the visible GPUs. Workers that nobody asked for keep to the one that a lone process takes.

    @property
    def may_be_spare(self) -> bool:
        return self.slot.number >= self.workers_per_gpu

    def __call__(self, names: Sequence[str]) -> dict[str, str]:
        """The device to open for each name in the results; or none, if the GPUs have their fill of workers."""
        cards = {name: self._cards(name) for name in names}
        if self.each_device:
            cards = {card: [card] if found else [] for name, found in cards.items() for card in found or [name]}
        if any(found and self.slot.number >= self.workers_per_gpu * len(found) for found in cards.values()):
            return {}
        return dict(self._spread(cards))

    def _spread(self, cards: dict[str, list[str]]) -> Iterator[tuple[str, str]]:
        for name, found in cards.items():
            turn = self.slot.number % len(found) if found else 0
            yield name, found[turn] if turn else name

    def _cards(self, name: str) -> list[str]:
        """The GPUs that `name` may mean. Asking costs a process, so it is left out where it would change nothing."""
        backend, _, selector = name.partition(":")
        if selector in _ANY_GPU:
            return _gpus(backend) if (self.slot.number and self.spreads) or self.each_device else []
        return [name] if self.may_be_spare and not selector.startswith("cpu") and _gpus(backend) else []


def _gpus(backend: str) -> list[str]:
    """A back end lists its GPUs first, from `:0` or `:gpu` on."""
    try:
        names = find_devices(backend)
    except Unavailable:
        return []  # opening the device will say why
    has_any = names and names[0].partition(":")[2] in ("0", "gpu")
    return list(takewhile(lambda name: not name.endswith(":cpu"), names)) if has_any else []
