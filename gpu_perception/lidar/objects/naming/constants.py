"""The thresholds that both devices use. Lengths are metres."""

from ....gpu.source import float32_defines
from ...clustering.whole import constants as clustering

MOST_CLUSTERS = 2048  # the largest of a scan
MOST_DETECTIONS = 256  # the best of a picture

NEAREST = 0.1  # to the camera
CELL_ANGLE, CELLS = 0.012, 192  # radians for a cell of the depth buffer; its most rows and columns
HIDDEN_BEYOND = 1.0  # behind the nearest point of a cell
OUTLINE_MARGIN = 0.0035  # radians; a thing ends somewhere between two rays
FEWEST_POINTS = clustering.FEWEST_POINTS

# Each factor of a match's weight rises from 0 to 1 between two values.
LEAST_OVERLAP, GOOD_OVERLAP = 0.1, 0.4  # IoU
LEAST_SHARE, GOOD_SHARE = 0.2, 0.5  # of the cluster's visible points, in the box
OVERSIZE, OVERWIDTH = 1.3, 1.5  # times a kind's greatest size, at which a cluster cannot be one
CROPPED_WITHIN = 5.0  # so near, a thing's top may be above the lidar's beams

# A detection's height at the depth of a cluster that may hold it, over its kind's usual and greatest.
SHORTEST_IN_CROWD, TALLEST_IN_CROWD = 0.7, 1.15

CONSTANTS = float32_defines(globals())
"""The above, as the kernels' defines."""
