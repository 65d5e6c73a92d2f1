"""Takes messages as rclpy does, where the middleware withholds some from a serialised take.

From 9.4.7, rmw_fastrtps sends a live driver's large arrays on a side channel. Only 9.5 reads that for us too.
"""

import functools
import os
import re
from pathlib import Path
from typing import Any

from ament_index_python.packages import get_package_share_directory
from rclpy.serialization import serialize_message
from rclpy.utilities import get_rmw_implementation_identifier

from ..wire import Bytes

_FIRST_DEAF, _FIRST_MENDED = (9, 4, 7), (9, 5, 0)


@functools.cache
def is_needed() -> bool:
    if os.environ.get("GPU_PERCEPTION_TYPED_TAKE") == "1":
        return True
    middleware = get_rmw_implementation_identifier()
    if "fastrtps" not in middleware:
        return False
    try:
        manifest = Path(get_package_share_directory(middleware), "package.xml").read_text("utf-8")
    except (LookupError, OSError):
        return os.environ.get("ROS_DISTRO") == "lyrical"
    return withholds(manifest)


def withholds(manifest: str) -> bool:
    version = re.search(r"<version>\s*(\d+)\.(\d+)\.(\d+)", manifest)
    return bool(version and _FIRST_DEAF <= tuple(map(int, version.groups())) < _FIRST_MENDED)


def take(subscription: Any) -> Bytes | None:
    """The oldest message that waits, if any. It costs two more copies."""
    with subscription.handle:
        taken = subscription.handle.take_message(subscription.msg_type, False)
    return serialize_message(taken[0]) if taken else None
