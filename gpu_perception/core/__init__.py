"""Errors, logging and settings, which every other package uses."""
