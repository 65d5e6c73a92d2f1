"""Measures each object's motion from its points, as Dynablox and M-detector do.

1. Each scan becomes an image of how far space was seen to be free. A few earlier ones are kept as keyframes,
   each with a sample of every object's points. All lie along the fixed frame's axes, around their sensor.
2. There is evidence of motion if an object's points lie where a keyframe saw through, or its points in a
   keyframe lie where this scan does. A wall that slides along itself gives neither.
3. Only then is its shift measured, by registering its points on a keyframe's.
"""

from .keyframes import Keyframes
from .types import Measurements, subjects_of

__all__ = ["Keyframes", "Measurements", "subjects_of"]
