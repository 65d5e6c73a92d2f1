"""ROS 2 messages as the bytes that travel, without ROS.

rclpy takes and publishes these bytes as they are. That spares a copy of each frame, and a Python object
for each marker. The tests hold every function here against rclpy's own serialiser.
"""

from .cdr import Header

__all__ = ["Header"]
