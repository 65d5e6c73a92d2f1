"""Finds the ground by geometry alone. When in doubt, a point is an obstacle.

1. cells: each cell of a polar grid takes its lowest return, and is flat unless something stands on that.
   Returns that went through a surface, as on a wet road, are kept apart.
2. vote, plane: the flat cells nearest to the sensor vote for the plane that the robot stands on. It must have
   been seen from above, with little under it. Without such a plane or `floor_height`, nothing is ground.
3. sweep, surface: the ground is followed outwards from that plane, as far as its slope is plausible.
   Narrow rises, such as a pallet or a single ring on a far car, are then cut off.
4. labels: points near the surface are ground, unless they are the foot of something.

Each step is a .py file and a .cuh file. Both use the same float32 operations in the same order, and add
up only whole numbers, so that the devices agree in every bit.
"""
