"""What happens when the middleware is another, or CUDA fails under a node."""

import os
import re
import signal
import string
from pathlib import Path

import numpy as np
import pytest
from sensor_msgs.msg import Image
from support import data, references
from support.ros import image_message, pixels

from gpu_perception.ros.health import Health
from gpu_perception.ros.launching.transport import transport_environment
from gpu_perception.ros.process import EXIT_CUDA_LOST

GREY = data.noise(8, 8)

# Loaded by every Python of the launch. In the node, SIGUSR1 provokes a real illegal address.
_SABOTAGE = """
import signal, sys

def write_out_of_bounds(*_):
    import cupy
    kernel = cupy.RawKernel('extern "C" __global__ void bad(int* at) { *at = 1; }', "bad")
    kernel((1,), (1,), (cupy.uint64(8),))

if "lib/gpu_perception" in sys.orig_argv[1]:
    signal.signal(signal.SIGUSR1, write_out_of_bounds)
"""
# In the node, SIGUSR1 is an exit with the code in EXIT_WITH.
_EXIT = """
import os, signal
signal.signal(signal.SIGUSR1, lambda *_: os._exit(int(os.environ["EXIT_WITH"])))
"""


def launch_with(robot, folder, start_up_code, environment, name, **arguments):
    (folder / "sitecustomize.py").write_text(start_up_code)
    path = f"{folder}:{os.environ.get('PYTHONPATH', '')}"
    small_segments = {"FASTDDS_BUILTIN_TRANSPORTS": "DEFAULT"}  # since a sudden exit leaves them behind
    return robot.launch(name, environment=environment | small_segments | {"PYTHONPATH": path}, **arguments)


def signal_the_node(robot, launch, count):
    """Send SIGUSR1 to the launch's own child, once nodes have been ready so many times."""
    robot.until(lambda: launch.output.count("ready on") == count)
    os.kill(int(launch.output.split("process started with pid [")[-1].split("]")[0]), signal.SIGUSR1)


@pytest.mark.parametrize(("code", "starts"), [(EXIT_CUDA_LOST, 4), (1, 1)])
@pytest.mark.parametrize(("name", "nodes"), [("camera", 1), ("lidar", 2)])
@pytest.mark.distro
def test_the_launch_restarts_on_one_exit_code_and_three_times_at_most(
    robot, tmp_path, name, nodes, code, starts
):
    launch = launch_with(robot, tmp_path, _EXIT, {"EXIT_WITH": str(code)}, name, device="cpu")
    for start in range(1, starts + 1):
        signal_the_node(robot, launch, start * nodes)
    launch.wait()
    assert launch.output.count("process started") == starts


@pytest.mark.cuda
@pytest.mark.parametrize(("name", "nodes"), [("camera", 1), ("perception", 3)])
def test_a_poisoned_context_ends_the_process_and_the_next_one_works(robot, tmp_path, name, nodes):
    launch = launch_with(robot, tmp_path, _SABOTAGE, {}, name, device="cuda")
    inbox, publisher = robot.listen("sobel_filter/image", Image), robot.publisher("image", Image)
    robot.exchange(publisher, image_message(GREY), inbox)
    signal_the_node(robot, launch, nodes)
    robot.spin(2)
    edges = robot.exchange(publisher, image_message(GREY), inbox)
    np.testing.assert_array_equal(pixels(edges), references.sobel(GREY))
    assert f"exit code {EXIT_CUDA_LOST}" in launch.output
    assert "CUDA cannot go on" in launch.output
    robot.until(lambda: launch.output.count("ready on cuda") == 2 * nodes)


@pytest.mark.cuda
@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGTERM], ids=lambda how: how.name)
def test_a_signal_during_an_engine_build_exits_0_and_leaves_no_cache(robot, assets, tmp_path, how):
    node = robot.run(
        "pose_detector", model=assets / "models/yolo11n-pose.onnx", device="cuda", cache_dir=tmp_path
    )
    robot.until(lambda: "building an fp16 engine" in node.output)
    robot.spin(0.5)
    assert node.stop(how) == 0
    assert (list(tmp_path.iterdir()), "ready on" in node.output, "Traceback" in node.output) == (
        [],
        False,
        False,
    )


@pytest.mark.skipif("cyclone" in os.environ.get("RMW_IMPLEMENTATION", ""), reason="is about Fast DDS")
@pytest.mark.parametrize("name", ["sobel_filter", "lidar_pipeline", "container"])
@pytest.mark.distro
def test_a_node_that_ends_gives_its_shared_memory_back(robot, name):
    nodes = ["lidar_segmenter", "sobel_filter"] * (name == "container")
    node = robot.run(
        name, nodes=nodes, target_frame="base", environment=transport_environment(), device="cpu"
    )
    robot.until(lambda: "ready on" in node.output)
    mapped = map(Path, re.findall(r"(?m)/dev/shm/\S+$", Path(f"/proc/{node.popen.pid}/maps").read_text()))
    (segment,) = {file for file in mapped if file.exists() and file.stat().st_size >= 2**26}
    assert node.stop() == 0
    assert not segment.exists()


def test_the_whole_demo_runs_on_cyclone_dds(robot, tmp_path):
    loopback = """<General><Interfaces><NetworkInterface address="127.0.0.1"/></Interfaces></General>"""
    environment = {"RMW_IMPLEMENTATION": "rmw_cyclonedds_cpp"}
    if os.environ.get("ROS_LOCALHOST_ONLY") != "1":  # with which ROS names the interface itself
        environment["CYCLONEDDS_URI"] = loopback
    if robot.start(["python3", "-c", "import rclpy"], environment).wait():
        pytest.skip("needs Cyclone DDS")
    demo = robot.start(
        ["python3", "-m", "gpu_perception.demo", "--pose-model", "", "--rate", 0.5, "-o", tmp_path],
        environment,
    )
    assert demo.wait() == 0
    assert "× object" in demo.output
    assert "pixels are edges" in demo.output


def test_ever_new_causes_of_refusal_do_not_flood_the_log(caplog):
    health = Health()
    for letter in string.ascii_letters:
        health.refused(f"the encoding {letter!r} is not supported")
    assert len(caplog.records) == 8
