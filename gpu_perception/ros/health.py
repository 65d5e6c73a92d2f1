"""Keeps a node's statistics, and turns them into a diagnostic status."""

import logging
import math
import re
import time
from collections import deque

import numpy as np
from diagnostic_msgs.msg import DiagnosticStatus, KeyValue

from ..core.log import logger

_WINDOW = 200  # frames that rate and latency are taken over
_THROTTLE = 5  # seconds for which a cause is logged once, and keeps the status at WARN
_PERCENTILES = 50, 90, 99
_CAUSES = 8  # different ones logged within that time


class Health:
    """Several threads call it, so it copies a collection before it walks it."""

    def __init__(self) -> None:
        self._arrivals: deque[float] = deque(maxlen=_WINDOW)
        self._latencies: deque[float] = deque(maxlen=_WINDOW)
        self._received = self._processed = self._refused = 0
        self._logged: dict[str, float] = {}
        self._refusal, self._refused_at = "", -np.inf
        self.start_listening()

    def start_listening(self) -> None:
        self._arrivals.clear()
        self._heard_at = time.monotonic()

    @property
    def silence(self) -> float:
        """Seconds since the last frame, or since the node began to listen."""
        return time.monotonic() - self._heard_at

    @property
    def has_heard(self) -> bool:
        return bool(self._arrivals)

    @property
    def last_latency(self) -> float:
        return self._latencies[-1] if self._latencies else math.inf

    def received(self, at: float) -> None:
        self._received += 1
        self._heard_at = at
        self._arrivals.append(self._heard_at)

    def processed(self) -> None:
        self._processed += 1
        self._latencies.append(self.silence)

    def refused(self, why: str, level: int = logging.ERROR) -> None:
        self._refused += 1
        self._refusal, self._refused_at = why, time.monotonic()
        logged = self._logged.copy().items()
        self._logged = {cause: at for cause, at in logged if self._refused_at - at < _THROTTLE}
        cause = re.sub(r"\b\d+\b", "", why)
        if cause not in self._logged and len(self._logged) < _CAUSES:
            self._logged[cause] = self._refused_at
            logger.log(level, "frame refused: %s", why)

    def status(
        self, name: str, errors: list[str], problems: list[str], details: dict[str, object]
    ) -> DiagnosticStatus:
        if time.monotonic() - self._refused_at < _THROTTLE:
            problems = [*problems, f"frame refused: {self._refusal}"]
        values = details | {
            "rate_hz": f"{self._rate():.1f}",
            "frames_received": self._received,
            "frames_processed": self._processed,
            "frames_refused": self._refused,
        }
        if latencies := list(self._latencies):
            for percent, seconds in zip(_PERCENTILES, np.percentile(latencies, _PERCENTILES), strict=True):
                values[f"latency_p{percent}_ms"] = f"{1000 * seconds:.2f}"
        level = DiagnosticStatus.WARN if problems else DiagnosticStatus.OK
        return DiagnosticStatus(
            level=DiagnosticStatus.ERROR if errors else level,
            name=name,
            message="; ".join(errors + problems) or str(details["state"]),
            hardware_id=str(details.get("device", "")),
            values=[KeyValue(key=key, value=str(value)) for key, value in values.items()],
        )

    def _rate(self) -> float:
        recent = [at for at in list(self._arrivals) if time.monotonic() - at < _THROTTLE]
        return (len(recent) - 1) / (recent[-1] - recent[0]) if len(recent) > 1 else 0
