"""The package's one logger, and warnings that last."""

import logging

logger = logging.getLogger("gpu_perception")
logger.propagate = True  # importing ROS's launch turns this off for every later logger


class Warnings(dict[str, str]):
    """What is wrong without stopping the work, by topic. Only the first on each topic is logged."""

    def __init__(self) -> None:
        self._logged: set[str] = set()

    def set(self, topic: str, message: str | None) -> None:
        """None clears it."""
        if message is None:
            self.pop(topic, None)
            return
        self[topic] = message
        if topic not in self._logged:
            self._logged.add(topic)
            logger.warning(message)
