"""The checks. Modules are tried in a process of their own, since a broken one can crash Python."""

import importlib.metadata
import os
import platform
import re
import shutil
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from ...gpu import device, remedies

OK, NOTE, PROBLEM = "ok", "note", "problem"

_LIBRARIES = {  # by module
    "numpy": "numpy",
    "scipy.sparse.csgraph": "scipy",
    "cv2": "opencv-python-headless",
    "ruamel.yaml": "ruamel.yaml",
    "onnx": "onnx",
    "onnxruntime": "onnxruntime",
    "rosbags.rosbag2": "rosbags",
    "zstandard": "zstandard",
    "lz4.frame": "lz4",
    "lzf": "python-neo-lzf",
    "laspy": "laspy",
    "trimesh": "trimesh",
    "huggingface_hub": "huggingface_hub",
}
_RIVALS = (r"cupy(-cuda\d+x)?", r"onnxruntime(-gpu)?", r"opencv(-contrib)?-python(-headless)?")
_ROS_PACKAGES = ("vision_msgs", "visualization_msgs", "diagnostic_msgs", "tf2_msgs", "launch_ros")
_BRIDGE_TRIAL = """import cv_bridge, numpy
bridge = cv_bridge.CvBridge()
bridge.imgmsg_to_cv2(bridge.cv2_to_imgmsg(numpy.zeros((2, 2, 3), "u1"), "rgb8"), "bgr8")"""
_SHARED_MEGABYTES = 6 * 64  # config/fastdds.xml's segment for four nodes and two drivers


class Finding(NamedTuple):
    level: str
    subject: str
    text: str
    remedy: str = ""


def all_findings() -> Iterator[Finding]:
    yield Finding(OK, "Python", f"{platform.python_version()} on {platform.machine()}, {sys.executable}")
    libraries = list(_libraries())
    yield from libraries
    yield from _rivals()
    yield from _gpu()
    yield from _ros()
    yield shared_memory(shutil.disk_usage("/dev/shm").free, in_use=_ros_distribution() is not None)
    if device.probe().kind == "cuda" and all(finding.level == OK for finding in libraries):
        yield from _kernels()
    else:
        yield Finding(NOTE, "kernels", "not tested, since that needs a working GPU and all the libraries")


def _failure(code: str) -> str | None:
    """Why the code fails, or None."""
    done = subprocess.run(
        [sys.executable, "-c", code], capture_output=True, text=True, errors="replace", check=False
    )
    return (done.stderr.strip().splitlines() or ["it crashes Python"])[-1] if done.returncode else None


def _libraries() -> Iterator[Finding]:
    if not _failure(f"import {', '.join(_LIBRARIES)}"):
        versions = (
            f"{name} {importlib.import_module(name).__version__}"
            for name in ("numpy", "scipy", "cv2", "onnxruntime")
        )
        yield Finding(OK, "libraries", ", ".join(versions))
        return
    for module, package in _LIBRARIES.items():
        if why := _failure(f"import {module}"):
            again = "" if "No module named" in why else " --force-reinstall"
            yield Finding(
                PROBLEM,
                "libraries",
                f"{package}: {why}",
                f"pip install{again} {package}{remedies.keep_numpy()}",
            )


def _installed(pattern: str) -> list[str]:
    names = {
        (package.metadata["Name"] or "").lower().replace("_", "-")
        for package in importlib.metadata.distributions()
    }
    return sorted(name for name in names if re.fullmatch(pattern, name))


def _rivals() -> Iterator[Finding]:
    for pattern in _RIVALS:
        if len(names := _installed(pattern)) > 1:
            remedy = f"pip uninstall -y {' '.join(names)} && pip install {names[-1]}{remedies.keep_numpy()}"
            yield Finding(NOTE, "libraries", f"{' and '.join(names)} overwrite each other's files", remedy)


def _gpu() -> Iterator[Finding]:
    found = device.probe()
    if found.kind == "cpu" and not found.degraded:
        yield _without_gpu(found.finding)
        return
    yield Finding(OK, "driver", "supports CUDA {}.{}".format(*device.cuda_version()))
    if found.degraded:
        yield Finding(PROBLEM, "GPU", found.finding, found.remedy)
    else:
        yield Finding(OK, "GPU", device.gpu_name())
        yield Finding(OK, "CuPy", importlib.import_module("cupy").__version__)
        yield _tensorrt()
        yield _nvimagecodec()


def _without_gpu(reason: str) -> Finding:
    if "CUDA_VISIBLE_DEVICES" in os.environ:
        return Finding(
            NOTE, "GPU", f"{reason}; CUDA_VISIBLE_DEVICES may hide it", "unset CUDA_VISIBLE_DEVICES"
        )
    vendors = Path("/sys/bus/pci/devices").glob("*/vendor")
    if not any(vendor.read_text().strip() == "0x10de" for vendor in vendors):
        return Finding(NOTE, "GPU", f"{reason}, so everything runs on the CPU")
    remedy = (
        "docker run --gpus all ..."
        if Path("/.dockerenv").exists()
        else "sudo ubuntu-drivers install && reboot"
    )
    return Finding(PROBLEM, "GPU", f"there is an NVIDIA card, but {reason}", remedy)


def _tensorrt() -> Finding:
    from ...inference import missing_cuda_runtime, tensorrt_build

    if tensorrt_build.library():
        return Finding(OK, "TensorRT", tensorrt_build.version())
    remedy = remedies.tensorrt(device.cuda_version()[0])
    if missing_cuda_runtime():
        return Finding(PROBLEM, "TensorRT", "none is usable, so networks run on the CPU", remedy)
    return Finding(NOTE, "TensorRT", "none is usable; networks run on ONNX Runtime, slower", remedy)


def _nvimagecodec() -> Finding:
    from ...frames import jpeg

    if codec := jpeg.library():
        return Finding(OK, "nvImageCodec", codec.__version__)
    remedy = remedies.nvimagecodec(device.cuda_version()[0])
    return Finding(NOTE, "nvImageCodec", "none is usable; JPEG is decoded on the CPU, slower", remedy)


def _ros_distribution() -> str | None:
    return os.environ.get("ROS_DISTRO") if os.environ.get("AMENT_PREFIX_PATH") else None


def _ros() -> Iterator[Finding]:
    if not (distribution := _ros_distribution()):
        remedy = "".join(f"source {path}" for path in sorted(Path("/opt/ros").glob("*/setup.bash"))[-1:])
        yield Finding(NOTE, "ROS 2", "none is sourced; the nodes need one, this command does not", remedy)
        return
    if why := _failure("import rclpy; from rclpy.node import Node"):
        remedy = "/usr/bin/python3 -m venv --system-site-packages ~/ros2_venv  # and install into that"
        yield Finding(PROBLEM, "ROS 2", f"this Python cannot use {distribution}'s rclpy: {why}", remedy)
        return
    yield Finding(
        OK, "ROS 2", f"{distribution}, {os.environ.get('RMW_IMPLEMENTATION', 'with its default middleware')}"
    )
    for package in _ROS_PACKAGES:
        if why := _failure(f"import {package}"):
            yield Finding(PROBLEM, "ROS 2", why, _apt(distribution, package))
    if _failure("import ament_index_python as index; index.get_package_prefix('gpu_perception')"):
        from_pip = (Path(sys.prefix) / "share/gpu_perception").exists()
        remedy = (
            f"export AMENT_PREFIX_PATH={sys.prefix}:$AMENT_PREFIX_PATH"
            if from_pip
            else "source install/setup.bash"
        )
        yield Finding(PROBLEM, "ROS 2", "ros2 launch will not find gpu_perception", remedy)
    yield _cv_bridge(distribution)


def _cv_bridge(distribution: str) -> Finding:
    why, numpy = _failure(_BRIDGE_TRIAL), remedies.numpy_version()
    if not why:
        return Finding(OK, "cv_bridge", f"works with NumPy {numpy}")
    if "No module named" in why:
        return Finding(
            NOTE,
            "cv_bridge",
            "not installed; only your own nodes may need it",
            _apt(distribution, "cv_bridge"),
        )
    if distribution < "l" and not numpy.startswith("1."):  # up to Kilted, ROS is built against NumPy 1
        cupy = "".join(f' "{name}<14"' for name in _installed(_RIVALS[0]))
        return Finding(
            PROBLEM, "cv_bridge", f"needs NumPy 1, not {numpy}: {why}", f'pip install "numpy<2"{cupy}'
        )
    return Finding(
        PROBLEM, "cv_bridge", f"fails with NumPy {numpy}: {why}", _apt(distribution, "cv_bridge", again=True)
    )


def _apt(distribution: str, package: str, again: bool = False) -> str:
    verb = "install --reinstall" if again else "install"
    return f"sudo apt {verb} ros-{distribution}-{package.replace('_', '-')}"


def shared_memory(free_bytes: int, in_use: bool) -> Finding:
    text = f"{free_bytes >> 20:,} MB free in /dev/shm"
    if free_bytes >> 20 >= _SHARED_MEGABYTES:
        return Finding(OK, "shared memory", text)
    remedy = "fastdds shm clean  # frees what killed nodes left; give Docker --shm-size=1g"
    return Finding(PROBLEM if in_use else NOTE, "shared memory", f"{text}; each node takes 64 MB", remedy)


def _kernels() -> Iterator[Finding]:
    from .self_test import failures

    for name, why in failures("cuda"):
        if why:
            yield Finding(
                PROBLEM,
                "kernels",
                f"{name}: {why}",
                "rm -rf ~/.cupy/kernel_cache  # if it stays, please report it",
            )
        else:
            yield Finding(OK, "kernels", f"{name}: as on the CPU")
