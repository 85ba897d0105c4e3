"""The name of an Intel GPU's chip, from what its OpenCL driver reports. The numbers are those of Intel's driver."""

import re

# By the architecture and the release in a hardware IP version. Steppings and dies of one design share a name.
# Older chips are left out: old drivers give them all one version, and a name must outlast a change of driver.
_BY_IP_VERSION = {
    **dict.fromkeys([(12, 55), (12, 56), (12, 57)], "dg2"),
    (12, 60): "pvc",
    (12, 61): "pvc_vg",  # which has no matrix engine
    **dict.fromkeys([(12, 70), (12, 71)], "mtl"),
    (12, 74): "arl_h",
    **dict.fromkeys([(20, 1), (20, 2)], "bmg"),
    (20, 4): "lnl",
    **dict.fromkeys([(30, 0), (30, 1)], "ptl"),
}
# Until 2023 the driver reported a kind of core instead, and that does not tell every two chips apart.
_BY_CORE = {(12, 7): "dg2", (12, 8): "pvc"}
_SHARING_A_CORE = {0x0BD4: "pvc_vg", **dict.fromkeys((0x7D40, 0x7D45, 0x7D55, 0x7D67, 0x7DD5), "mtl")}
_LEAST_IP_VERSION = 1 << 24


def chip_name(ip_version: int, pci_id: int, model: str) -> str:
    """Such as `pvc`. Any other chip goes by its PCI id, as `gpu_9a49`, or by its model if it reports none."""
    if ip_version >= _LEAST_IP_VERSION:
        known = _BY_IP_VERSION.get((ip_version >> 22, ip_version >> 14 & 0xFF))
    else:
        known = _SHARING_A_CORE.get(pci_id) or _BY_CORE.get((ip_version >> 16, ip_version >> 8 & 0xFF))
    return known or "_".join(["gpu", *([f"{pci_id:04x}"] if pci_id else re.findall("[a-z0-9]+", model.lower()))])
