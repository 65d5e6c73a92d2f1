"""The package's one logger."""

import logging

logger = logging.getLogger("gpu_perception")
logger.propagate = True  # importing ROS's launch turns this off for every later logger
