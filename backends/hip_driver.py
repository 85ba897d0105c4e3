"""AMD GPUs through CuPy."""

import importlib
from dataclasses import replace
from typing import Any

from lanewise.backends import amd_code_object, amd_targets
from lanewise.backends.cupy_driver import CupyDriver
from lanewise.build.shared_memory import require_room
from lanewise.capabilities import Capabilities
from lanewise.errors import Failure, Kind
from lanewise.runtime.interface import Launch


class HipDriver(CupyDriver):
    is_hip = True
    install = "install ROCm 7, and Lanewise with its rocm extra"
    repair = (
        "check that rocminfo works, that you may open /dev/kfd, "
        "and that none of ROCR_VISIBLE_DEVICES, HIP_VISIBLE_DEVICES and CUDA_VISIBLE_DEVICES hides the GPU"
    )

    def describe(self) -> Capabilities:
        properties, version = self._properties, self._runtime.driverGetVersion()
        # As in gfx942:sramecc+:xnack-. A module built for the bare name loads under any of these modes.
        arch, *modes = properties["gcnArchName"].decode().split(":")
        release = f"HIP {version // 10**7}.{version // 10**5 % 100}.{version % 10**5}"
        return replace(
            amd_targets.capabilities(arch),
            model=properties["name"].decode(),
            sub_group_sizes=(properties["warpSize"],),
            shared_bytes=properties["sharedMemPerBlock"],
            group_size=properties["maxThreadsPerBlock"],
            driver=", ".join([release, *modes, f"CuPy {importlib.import_module('cupy').__version__}"]),
        )

    def load(self, module: bytes) -> Any:
        # The bytes go with the handle, since HIP may read them as late as the first launch.
        return super().load(module), amd_code_object.kernels(module), module

    def launch(self, loaded: Any, launch: Launch) -> None:
        handle, kernels, _ = loaded
        if kernel := kernels.get(launch.entry):
            device = self.describe()
            kernel.require_waves_of(launch.entry, device)
            require_room(launch.entry, device, kernel.static_shared_bytes, launch.shared_bytes)
        super().launch(handle, launch)

    def _prepare(self, function: Any, launch: Launch) -> None:
        """HIP needs no opting in to shared memory, and cannot be asked about parameters."""
        for axis, groups, threads in zip("xyz", launch.groups, launch.threads, strict=True):
            if groups * threads >= 1 << 32:  # a dispatch counts threads, not groups, in 32 bits
                asked = f"{groups} groups of {threads} threads along {axis}"
                raise Failure(Kind.LAUNCH, f"{launch.entry} has {asked}, but HIP takes fewer than 2**32 threads there")
