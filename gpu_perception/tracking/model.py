"""How things move, and what pairing a track with a box costs. Lengths are metres, times seconds."""

from ..gpu.source import defines

FIRST_SPEED = 10.0  # what a new track may be doing
ACCELERATION, JERK = 0.7, 2.0  # by how much its velocity and its acceleration wander in a second
BOX_NOISE = 0.15  # of a box's shift
SLOWEST_FRAME = 2.0  # a track that was seen in the last frame gets its chance up to this
MOST_MISSES = 100  # ends tracks even if the clock stands still

GATE, WIDEST_GATE = 1.0, 5.0  # beyond three standard deviations of the prediction, and at most
CANDIDATES = 23  # a box looks only at so many nearest tracks, which keeps the cost linear in a crowd
RESIZING = 2.0  # a centre may jump by so much more, when half a car appears or vanishes

BASE_COST, RESIZE_COST, CLASS_COST = 0.5, 0.5, 0.3  # beside the distance
TRUST = 10  # so many hits halve a track's costs, so it wins over stray fragments; so many misses double them

CONSTANTS = defines(globals())
"""The above, as the kernels' defines."""
