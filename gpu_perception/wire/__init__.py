"""ROS 2 messages as the bytes that travel, without ROS.

The nodes take and publish these bytes as they are. That spares copies of each frame, and a Python object
for each marker. The tests hold every function here against rclpy's own serialiser.
"""

from .cdr import Bytes, Header

__all__ = ["Bytes", "Header"]
