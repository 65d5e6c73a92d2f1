"""The sizes and thresholds that both devices use. Lengths are metres."""

from ...gpu.source import float32_defines

SAMPLES = 32768  # of a scan's points
SAMPLES_A_BLOCK = 256  # each sensor gets whole blocks
FARTHEST = 200.0

CELLS_TO_MEAN_RANGE = 20.0  # gives the side of the smallest cells
PLANAR_CELLS = 0.7  # a 2D laser has few patches, so its cells are smaller by this factor
SMALLEST_CELL, LARGEST_CELL = 0.06, 0.85
LEVELS = 4  # each has cells twice as large as the one before
TICKS = 256  # along a smallest cell; coordinates are whole ticks, so that sums are exact
TICKS_A_SWEEP = 16384.0

# A patch's points have three standard deviations: its length, width and thickness.
FEWEST_POINTS, FEWEST_ON_A_LINE = 5, 3  # the latter for a 2D laser
NARROWEST = 0.14  # its width, as a share of the cell's side
THINNEST_POLE, POLE_SHARE = 0.03, 0.03  # or else its width as the sensor sees it, and such a share
THICKEST = 0.5  # its thickness, as a share of its width
MOST_PATCHES = SAMPLES // FEWEST_ON_A_LINE
PLANAR_SPREAD = 0.03  # radians; the rays of a 2D laser leave their plane by less

KEYFRAMES = 32  # at most
ENOUGH_PATCHES = 8000  # of all keyframes; a 64-beam scan has some 2,000, and a 2D laser's 70

NORMAL_WEIGHT = 3.0  # cells; in the search for neighbours, a unit of difference in the normals is so far
NOISE = 0.015  # cells; what two patches of one flat surface differ by
ROUGHNESS = 0.25  # the share of the variance of its points that a patch's centre keeps
LEAST_COSINE = 0.8  # between the normals of a pair
NEAR, NEAR_SLOPE = 2.0, 0.03  # a pair is at most so many cells apart, and this share of its range
KERNEL_WIDTH = 3.0  # standard deviations
ITERATIONS = 10
NARROWING = 0.5  # of the search, with each iteration
ITERATIONS_A_MATCH = 2
REMATCH = 0.15  # cells that the scan must have moved for its patches to look for new neighbours
DAMPING = 2e-5  # of the pairs' weight

CONSTANTS = float32_defines(globals())
"""The above, as the kernels' defines."""
