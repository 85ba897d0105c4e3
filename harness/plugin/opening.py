"""Opens a process's devices in the background. That is the longest part of a run's start, so it comes first.

Nothing that this file imports may import NumPy, which can load meanwhile.
"""

from concurrent.futures import ThreadPoolExecutor

import pytest

from lanewise.execute.discovery import Selection, select, select_target
from lanewise.plugin import is_asked_for
from lanewise.plugin.settings import RunOptions, usage_errors


class Opening:
    """A run's options, and its devices while they start."""

    def __init__(self, config: pytest.Config) -> None:
        with usage_errors():
            self.settings = settings = RunOptions.read(config)
        self.lists = bool(config.option.collectonly or config.option.help)
        # Whether xdist workers run the tests; and whether Lanewise, too, has a say in how.
        self.controls = not self.lists and config.getoption("dist", "no") != "no" and bool(config.getoption("tx"))
        self.leads = self.controls and is_asked_for(config)
        # A listing needs no device, unless devices decide what is listed.
        idle = self.lists and not (settings.shard or settings.placement.each_device)
        idle |= self.leads or (self.controls and not settings.own_exit_codes)
        starter = ThreadPoolExecutor(1)
        self._selection = starter.submit(lambda: Selection({}) if idle else self._select())
        starter.shutdown(wait=False)
        config.add_cleanup(lambda: self.selection.close())

    @property
    def done(self) -> bool:
        return self._selection.done()

    @property
    def selection(self) -> Selection:
        """Waits until the devices have started."""
        return self._selection.result()

    def _select(self) -> Selection:
        settings = self.settings
        if settings.build_for:
            return select_target(settings.build_for, settings.setup)
        return select(settings.devices, settings.setup, settings.placement)
