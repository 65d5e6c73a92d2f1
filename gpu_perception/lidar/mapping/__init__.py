"""From labelled clouds to what a costmap needs. Free means seen to be free, and what is out of sight stays.

1. Each point is an obstacle, ground, or neither. It enters its voxel, its ray of the scan, and its bearing
   and pixel from its own sensor.
2. bearings, drops: each bearing is free up to its nearest obstacle, its farthest return, or a drop.
3. range_images, marks: the first obstacle point of each voxel is remembered until a ray passes through it.
4. cells: a grid remembers what was free, and where the floor is and is not.
5. The scan, the grid and the points are drawn from both memories, in the robot's frame.

Each step is a .py file and a .cuh file, and the devices agree in every bit.
"""

from .mapper import ObstacleMapper
from .types import MapSettings, ObstacleMap

__all__ = ["MapSettings", "ObstacleMap", "ObstacleMapper"]
