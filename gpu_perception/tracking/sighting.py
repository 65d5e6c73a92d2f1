"""The columns of a frame's sightings, a float64 array with a row for each object. See track.cuh."""

X, Y, Z, LENGTH, WIDTH, HEIGHT, YAW = range(7)
CLASS = 7
SCALE = 8  # the box's units in a metre
COLUMNS = 9

BOX, CENTRE = slice(X, YAW + 1), slice(X, Z + 1)
