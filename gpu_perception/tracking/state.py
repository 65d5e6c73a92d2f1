"""The rows of the tracks' states, with a column for each. One array is cheaper to select from than twelve."""

POSITION, SIZE, VELOCITY = slice(0, 3), slice(3, 6), slice(6, 9)
COS, SIN = 9, 10  # of the yaw
PP, PV, VV = 11, 12, 13  # the covariance of position and velocity, which is the same on every axis
ID, CLASS, SEEN_AT, HITS, MISSES = 14, 15, 16, 17, 18
ROWS = 19
