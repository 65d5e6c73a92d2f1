import importlib.util

import pytest

collect_ignore_glob = [] if importlib.util.find_spec("rclpy") else ["test_*.py"]


@pytest.fixture
def robot():
    from support.ros import Robot

    with Robot() as robot:
        yield robot
