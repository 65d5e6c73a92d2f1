"""How the markers look, on both devices. Lengths are metres."""

from ....gpu.source import defines

BOX_ALPHA = 0.35  # without tracking
MOVER_ALPHA, STILL_ALPHA, STILL_TEXT_ALPHA = 0.7, 0.12, 0.3
STRUCTURE_ALPHA = 0.04
OUTLINE_WIDTH = 0.04
THINNEST = 0.05  # RViz warns of a zero scale and shows nothing
TEXT_HEIGHT, SPACE_WIDTH = 0.5, 0.15  # RViz takes scale.x for the latter
ARROW_WIDTH = 0.15  # it points to where the object will be in a second
SLOWEST_ARROW = 0.3  # every mover is faster

CONSTANTS = defines(globals())
"""The above, as the kernels' defines."""
