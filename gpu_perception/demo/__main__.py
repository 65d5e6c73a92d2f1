"""Runs the nodes on a recording through perception.launch.py, and saves pictures of what they found."""

import argparse
import os
import sys
import tempfile
from pathlib import Path
from typing import Any

from ament_index_python.packages import get_package_share_directory
from launch.actions import IncludeLaunchDescription, RegisterEventHandler, Shutdown, TimerAction
from launch.event_handlers import OnProcessExit
from launch.launch_description_sources import PythonLaunchDescriptionSource

from launch import LaunchDescription, LaunchService

from ..gpu.device import choose_device
from ..pipelines.parameters import PRESETS
from ..ros.launching.transport import transport_environment
from .models import DEFAULTS, find_default
from .observer import Observer
from .report import report

_RATE_ON_CPU = 0.25
_DRAIN = 3.0  # seconds for the last frame, and the diagnostics that count it


def main() -> int:
    options = _parse_options()
    # The demo keeps to this machine, and out of the way of a robot that may be running on it.
    os.environ["ROS_DOMAIN_ID"] = str(70 + os.getpid() % 30)
    if os.environ.get("ROS_DISTRO") == "humble":
        os.environ["ROS_LOCALHOST_ONLY"] = "1"
    os.environ["ROS_AUTOMATIC_DISCOVERY_RANGE"] = "LOCALHOST"
    os.environ.update(transport_environment())

    arguments = {name: value for name, value in vars(options).items() if isinstance(value, str)}
    arguments |= {name: find_default(name) for name in DEFAULTS if name not in arguments}
    if options.bag == "scene":
        arguments.setdefault("preset", "road")
    rate = options.rate or (
        1.0 if options.device != "cpu" and choose_device("auto").kind == "cuda" else _RATE_ON_CPU
    )
    arguments["map"] = str(not options.fused)
    with Observer() as observer, tempfile.TemporaryDirectory() as scratch:
        parameters = Path(scratch) / "parameters.yaml"
        parameters.write_text(f"player: {{ros__parameters: {{rate: {rate}}}}}")
        succeeded = _launch(arguments | {"params_file": str(parameters), "track": "true"})
    if not succeeded:
        print("The demo stopped early; the lines above say why.", file=sys.stderr)
        return 1
    return 0 if report(observer, options.output) else 1


def _parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="scripts/demo", description=__doc__)
    parser.add_argument(
        "--bag", "--folder", default="scene", help="a bag, a KITTI folder or a folder of pictures"
    )
    parser.add_argument("--points", help="the bag's range sensor topics, with commas, if it has several")
    parser.add_argument("--image", help="the bag's image topic, if it has several")
    for name, default in DEFAULTS.items():
        text = f"an ONNX file; default: {default.address} (Apache-2.0); '': none"
        parser.add_argument(f"--{name.replace('_', '-')}", help=text)
    parser.add_argument("--preset", choices=PRESETS.choices, help="default: road for the built-in scene")
    parser.add_argument(
        "--lidar-model", help="a RangeNet++ model folder; default: find the ground by geometry"
    )
    parser.add_argument("--depth", help="the bag's topic of registered depth images")
    parser.add_argument("--camera-info", help="the bag's CameraInfo topic")
    parser.add_argument("--target-frame", help="a frame of the bag with z up, if the lidar is tilted")
    parser.add_argument("--tracking-frame", help="a fixed frame of the bag, for velocities over ground")
    parser.add_argument("--device", choices=("auto", "cuda", "cpu"))
    parser.add_argument("--precision", choices=("fp16", "fp32"))
    parser.add_argument(
        "--fused", action="store_const", const="true", help="run the two lidar nodes as one, without the map"
    )
    parser.add_argument(
        "--rate", type=float, help=f"the speed of the replay; default: 1, or {_RATE_ON_CPU} on the CPU"
    )
    parser.add_argument(
        "--output", "-o", type=Path, default=Path("demo-output"), help="the folder for the pictures"
    )
    return parser.parse_args()


def _launch(arguments: dict[str, str]) -> bool:
    """Returns whether the recording played to its end with every process well."""
    codes = []

    def on_exit(event: Any, context: Any) -> list[Any]:
        codes.append(event.returncode)
        if context.is_shutdown:
            return []
        return [Shutdown()] if event.returncode else [TimerAction(period=_DRAIN, actions=[Shutdown()])]

    file = Path(get_package_share_directory("gpu_perception")) / "launch" / "perception.launch.py"
    service = LaunchService()
    include = IncludeLaunchDescription(
        PythonLaunchDescriptionSource(str(file)), launch_arguments=arguments.items()
    )
    service.include_launch_description(
        LaunchDescription([RegisterEventHandler(OnProcessExit(on_exit=on_exit)), include])
    )
    return service.run() == 0 and not any(codes)


if __name__ == "__main__":
    sys.exit(main())
