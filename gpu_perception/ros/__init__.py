"""The ROS 2 nodes and what the launch files share. No other package imports ROS, apart from the demo."""

from ..core.limits import limit_libraries
from . import signals


def start(executable: str) -> None:
    """What the executables call. It catches signals before it imports anything slow."""
    signals.catch()
    limit_libraries()
    from . import container, player

    if executable == "player":
        player.main()
    elif executable == "container":
        container.main()
    else:
        container.run(executable, {executable: {}}, {})
