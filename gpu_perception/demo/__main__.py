"""Runs the nodes on a recording through perception.launch.py, and saves a video of what they found."""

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
from ..ros.launching.transport import transport_environment
from .models import find_default
from .observer import Observer
from .options import DEFAULTS, RATE_ON_CPU, parse_options
from .report import report
from .video import DemoVideo

_DRAIN = 3.0  # seconds for the last frame, and the diagnostics that count it


def main() -> int:
    options = parse_options()
    # The demo keeps to this machine, and out of the way of a robot that may be running on it.
    os.environ["ROS_DOMAIN_ID"] = str(70 + os.getpid() % 30)
    if os.environ.get("ROS_DISTRO") == "humble":
        os.environ["ROS_LOCALHOST_ONLY"] = "1"
    os.environ["ROS_AUTOMATIC_DISCOVERY_RANGE"] = "LOCALHOST"
    os.environ.update(transport_environment())

    arguments = {name: value for name, value in vars(options).items() if isinstance(value, str)}
    arguments |= {name: find_default(name) for name in DEFAULTS if name not in arguments}
    rate = options.rate or (
        1.0 if options.device != "cpu" and choose_device("auto").kind == "cuda" else RATE_ON_CPU
    )
    options.output.mkdir(parents=True, exist_ok=True)
    video = DemoVideo(options.output / "demo.mp4", cameras=sum(bool(arguments[name]) for name in DEFAULTS))
    with Observer(video) as observer, tempfile.TemporaryDirectory() as scratch:
        parameters = Path(scratch) / "parameters.yaml"
        parameters.write_text(f"player: {{ros__parameters: {{rate: {rate}}}}}")
        succeeded = _launch(arguments | {"params_file": str(parameters), "track": "true", "map": "true"})
    if not succeeded:
        print("The demo stopped early; the lines above say why.", file=sys.stderr)
        return 1
    return 0 if report(observer, options.output) else 1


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
