"""The lidar wing. A scan meets its stages in this order:

1. merging: several sensors become one cloud.
2. odometry: the scan tells how the robot has moved.
3. segmentation: each point is ground, or has a class.
4. clustering: the points that are not ground are grouped.
5. objects: the groups get tracks, velocities and names.
6. mapping: the labelled points become a scan and a grid for navigation.
"""
