"""Brings the frames of several range sensors into one cloud."""

from .merger import CloudMerger
from .types import MergeSettings, Reading

__all__ = ["CloudMerger", "MergeSettings", "Reading"]
