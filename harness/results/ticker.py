"""How a long command shows that it is alive: a line for each device, and then one of progress now and then."""

import time
from collections.abc import Callable

from lanewise.model.capabilities import Capabilities

_ON_A_TERMINAL, _IN_A_LOG = 0.1, 10  # seconds between updates


def banner(name: str, device: Capabilities) -> str:
    """The line that names a device, its target and its compiler."""
    compiler = f", {device.compiler}" if device.compiler else ""
    return f"{name}: {device.model} ({device.target}){compiler}"


class Ticker:
    """Decides when the next line of progress is due."""

    def __init__(self, *, live: bool) -> None:
        """On a `live` terminal each line takes the place of the last."""
        self.live = live
        self._started = self._shown = time.monotonic()

    def text(self, line_after: Callable[[float], str], *, last: bool) -> str:
        """What to write now, which is mostly nothing. `line_after` is given the seconds so far."""
        now = time.monotonic()
        if not last and now - self._shown < (_ON_A_TERMINAL if self.live else _IN_A_LOG):
            return ""
        self._shown, line = now, line_after(now - self._started)
        return f"\r{line}" if self.live else f"{line}\n"
