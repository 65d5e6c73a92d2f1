"""The commands that install what the GPU needs, for a major version of CUDA."""

import importlib.metadata
from pathlib import Path

DRIVER = "sudo reboot  # usual after a driver update; else see nvidia-smi"


def numpy_version() -> str:
    """Without importing it, since it may be broken."""
    return next((found.version for found in importlib.metadata.distributions(name="numpy")), "none")


def keep_numpy() -> str:
    """What to add to a pip command: NumPy 2 would break whatever ROS built against NumPy 1."""
    return ' "numpy<2"' if numpy_version().startswith("1.") else ""


def cupy(cuda: int) -> str:
    wheel = f"cupy-cuda{min(cuda, 13)}x"
    if keep_numpy():
        return f'pip install "{wheel}<14"{keep_numpy()}'
    return f"pip install {wheel}" if _is_jetson() else f'pip install "{wheel}[ctk]"'


def toolkit(cuda: int, minor: int) -> str:
    """CuPy 13, the last for NumPy 1, cannot take CUDA's compiler and headers from pip."""
    return f"sudo apt install cuda-toolkit-{cuda}-{minor}" if keep_numpy() or _is_jetson() else cupy(cuda)


def tensorrt(cuda: int) -> str:
    return (
        "sudo apt install python3-libnvinfer" if _is_jetson() else f"pip install tensorrt-cu{min(cuda, 13)}"
    )


def nvimagecodec(cuda: int) -> str:
    """From JetPack 7, a Jetson takes the same wheels as any other Arm computer."""
    flavour = "tegra-cu12" if _is_jetson() and cuda < 13 else f"cu{min(cuda, 13)}[all]"
    return f'pip install "nvidia-nvimgcodec-{flavour}>=0.9"'


def _is_jetson() -> bool:
    return Path("/etc/nv_tegra_release").exists()
