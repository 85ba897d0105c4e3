"""AMD GPUs through CuPy."""

import importlib
import importlib.util
from dataclasses import replace
from typing import Any

from lanewise.backends.formats import amd_code_object
from lanewise.backends.launchers.with_cupy import DEFAULT_ROCM, load_rocm
from lanewise.backends.runtimes.cupy_base import CupyDriver
from lanewise.backends.targets import amd as amd_targets
from lanewise.model.capabilities import Capabilities
from lanewise.model.errors import State, Unavailable
from lanewise.model.interface import Launch
from lanewise.support import amd_metadata
from lanewise.support.shared_memory import require_room
from lanewise.support.signature import check_sizes


class HipDriver(CupyDriver):
    """A toolchain replaces only the compiler, so that two toolchains are compared on one runtime."""

    is_hip = True
    install = f"install ROCm 7 and Lanewise's rocm extra, and set ROCM_PATH unless ROCm is in {DEFAULT_ROCM}"
    repair = (
        "check that rocminfo works, that you may open /dev/kfd, "
        "and that none of ROCR_VISIBLE_DEVICES, HIP_VISIBLE_DEVICES and CUDA_VISIBLE_DEVICES hides the GPU"
    )

    @classmethod
    def _binding(cls) -> Any:
        if importlib.util.find_spec("cupy"):
            try:
                load_rocm()
            except OSError as error:
                raise Unavailable(State.BROKEN, f"cannot load ROCm: {error}", cls.install) from None
        return super()._binding()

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
        return super().load(module), amd_code_object.kernels(module), amd_metadata.kernels(module), module

    def launch(self, loaded: Any, launch: Launch) -> None:
        handle, kernels, metadata, _ = loaded
        if kernel := kernels.get(launch.entry):
            device = self.describe()
            kernel.require_waves_of(launch.entry, device)
            require_room(launch.entry, device, kernel.static_shared_bytes, launch.shared_bytes)
            check_sizes(launch, amd_metadata.parameter_sizes(metadata[launch.entry]))
        super().launch(handle, launch)

    def _prepare(self, function: Any, launch: Launch) -> None:
        """HIP needs no opting in to shared memory."""
        amd_code_object.require_grid_fits(launch)
