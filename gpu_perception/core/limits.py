"""Limits for the libraries, which read them as they load. This module loads none."""

import os

MAX_PIXELS = 2**27


def limit_libraries() -> None:
    os.environ.setdefault("OPENCV_IO_MAX_IMAGE_PIXELS", str(MAX_PIXELS))  # refuses a file by its header
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # our matrices are small, and more threads only spin
