import importlib
import logging
import os
import re
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise

import numpy as np
import pytest
from support import data, models
from support.references import assert_identical

from gpu_perception import (
    BrightnessFilter,
    EuclideanClusterer,
    FrameError,
    LidarSegmenter,
    PoseDetector,
    SobelFilter,
)
from gpu_perception.gpu import source

KERNEL_FILES = sorted(str(path.relative_to(source.PACKAGE)) for path in source.PACKAGE.rglob("*.cu"))


def defines_of(kernel_file):
    """The CONSTANTS of the modules in and below its folder, up to folders with kernels of their own."""
    defines = {"KNN": 7, "SEARCH": 7}  # these come from a model
    folder = (source.PACKAGE / kernel_file).parent
    for path in folder.rglob("*.py"):
        is_ours = path.parent == folder or not any(path.parent.glob("*.cu"))
        if is_ours and "\nCONSTANTS = " in path.read_text("utf-8"):
            module = ".".join(path.relative_to(source.PACKAGE.parent).with_suffix("").parts)
            defines |= importlib.import_module(module).CONSTANTS
    return defines


def python(code, **environment):
    done = subprocess.run(
        [sys.executable, "-c", code],
        capture_output=True,
        text=True,
        env=os.environ | environment,
        check=False,
    )
    return done.stdout + done.stderr


def compiled(text, architecture):
    """NVRTC's status and log."""
    nvrtc = pytest.importorskip("cuda.bindings.nvrtc")
    _, program = nvrtc.nvrtcCreateProgram(text.encode(), b"kernels.cu", 0, [], [])
    options = [option.encode() for option in (*source.OPTIONS, f"--gpu-architecture={architecture}")]
    (status,) = nvrtc.nvrtcCompileProgram(program, len(options), options)
    log = bytearray(nvrtc.nvrtcGetProgramLogSize(program)[1])
    nvrtc.nvrtcGetProgramLog(program, log)
    return int(status), log.decode().strip(" \0")


@pytest.mark.parametrize("architecture", ["sm_75", "sm_87"])  # the oldest that CUDA 13 knows, and Jetson Orin
@pytest.mark.parametrize("name", KERNEL_FILES)
def test_every_kernel_compiles(name, architecture):
    text = source.full_text(name, defines_of(name))
    assert compiled(text, architecture) == (0, "")


def test_each_kernel_says_what_it_does():
    for path in source.PACKAGE.rglob("*.cu*"):
        lines = path.read_text("utf-8").splitlines()
        assert [
            line for above, line in pairwise(lines) if line.startswith("KERNEL") and above[:2] != "//"
        ] == []


@pytest.mark.parametrize("member", ["bool p, q", "unsigned int p", "int p : 4", "float p[N]"])
def test_a_struct_member_that_python_would_misread_is_refused(tmp_path, member):
    (tmp_path / "job.cu").write_text(f"struct Job {{\n  {member};\n  int last;\n}};")
    with pytest.raises(SyntaxError, match="is not one plain member"):
        source.structs(str(tmp_path / "job.cu"))


def test_the_compiler_refuses_offsets_that_python_has_wrong(tmp_path):
    """ctypes aligns float4 to 4 bytes, and CUDA to 16."""
    members = "int first", "float4 shifted"
    (tmp_path / "job.cu").write_text("struct Job {\n" + "".join(f"  {one};\n" for one in members) + "};")
    status, log = compiled(source.full_text(str(tmp_path / "job.cu")), "sm_75")
    assert (status != 0, "ctypes disagrees on Job::shifted" in log) == (True, True)


def test_the_stages_import_neither_cuda_nor_ros():
    code = "import sys; from gpu_perception import *\n"
    code += "print({'cupy', 'tensorrt', 'tensorrt_rtx', 'rclpy'} & set(sys.modules))"
    assert python(code) == "set()\n"


def test_auto_says_once_what_it_chose_and_cuda_never_falls_back():
    output = python(
        f"import logging; logging.basicConfig(level={logging.INFO}); from gpu_perception import *\n"
        "print(SobelFilter().device, LidarSegmenter().device); SobelFilter(device='cuda')",
        CUDA_VISIBLE_DEVICES="",
    )
    assert output.startswith("cpu cpu")
    assert output.count("running on cpu: no NVIDIA") == 1
    assert "DeviceError: device is cuda, but no NVIDIA" in output


def test_threads_may_share_a_stage(device):
    clusterer = EuclideanClusterer(device=device)
    clouds = [data.small_street()[: 500 * i] for i in range(1, 13)]
    with ThreadPoolExecutor(4) as pool:
        for points, clusters in zip(clouds, pool.map(clusterer, clouds), strict=True):
            np.testing.assert_array_equal(clusters.labels, clusterer(points).labels)


@pytest.mark.cuda
def test_a_gpu_without_cupy_keeps_a_warning_that_says_what_to_install():
    code = "import sys; sys.modules['cupy'] = None; import gpu_perception as g\n"
    code += "s = g.SobelFilter(); print(s.device, s.warnings)"
    assert re.search('cpu {.*: CuPy is not installed; pip install "?cupy-cuda1', python(code))


class Foreign:
    """Another library's array, known only through DLPack."""

    def __init__(self, array):
        self.array, self.__dlpack_device__ = array, array.__dlpack_device__

    def __dlpack__(self, **options):
        return self.array.__dlpack__(**options)


@pytest.mark.cuda
@pytest.mark.parametrize("wrap", [lambda array: array, Foreign])
def test_device_arrays_in_give_lasting_cupy_arrays_out(tmp_path, wrap):
    import cupy

    points, picture = data.small_street(), data.noise(50, 70, 3)
    mirror = models.mirror_model(tmp_path / "pose.onnx", 8, 8)
    for stage, frame in [
        (EuclideanClusterer(device="cuda"), points),
        (LidarSegmenter(device="cuda"), points),
        (LidarSegmenter(models.lidar_folder(tmp_path), device="cuda"), points),
        (PoseDetector(**mirror, device="cuda"), picture),
        (SobelFilter(device="cuda"), picture),
        (BrightnessFilter(device="cuda"), picture),
    ]:
        with cupy.cuda.Stream():
            result = stage(wrap(cupy.asarray(frame)[::2, :3]))
            stage(wrap(cupy.asarray(frame)[1::2]))
        expected = stage(frame[::2, :3])
        pairs = (
            [(result, expected)]
            if isinstance(expected, np.ndarray)
            else zip(vars(result).values(), vars(expected).values(), strict=True)
        )
        for on_gpu, on_host in pairs:
            if isinstance(on_host, np.ndarray):
                assert isinstance(on_gpu, cupy.ndarray)
                assert_identical(on_gpu.get(), on_host)


@pytest.mark.cuda
def test_a_cpu_stage_refuses_a_device_array():
    import cupy

    with pytest.raises(FrameError, match="runs on the CPU"):
        EuclideanClusterer(device="cpu")(cupy.zeros((3, 3)))
