"""The sizes and thresholds that both devices use. Lengths are in metres, and slopes in metres a metre."""

from ....gpu.source import float32_defines

# The polar grid. Rings are 12.5 cm deep up to 4 m, 25 cm up to 12 m, 50 cm up to 28 m, and end at 188 m.
RINGS, SECTORS = 176, 256
RING_OFFSET = 4.0
COLUMNS = 4  # a cell is cut into so many along its depth, to tell what stands right above a point
FARTHEST = 1e5  # coordinates are clamped to this

# A return is hidden if another from the same direction lies clearly higher: its ray went through that.
ELEVATIONS = 256  # directions from level to straight down
GRAZING = 8  # in the first so many, the ground itself spans too many heights
HIDDEN_DEPTH, HIDDEN_SLOPE = 0.2, 0.004

# In a merged cloud, a return that its own sensor did not look down on shows no floor, though it may lie under
# the sensors' centre: a low 2D laser draws a level line on every wall.
LEVEL_RAY = 0.005

# A cell is flat if its returns span no more than this, apart from those that overhang it.
FLAT_SPAN = 0.12  # and what ground_thickness exceeds USUAL_THICKNESS by, as for tall grass
USUAL_THICKNESS = 0.18
FLAT_SLOPE, FLAT_SLOPE_TO_NEIGHBOUR = 0.3, 0.8
OVERHANG, OVERHANG_SLOPE, OVERHANG_LIMIT = 0.5, 0.06, 2.0  # grows, since the beams spread

# The vote for the plane. Each patch of cells gives one sample.
PATCH_RINGS, PATCH_SECTORS = 2, 4
WEDGES, PATCHES = SECTORS // PATCH_SECTORS, 64  # along a wedge; they reach 60 m
VOTERS = 16  # the nearest flat patches of each wedge
SMALL_PATCHES = 8  # the first so many weigh less, since they are often the robot itself
TILTS = 8  # steps to each side, in x and in y
LEVEL_PREFERENCE = 40  # each step of tilt costs one in so many votes
BINS, BIN_HEIGHT = 256, 1 / 32
HIGHEST_PLANE = 0.125  # above the origin, which is on the floor in a frame such as base_footprint
SUNKEN = 25  # a sample so many bins lower counts against a level
LOWEST_TABLE, HIGHEST_TABLE = 6, 64  # bins
TABLE_SIZE, TABLE_RANGE = 4.0, 12.0  # a table ends within the first, and the floor shows within the second
REFITS = 3  # by least squares, each on a band half as wide as the one before
BAND, BAND_SLOPE = 0.08, 0.012
DAMPING = 0.02  # m²; keeps the voted tilt where the samples lie on a line
INLIER, INLIER_SLOPE = 0.04, 0.005
PIERCING_DEPTH, PIERCING_SLOPE = 0.08, 0.015  # upright things do not reach further under a real floor
FEWEST_INLIERS = 12
DEEP_WEDGE = 3  # so many inliers in a wedge show a surface, and not just a line
LONG_WEDGE, MANY_INLIERS = 11, 96  # more than furniture has; lower things beside that stand in a ditch

# With floor_height.
FLOOR_TOLERANCE, FLOOR_TILT = 0.04, 0.05  # a voted plane within these is the same floor, better measured
FLOOR_THICKNESS, FLOOR_THICKNESS_SLOPE = 0.028, 0.001
# A noisy sensor, grass or a rough road needs more: so many times its cells' span, or their mean residual.
SPAN_FACTOR, SCATTER_FACTOR = 1.6, 4.0
FLOOR_RADIUS, BEYOND_FLOOR_SLOPE = 4.0, 0.025  # beyond it, the thickness grows to ground_thickness
SPREAD_FACTOR, SPREAD_SECTORS = 3.0, 16  # and with the span of the ground's cells nearby, for far noise
RAMP_RINGS, RAMP_SLOPE = 3, 0.03  # a ramp shows in three sightings, so far apart, that rise so steeply
CREST = 0.4  # behind one, the ground may fall by up to this much more than FALL allows
MIRRORED_DEPTH = 2.0  # a return so deep is hidden, as a mirrored ceiling is, unless max_slope leads there
FLOOR_BIAS = 0.005  # noise may lift the surface up to so far under the plane

# The surface.
STEP = 0.55  # of the thickness: what the ground may rise at once, as at a kerb
DROP = 0.15  # what it may fall at once
FALL = 0.5  # of max_slope: how it may fall unseen. More would take the reflections in a puddle for a dip
BESIDE_OBSTACLES = 0.25  # the share of a rise that is believed in a cell that is not flat
# A rise is believed over no more than the gap between two beams, which grows with the square of the range.
BEAM_GAP, LONGEST_GAP = 0.06, 2.5
NARROW, NARROW_SLOPE, NARROW_LIMIT = 0.9, 0.08, 3.0  # half the width of a rise that is cut off
NARROW_SECTORS = 32  # and at most this

# The labels.
FOOT = 0.04  # the thickness right under an obstacle
COVER, COVER_SLOPE = 0.3, 0.04  # how far above the thickness that obstacle may start: the next beam
UNDERGROUND_DEPTH, UNDERGROUND_SLOPE = 0.25, 0.005
NEARBY = 30.0  # a sensor has a good share of its returns within this
OPTICAL_SLOPE = 0.3  # a camera's returns lie within 73° of its z axis

CONSTANTS = float32_defines(globals())
"""The above, as the kernels' defines."""
