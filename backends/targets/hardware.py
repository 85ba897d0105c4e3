"""Which compute GPUs the operating system can see, whether or not their drivers work.

`ci/env` loads this before anything is installed, so it uses the standard library alone.
"""

import os
from collections.abc import Iterator
from pathlib import Path

_NVIDIA, _AMD, _INTEL = 0x10DE, 0x1002, 0x8086
_VGA, _3D, _OTHER_DISPLAY, _ACCELERATOR = 0x0300, 0x0302, 0x0380, 0x1200

# Device ids are from Linux (amdgpu_drv.c, gma500/psb_drv.c, drm/intel/pciids.h), and include virtual functions.
_INSTINCT = {
    *(0x6860, 0x6864, 0x686C),  # MI25
    *(0x7388, 0x738C, 0x738E, 0x7390),  # MI100
    *(0x7408, 0x740C, 0x740F, 0x7410),  # MI200
}
_VEGA_20 = range(0x66A0, 0x66B0)  # MI50 and MI60, but also Radeons
_INTEL_DISCRETE = (0x0B, 0x56, 0xE2)  # the high byte of the id: PVC, DG2, Battlemage
_CEDAR_TRAIL = range(0x0BE0, 0x0BF0)  # an Atom's graphics, some of whose ids PVC has too


def nvidia_visible(root: Path = Path("/")) -> bool:
    """Any NVIDIA GPU. A container or WSL may show its driver's files, and no PCI device."""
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
    with_rocm = bool(os.environ.get("ROCM_PATH")) or (root / "opt/rocm").exists()
    return any(with_rocm or _is_instinct(*gpu) for gpu in _gpus(root, _AMD))


def intel_visible(root: Path = Path("/")) -> bool:
    """A discrete card. Integrated graphics run only when they are named."""
    return any(_is_discrete_intel(*gpu) for gpu in _gpus(root, _INTEL))


def _is_instinct(pci_class: int, device: int) -> bool:
    """From MI300 on they are accelerators. Older ones are display controllers, as the Radeons of many laptops are.

    AMD's NPUs and FPGAs are not mistaken for them, since those have other vendor ids (0x1022 and 0x10EE).
    """
    return pci_class == _ACCELERATOR or device in _INSTINCT or (device in _VEGA_20 and pci_class != _VGA)


def _is_discrete_intel(pci_class: int, device: int) -> bool:
    """Intel's accelerators are NPUs and FPGA cards, and the ids of the latter begin as PVC's do."""
    if pci_class == _ACCELERATOR or (pci_class == _VGA and device in _CEDAR_TRAIL):
        return False
    return device >> 8 in _INTEL_DISCRETE


def _hidden_by(variable: str) -> bool:
    return os.environ.get(variable) in ("", "-1")


def _gpus(root: Path, vendor: int) -> Iterator[tuple[int, int]]:
    """The PCI class and device id of each of one vendor's display controllers and accelerators."""
    for slot in root.glob("sys/bus/pci/devices/*"):
        try:
            maker, pci_class, device = (int((slot / name).read_text(), 16) for name in ("vendor", "class", "device"))
        except (OSError, ValueError):
            continue
        if maker == vendor and pci_class >> 8 in (_VGA, _3D, _OTHER_DISPLAY, _ACCELERATOR):
            yield pci_class >> 8, device
