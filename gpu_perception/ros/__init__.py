"""The ROS 2 nodes and what the launch files share. No other package imports ROS, apart from the demo."""

import os

from ..core.limits import PICTURE_LIMIT
from . import signals


def start(executable: str) -> None:
    """What the executables call. It catches signals before it imports anything slow."""
    signals.catch()
    os.environ.setdefault(*PICTURE_LIMIT)
    from . import container, player

    if executable == "player":
        player.main()
    elif executable == "container":
        container.main()
    else:
        container.run(executable, {executable: {}}, {})
