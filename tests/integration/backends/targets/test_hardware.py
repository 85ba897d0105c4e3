"""Which PCI devices a run with no --device takes for GPUs that it must test."""

import pytest

from lanewise.backends.targets import hardware

AMD, INTEL, NVIDIA = 0x1002, 0x8086, 0x10DE
VGA, DISPLAY, ACCELERATOR = 0x030000, 0x038000, 0x120000
LAPTOP_RADEON = (AMD, DISPLAY, 0x150E)


@pytest.fixture
def seen(project, monkeypatch):
    """The vendors whose GPUs are visible on a machine with these devices, and no driver."""
    for variable in ("CUDA_VISIBLE_DEVICES", "HIP_VISIBLE_DEVICES", "ROCR_VISIBLE_DEVICES", "ROCM_PATH"):
        monkeypatch.delenv(variable, raising=False)

    def vendors(*devices):
        for bus, device in enumerate(devices):
            for name, value in zip(("vendor", "class", "device"), device, strict=True):
                project.write(f"sys/bus/pci/devices/0000:{bus:02x}:00.0/{name}", f"{value:#06x}\n")
        return [name for name in ("nvidia", "amd", "intel") if getattr(hardware, f"{name}_visible")(project.folder)]

    return vendors


def named(devices):
    return pytest.mark.parametrize("device", devices.values(), ids=devices)


@named(
    {
        "Radeon 890M": LAPTOP_RADEON,
        "Radeon RX 6600M": (AMD, DISPLAY, 0x73FF),
        "Radeon 540": (AMD, DISPLAY, 0x699F),
        "Radeon Pro VII, with the id of an MI50": (AMD, VGA, 0x66A1),
        "Ryzen NPU": (0x1022, ACCELERATOR, 0x17F0),
        "Alveo FPGA": (0x10EE, ACCELERATOR, 0x5000),
        "Intel NPU": (INTEL, ACCELERATOR, 0x7D1D),
        "Intel FPGA D5005": (INTEL, ACCELERATOR, 0x0B2B),
        "Atom graphics, with an id of PVC": (INTEL, VGA, 0x0BE1),
    }
)
def test_what_is_no_compute_gpu_is_left_alone(seen, device):
    assert seen(device) == []


@named(
    {
        "MI25": (AMD, VGA, 0x6860),
        "MI25 virtual function": (AMD, VGA, 0x686C),
        "MI50": (AMD, DISPLAY, 0x66A1),
        "MI100": (AMD, DISPLAY, 0x738C),
        "MI210": (AMD, DISPLAY, 0x740F),
        "MI250X": (AMD, DISPLAY, 0x7408),
        "MI200 virtual function": (AMD, DISPLAY, 0x7410),
        "MI300X": (AMD, ACCELERATOR, 0x74A1),
        "MI300X virtual function": (AMD, ACCELERATOR, 0x74B5),
        "an accelerator yet to come": (AMD, ACCELERATOR, 0x7FFF),
    }
)
def test_an_instinct_card_counts_with_no_driver_and_no_rocm(seen, device):
    assert seen(LAPTOP_RADEON, device) == ["amd"]


@named({"Max 1550": (INTEL, DISPLAY, 0x0BD5), "PVC": (INTEL, DISPLAY, 0x0BE1), "Arc A770": (INTEL, VGA, 0x56A0)})
def test_a_discrete_intel_card_counts(seen, device):
    assert seen(device) == ["intel"]


def test_a_laptop_s_radeon_does_not_stand_in_the_way_of_its_geforce(seen):
    assert seen(LAPTOP_RADEON, (NVIDIA, VGA, 0x28E0)) == ["nvidia"]


@pytest.mark.parametrize(("rocm_path", "vendors"), [("/srv/rocm", ["amd"]), ("", [])])
def test_a_radeon_counts_where_rocm_path_names_a_folder(seen, monkeypatch, rocm_path, vendors):
    monkeypatch.setenv("ROCM_PATH", rocm_path)
    assert seen((AMD, VGA, 0x744C)) == vendors


def test_a_radeon_counts_where_rocm_is_in_its_usual_place(seen, project):
    project.write("opt/rocm/.info/version", "7.0.0")
    assert seen(LAPTOP_RADEON) == ["amd"]
