"""Euclidean clustering of point clouds."""

from .clusterer import EuclideanClusterer
from .types import Clusters, ClusterSettings

__all__ = ["ClusterSettings", "Clusters", "EuclideanClusterer"]
