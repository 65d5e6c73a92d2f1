"""The Fast DDS profile for large messages."""

import os
from pathlib import Path

from ament_index_python.packages import get_package_share_directory

_PROFILE_VARIABLES = ("FASTRTPS_DEFAULT_PROFILES_FILE", "FASTDDS_DEFAULT_PROFILES_FILE")
# Kilted ignores ROS_LOCALHOST_ONLY, and warns of the first variable above.
_BEFORE_KILTED = "humble", "iron", "jazzy"
_FILES_IN_WORKING_FOLDER = ("DEFAULT_FASTRTPS_PROFILES.xml", "DEFAULT_FASTDDS_PROFILES.xml")


def config_file(name: str) -> Path:
    return Path(get_package_share_directory("gpu_perception")) / "config" / name


def transport_environment() -> dict[str, str]:
    """The variables that name our profile; none if the user has set the transport up."""
    variables = (*_PROFILE_VARIABLES, "FASTDDS_BUILTIN_TRANSPORTS")
    if any(map(os.environ.get, variables)) or any(Path(name).exists() for name in _FILES_IN_WORKING_FOLDER):
        return {}
    # Confined to this host, ROS adds a UDP transport of its own, which one of ours would undo.
    distro = os.environ.get("ROS_DISTRO")
    confined = distro in _BEFORE_KILTED and os.environ.get("ROS_LOCALHOST_ONLY") == "1"
    confined |= distro != "humble" and os.environ.get("ROS_AUTOMATIC_DISCOVERY_RANGE") == "LOCALHOST"
    names = _PROFILE_VARIABLES if distro in _BEFORE_KILTED else _PROFILE_VARIABLES[1:]
    return dict.fromkeys(names, str(config_file("fastdds_localhost.xml" if confined else "fastdds.xml")))
