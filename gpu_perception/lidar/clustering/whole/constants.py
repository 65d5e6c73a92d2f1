"""The thresholds that both devices use. Lengths are metres."""

import math

from ....frames import labels
from ....gpu.source import float32_defines
from ...classes import BICYCLE, CAR, LORRY, PERSON

# Beams lie further apart than a beam's returns, so the tolerance grows later and more slowly on the level.
LEVEL_DELAY = 1.5
POINTS_DELAY = 4.0  # and min_points falls later still, with the square of the range
FARTHEST = 1e4  # ranges and coordinates are clamped to this
FEWEST_POINTS = 3  # fewer mean nothing, so min_points falls no further

MARGIN = 0.5  # for what is only roughly known: the edge of a shadow, or a size

AXES = 16  # of an outline, over a half turn
AXIS_STEP = math.pi / AXES

CAR_LENGTH, CAR_WIDTH, CAR_HEIGHT = (
    float(size) for size in (CAR.limits.longest, CAR.limits.widest, CAR.limits.highest)
)
LORRY_LENGTH, LORRY_WIDTH = float(LORRY.limits.longest), float(LORRY.limits.widest)
PERSON_HEIGHT, RIDER_LENGTH = PERSON.limits.highest, BICYCLE.limits.longest

ZONE_MARGIN = 0.1  # around a mover's expected box
SWALLOWED = 1.0  # a fragment that is so much longer than that box holds something else too
MOST_MOVERS = 64

TILES, TILE_SIDE = 96, 5.0  # along the square in which structure is cut; in tolerances
STRUCTURE = labels.STRUCTURE

ROUNDS = 3  # of joining
STRIDE = 0.8  # what is shorter may be a person, and what is longer a part that others join
CHILD_HEIGHT, SLIVER = 0.9, 0.08  # what is lower or thinner is no person
FLOATING = 0.45  # a fragment that starts this high is a part of something, such as a roof
SHADOW_GAP, FLOATING_GAP = 2.0, 2.8  # times join_gap

# A place lies in a shadow if no ray below the windows of a car went through it.
SHADOW_SECTORS, SHADOW_STEPS = 512, 16
SHADOW_HEIGHT = 1.5

EGO_HEIGHT = 0.3  # the vehicle's own roof and bonnet are at least so far above the ground
LONGEST_DROP = 1.0  # of a box to the ground; a robot may pass under what is higher

CONSTANTS = float32_defines(globals())
"""The above, as the kernels' defines."""
