"""The wheels that make up each compiler release that `--toolchain NAME==VERSION` can install."""


def nvrtc(version: str) -> list[str]:
    """The runtime's wheel has the headers. Its builds are numbered apart from NVRTC's."""
    major, minor, *_ = version.split(".")
    suffix = f"-cu{major}" if int(major) < 13 else ""
    return [f"nvidia-cuda-nvrtc{suffix}=={version}", f"nvidia-cuda-runtime{suffix}=={major}.{minor}.*"]


def nvcc(version: str) -> list[str]:
    return [f"nvidia-cuda-nvcc=={version}"]


def ptxas(version: str) -> list[str]:
    return [f"nvidia-cuda-nvcc=={version}"]


def intel_opencl_rt(version: str) -> list[str]:
    return [f"intel-opencl-rt=={version}", f"intel-cmplr-lib-rt=={version}"]
