"""What a node or a command does with its frames. wiring.py says who reads whom."""

from .matcher import Matcher
from .parts import Parts
from .pipeline import Pipeline
from .wiring import PIPELINES

__all__ = ["PIPELINES", "Matcher", "Parts", "Pipeline"]
