"""From a labelled cloud to what a costmap needs. Free means seen to be free; nothing is remembered.

1. Each point is an obstacle, ground, or neither. It enters its voxel, its ray of the scan, and its bearing
   from its own sensor. Rays and bearings keep their nearest obstacle and their farthest return.
2. bearings: each is free up to the nearer of the two, or up to a drop.
3. The first point of each voxel is kept. A cell is occupied if it has an obstacle; else it is free if it has
   ground, or lies in the free part of any sensor's bearing.
"""

from .mapper import ObstacleMapper
from .types import MapSettings, ObstacleMap

__all__ = ["MapSettings", "ObstacleMap", "ObstacleMapper"]
