"""The largest picture. This module loads no library."""

MAX_PIXELS = 2**27

PICTURE_LIMIT = "OPENCV_IO_MAX_IMAGE_PIXELS", str(MAX_PIXELS)
"""Our programs set this variable before OpenCV loads, so that it refuses a larger file by its header."""
