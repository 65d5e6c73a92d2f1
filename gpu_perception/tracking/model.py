"""The thresholds that both devices use. Lengths are metres, times seconds."""

from ..gpu.source import defines

NOISE = 0.08  # of a measured position
NOISE_PER_MISS = 0.15  # what comes out from behind something shows only a part of itself at first
ACCELERATION = 1.5
FIRST_SPEED = 10.0  # what a new track may be doing
SLOWEST_FRAME = 2.0  # a track that was seen in the last frame gets its chance up to this
MOST_MISSES = 100  # ends tracks even if the clock stands still
FARTHEST = 1e9

GATE = 1.0  # beyond three standard deviations of the prediction
WIDEST_GATE = 5.0
CANDIDATES = 23  # a box looks only at so many nearest tracks, which keeps the cost linear in a crowd
HALF_A_CAR = 2.0  # which may appear or vanish at once
JITTER = 0.02  # a change of half-size that explains nothing
BROAD = 1.0  # a side that is this long is a surface
EDGE_ON = 0.15  # unless it is seen at a lower slope than this, as the edge of a shadow is
SURFACE_GATE = 0.1  # beyond two standard deviations

BASE_COST, RESIZE_COST, RISE_COST, CLASS_COST = 0.5, 0.5, 1.0, 0.3  # beside the level distance
TRUST = 10  # so many hits halve a track's costs, so it wins over stray fragments; so many misses double them

ESTABLISHED = 5  # hits, before a track can merge
LONGEST_MERGE = 20  # frames
MERGE_DISTANCE, MERGE_SPEED, MERGE_GROWTH = 0.3, 0.7, 0.05

CONSTANTS = defines(globals())
"""The above, as the kernels' defines."""
