"""Where the next scan is expected: by the robot's odometry if that is plausible, or by the last velocity."""

import math
import statistics
from collections import deque
from typing import NamedTuple

import numpy as np

from ...frames import twist
from ...gpu.arrays import HostArray

# Each pair is in metres and radians, and accelerations are per second squared.
_USUAL_ACCELERATION = 3.0, 1.5
_LEAST_ERROR, _GREATEST_ERROR = (0.01, 0.002), (1.0, 0.2)  # of a guess
_MATCHING_JITTER = 0.1, 0.02  # what a step may be off without being a jump
_STANDING = 0.2  # metres and radians a second
_RECENT = 5  # velocities


class Prediction(NamedTuple):
    """Steps are twists from the last scan's pose."""

    elapsed: float
    step: HostArray
    errors: tuple[float, ...]
    """By so much that may be wrong."""
    fallback: HostArray
    """Where the scene cannot tell. One bad measurement must not set the velocity for a whole tunnel."""
    has_prior: bool

    @property
    def is_coasting(self) -> bool:
        """Whether the robot moves, with nothing but the scans to go by."""
        return not self.has_prior and max(twist.lengths(self.fallback)) > _STANDING * self.elapsed


class Predictor:
    def __init__(self) -> None:
        self.velocity = np.zeros(6)
        self._recent: deque[list[float]] = deque(maxlen=_RECENT)
        self._prior: HostArray | None = None
        self._prior_velocity: HostArray | None = None
        self._errors = [0.0, 0.0]
        self._last_elapsed = 0.0

    def predict(self, elapsed: float, prior: HostArray | None) -> Prediction:
        steady, of_prior = self.velocity * elapsed, self._step_of(prior, elapsed)
        disagreement = (0, 0) if of_prior is None else twist.lengths(of_prior - steady)  # either may be right
        errors = tuple(
            min(
                _LEAST_ERROR[i] + _USUAL_ACCELERATION[i] * elapsed**2 + self._errors[i] + disagreement[i] / 2,
                _GREATEST_ERROR[i],
            )
            for i in range(2)
        )
        if of_prior is not None:
            return Prediction(elapsed, of_prior, errors, of_prior, has_prior=True)
        usual = [elapsed * statistics.median(part) for part in zip(*self._recent, strict=True)]
        return Prediction(elapsed, steady, errors, np.array(usual) if usual else steady, has_prior=False)

    def is_jump(self, predicted: Prediction, step: HostArray) -> bool:
        """Whether no robot could have made that step, so that it must mend earlier ones."""
        expected = predicted.step, self.velocity * predicted.elapsed
        span = self._span(predicted.elapsed)
        return not any(twist.is_within_reach(step - one, span, _MATCHING_JITTER) for one in expected)

    def correct(self, predicted: Prediction, step: HostArray) -> None:
        errors = twist.lengths(step - predicted.step)
        self._errors = [(new + old) / 4 for new, old in zip(errors, self._errors, strict=True)]
        if predicted.elapsed:
            self.velocity, self._last_elapsed = step / predicted.elapsed, predicted.elapsed
            self._recent.append(self.velocity.tolist())

    def _span(self, elapsed: float) -> float:
        """The seconds of acceleration to allow for. After a pause, the last velocity is only a mean."""
        return math.sqrt(elapsed * (elapsed + max(self._last_elapsed, elapsed)) / 2)

    def _step_of(self, prior: HostArray | None, elapsed: float) -> HostArray | None:
        """None if it has a gap here, or has jumped."""
        last, last_velocity = self._prior, self._prior_velocity
        self._prior, self._prior_velocity = prior, None
        if prior is None or last is None or not elapsed:
            return None
        step = twist.log(twist.inverse(last) @ prior)
        self._prior_velocity = step / elapsed
        if last_velocity is None:
            return step
        changes = step - last_velocity * elapsed, step - self.velocity * elapsed
        span = self._span(elapsed)
        return step if any(twist.is_within_reach(one, span, twist.WHEEL_JITTER) for one in changes) else None
