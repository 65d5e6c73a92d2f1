"""Times the stages and the nodes beside their floors and peers, and scores them, on real data.

scripts/with-ros python benchmarks/run.py [PART...] [-o FILE.json]

Parts that are not run stay as they are in the file. report.py turns it into the manual's tables.
"""

import argparse
import datetime
import importlib.metadata
import json
import os
import platform
import re
from pathlib import Path

import accuracy
import camera
import chain
import lidar
import measure
import navigation
import odometry
import robot
import topics

from gpu_perception.gpu.device import choose_device

PARTS = {
    "chain": chain.in_one_call,
    "chain-topics": chain.on_topics,
    "chain-cpu": chain.without_a_gpu,
    "command": chain.as_a_command,
    "clustering": lidar.clustering,
    "odometry": odometry.speed,
    "ground": lidar.ground,
    "tracking": lidar.tracking,
    "naming": lidar.naming,
    "navigation": navigation.merge_and_map,
    "memory": navigation.remember,
    "network": lidar.network,
    "filters": camera.filters,
    "objects": camera.objects,
    "pose": camera.pose,
    "pcl": lidar.pcl,
    "cpu": lidar.on_two_cores,
    "cpu-odometry": odometry.on_two_cores,
    "nodes": topics.nodes,
    "jpeg": robot.jpeg_nodes,
    "cameras": robot.six_cameras,
    "robot": robot.whole_robot,
    "ground-accuracy": accuracy.ground,
    "drift": odometry.drift,
    "drives": accuracy.drives,
    "live": accuracy.live,
    "pedestrians": accuracy.pedestrians,
}
_WITHOUT_GPU = (
    "chain-cpu",
    "pcl",
    "cpu",
    "cpu-odometry",
    "drift",
    "ground-accuracy",
    "drives",
    "live",
    "pedestrians",
)
_PACKAGES = (
    r"numpy|scipy|cupy.*|tensorrt(.rtx)?(.cu\d+)?|torch|ultralytics|pypatchworkpp|kiss.icp"
    r"|nvidia.nvimgcodec.*"
)


def machine():
    processor = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    packages = {package.name: package.version for package in importlib.metadata.distributions()}
    return {
        "date": str(datetime.date.today()),
        "gpu": choose_device("auto").reason.removeprefix("found "),
        "cpu": f"{os.cpu_count()} × {processor[1] if processor else platform.machine()}",
        "versions": {"Python": platform.python_version(), "ROS 2": os.environ.get("ROS_DISTRO", "none")}
        | {name: version for name, version in sorted(packages.items()) if re.fullmatch(_PACKAGES, name)},
    }


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("parts", nargs="*", help=f"some of {', '.join(PARTS)}; default: all")
    parser.add_argument("--output", "-o", type=Path, default=Path("benchmark.json"))
    options = parser.parse_args()
    if unknown := set(options.parts) - set(PARTS):
        parser.error(f"there is no part {', '.join(unknown)}")
    if not measure.SCAN_FILES:
        parser.error(f"{measure.ASSETS} holds no models and data; see GPU_PERCEPTION_ASSETS")

    parts = json.loads(options.output.read_text()) if options.output.exists() else {}
    for part in options.parts or PARTS:
        results = measure.Results()
        if part in _WITHOUT_GPU or choose_device("auto").kind == "cuda":
            with results.unless_missing(part):
                PARTS[part](results)
        else:
            print(f"{part} needs a GPU")
            continue
        parts[part] = {"machine": machine(), "results": results}
        options.output.write_text(json.dumps(parts, indent=1) + "\n")


if __name__ == "__main__":
    main()
