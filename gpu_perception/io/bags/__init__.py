"""rosbag2 (MCAP, SQLite), ROS 1 bags, and MCAP files converted from ROS 1. Messages come out as CDR."""

from .recording import BagRecording

__all__ = ["BagRecording"]
