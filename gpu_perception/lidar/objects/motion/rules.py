"""The thresholds of velocity.py and shapes.py, on both devices. Lengths are metres, times seconds."""

from ....gpu.source import defines
from ....tracking import model
from ...clustering.whole import constants as whole

# Odometry drifts with the robot's speed, and then everything seems to creep.
SLOWEST, SLOWEST_PER_ROBOT_SPEED, SLOWEST_AT_MOST = 0.35, 0.1, 0.9
BETTER_FIT = 0.85  # the misfit, as a share of that at rest
WORST_FIT = 0.75
EVIDENCE_LASTS = 1.0
UNSEEN_SHIFT = 0.6  # a longer one must show in the very keyframe that it was measured on
THINNEST = 0.1  # what is shorter is a single column of returns, which slides along a wall with the sensor

# The age of the keyframe that an object is registered on. An old one lags behind a turn, but a side that
# slides along itself must shift by a share of its length before its ends tell how far.
USUAL_LAG, TELLING_SHIFT = 0.25, 0.25

# Belief is counted in doubtful measurements. A clear one counts twice.
CLEAR_EVIDENCE, CLEAR_FIT, CLEAR_POINTS = 0.4, 0.6, 20
CONVINCED, MOST_BELIEF = 2, 3

# The velocity's Kalman filter.
FIRST_SPEED, ACCELERATION = model.FIRST_SPEED, 4.0
SHIFT_NOISE, SHIFT_NOISE_PER_MISFIT = 0.03, 0.2
UNNOTICED = 0.16  # so far an object may get while it counts as still

# Only a vehicle's size is remembered; a person or a cyclist changes shape instead.
VEHICLE_LENGTH, VEHICLE_WIDTH, VAN_LENGTH, VAN_WIDTH = 1.5, 1.2, whole.VAN_LENGTH, whole.VAN_WIDTH
FADING = 2.0  # the time constant of what is no longer seen, so that a wrong merge heals
PARTIAL_VIEW = 0.6  # a part below this share of the length tells no direction
TURNED = 0.3  # the sine of an angle beyond which the old size does not apply
ROUND_HALF_UP = 0.500001  # rounds a yaw of π/2 to −π/2, whatever its last digit

CONSTANTS = defines(globals())
"""The above, as the kernels' defines."""
