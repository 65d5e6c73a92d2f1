"""How clusters move, and how large they are. constants.py and rules.py describe the method."""

from .keyframes import Keyframes
from .observation import Observation

__all__ = ["Keyframes", "Observation"]
