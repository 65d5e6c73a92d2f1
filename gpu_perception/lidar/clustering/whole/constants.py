"""The thresholds that both devices use. Lengths are metres."""

from ....gpu.source import float32_defines

# Beams lie further apart than a beam's returns, so the tolerance grows later and more slowly on the level.
LEVEL_DELAY = 1.5
POINTS_DELAY = 4.0  # and min_points falls later still, with the square of the range
FARTHEST = 1e4  # ranges are clamped to this
FEWEST_POINTS = 3  # min_points falls no further

AXES = 16  # of an outline, over a half turn

ZONE_MARGIN = 0.1  # around a mover's expected box
SWALLOWED = 1.0  # a fragment that is so much longer than that box holds something else too
MOST_MOVERS = 100

ROUNDS = 3  # of joining
HOST_LENGTH, HOST_HEIGHT = 1.0, 0.5  # the least that others join
VAN_LENGTH, VAN_WIDTH, VAN_DIAGONAL, VAN_HEIGHT = 6.5, 2.6, 7.0, 2.8
FLOATING = 0.45  # a fragment that starts this high is a part of something, such as a roof
PERSON_HEIGHT, PERSON_DEPTH, PERSON_LENGTH = 1.2, 0.08, 0.8  # what stands and may be a person joins nothing
SHADOW_GAP, FLOATING_GAP = 2.0, 2.8  # times join_gap

# A gap lies in a shadow if no ray below the windows of a car went through it.
SHADOW_SECTORS, SHADOW_STEPS = 512, 16
SHADOW_HEIGHT, SHADOW_MARGIN = 1.5, 0.5

# The vehicle's own roof and bonnet: so flat, so far above the ground, and so far below the sensor.
EGO_HEIGHT, EGO_CLEARANCE, EGO_DEPTH = 0.5, 0.3, 0.0
LONGEST_DROP = 1.0  # of a box to the ground; a robot may pass under what is higher

CONSTANTS = float32_defines(globals())
"""The above, as the kernels' defines."""
