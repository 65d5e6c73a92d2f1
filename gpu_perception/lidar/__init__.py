"""The lidar wing. A scan meets its stages in this order:

1. merging: several sensors become one cloud.
2. segmentation: each point is ground, or has a class.
3. clustering: the points that are not ground are grouped.
4. objects: the groups get tracks, velocities and names.
5. mapping: the labelled points become a scan and a grid for navigation.
"""
