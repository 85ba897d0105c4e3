"""Which compute GPUs the operating system can see, whether or not their drivers work.

`ci/env` loads this before anything is installed, so it uses the standard library alone.
"""

import os
from collections.abc import Iterator
from pathlib import Path

_NVIDIA, _AMD, _INTEL = 0x10DE, 0x1002, 0x8086
_VGA, _3D, _OTHER_DISPLAY, _ACCELERATOR = 0x0300, 0x0302, 0x0380, 0x1200
_INTEL_DISCRETE = (0x0B, 0x56, 0xE2)  # the high byte of the PCI id: PVC, DG2, Battlemage


def nvidia_visible(root: Path = Path("/")) -> bool:
    if _hidden_by("CUDA_VISIBLE_DEVICES"):
        return False
    under_wsl = (root / "usr/lib/wsl/lib/libcuda.so.1").exists()
    return under_wsl or any(root.glob("dev/nvidia[0-9]*")) or any(_gpus(root, _NVIDIA))


def amd_visible(root: Path = Path("/")) -> bool:
    """An Instinct card, or a Radeon with ROCm beside it: most Radeons only drive a screen."""
    # HIP heeds CUDA's variable where its own is not set.
    own = "HIP_VISIBLE_DEVICES" if "HIP_VISIBLE_DEVICES" in os.environ else "CUDA_VISIBLE_DEVICES"
    if _hidden_by(own) or _hidden_by("ROCR_VISIBLE_DEVICES"):
        return False
    with_rocm = "ROCM_PATH" in os.environ or (root / "opt/rocm").exists()
    classes = [pci_class for pci_class, _ in _gpus(root, _AMD)]
    return _ACCELERATOR in classes or _OTHER_DISPLAY in classes or (with_rocm and bool(classes))


def intel_visible(root: Path = Path("/")) -> bool:
    """A discrete card. Integrated graphics run only when they are named."""
    return any(device >> 8 in _INTEL_DISCRETE for _, device in _gpus(root, _INTEL))


def _hidden_by(variable: str) -> bool:
    return os.environ.get(variable) in ("", "-1")


def _gpus(root: Path, vendor: int) -> Iterator[tuple[int, int]]:
    """The PCI class and device id of each of one vendor's GPUs."""
    for slot in root.glob("sys/bus/pci/devices/*"):
        try:
            maker, pci_class, device = (int((slot / name).read_text(), 16) for name in ("vendor", "class", "device"))
        except (OSError, ValueError):
            continue
        if maker == vendor and pci_class >> 8 in (_VGA, _3D, _OTHER_DISPLAY, _ACCELERATOR):
            yield pci_class >> 8, device
