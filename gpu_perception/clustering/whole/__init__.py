"""Makes whole objects of connected components. constants.py describes the method."""
