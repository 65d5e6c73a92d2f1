"""Times the stages and the nodes beside their floors and peers, on real data.

scripts/with-ros python benchmarks/run.py [PART...] [-o FILE.json]

benchmarks/report.py turns the file into the tables and the chart of docs/performance.md.
"""

import argparse
import datetime
import importlib.metadata
import json
import os
import platform
import re
from pathlib import Path

import camera
import lidar
import measure
import navigation
import topics

from gpu_perception.gpu.device import choose_device

PARTS = {
    "clustering": lidar.clustering,
    "ground": lidar.ground,
    "tracking": lidar.tracking,
    "navigation": navigation.merge_and_map,
    "network": lidar.network,
    "filters": camera.filters,
    "objects": camera.objects,
    "pose": camera.pose,
    "pcl": lidar.pcl,
    "cpu": lidar.on_two_cores,
    "nodes": topics.nodes,
    "launches": topics.launches,
    "all-at-once": topics.all_at_once,
}
_WITHOUT_GPU = ("pcl", "cpu")
_PACKAGES = r"numpy|scipy|cupy.*|tensorrt(.rtx)?(.cu\d+)?|torch|ultralytics|pypatchworkpp"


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

    results, described = measure.Results(), machine()
    for part in options.parts or PARTS:
        if part in _WITHOUT_GPU or choose_device("auto").kind == "cuda":
            with results.unless_missing(part):
                PARTS[part](results)
        else:
            results[part] = {"missing": described["gpu"]}
        options.output.write_text(json.dumps({"machine": described, "results": results}, indent=1) + "\n")


if __name__ == "__main__":
    main()
