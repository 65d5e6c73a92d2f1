"""How clusters move, and how large they are."""

from .keyframes import Keyframes
from .observation import Observation

__all__ = ["Keyframes", "Observation"]
