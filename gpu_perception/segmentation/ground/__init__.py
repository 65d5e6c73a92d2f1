"""Finds the ground by geometry alone. grid.py describes the method."""
