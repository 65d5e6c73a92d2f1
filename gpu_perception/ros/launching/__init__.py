"""What the three launch files share."""

from .description import describe

__all__ = ["describe"]
