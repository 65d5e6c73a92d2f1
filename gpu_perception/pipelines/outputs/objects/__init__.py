"""The topics of clustering and tracking."""

from .objects import Objects
from .topics import TOPICS, ObjectTopics

__all__ = ["TOPICS", "ObjectTopics", "Objects"]
