"""The odometry stage."""

import math
from typing import TYPE_CHECKING, Any

import numpy as np

from ...core.errors import FrameError
from ...frames import Cloud, Transform, as_cloud, as_transform, twist
from ...frames.point_times import point_times
from ...gpu.arrays import HostArray
from ...gpu.stage import Stage, exclusive
from .evidence import Evidence
from .local_map import LocalMap, from_further
from .prediction import Prediction, Predictor
from .skew import Skew
from .types import Guess, Odometry, OdometrySettings, Scan

if TYPE_CHECKING:
    from . import cpu, cuda

_FEWEST_PATCHES = 8
_LEAST_OVERLAP = 0.25  # a scan with less is lost
_PATIENCE = 2  # scans in a row that fit nowhere, after which the keyframes are given up
_PRIOR_NOISE, _STEADY_NOISE = 0.2, 1.0  # metres a second, where the prior or the last velocity decides
_CONTRADICTION = 0.2  # cells; to move the prior's pose so far takes more evidence
_VISIBLE_SKEW = 0.2  # metres
_LEAST_COVARIANCE = 1e-8 * np.eye(6)  # filters cannot take 0
_UNMOVED = Transform.identity()


class LidarOdometry(Stage[OdometrySettings]):
    """Scan-to-map odometry for any range sensor.

    1. The pose is guessed from the robot's odometry, or from the last velocity (prediction.py).
    2. The scan is summed up as small flat patches (patches.py).
    3. These are aligned (cpu.py) with those of a few keyframes (local_map.py).
    4. The motions that the scene has measured replace the guess's, and the others stay (evidence.py).

    Inside, poses are those at the middle of a sweep, which depend least on the velocity.
    """

    settings_type = OdometrySettings

    def _set_up(self) -> None:
        if self.device == "cuda":
            from .cuda import CudaOdometry

            self._backend: cuda.CudaOdometry | cpu.CpuOdometry = CudaOdometry()
        else:
            from .cpu import CpuOdometry

            self._backend = CpuOdometry()
        self._map, self._skew = LocalMap(self._backend), Skew()
        self.reset()

    @exclusive
    def reset(self) -> None:
        """Start again with the next scan. This happens by itself when time jumps back."""
        self._time = math.inf

    @exclusive
    def __call__(self, points: Any, time: float, prior: Any = None, *, transform: Any = None) -> Odometry:
        """`time` is in seconds. `prior`, 4 × 4, is the cloud's pose by another odometry.

        `transform` leads to the robot's frame, for `ego_box`. The first pose is `prior`, or else that.
        """
        scan, prior = self._scan(as_cloud(points), time, transform), as_transform(prior)
        if time < self._time:
            self._start(time, prior or as_transform(transform) or _UNMOVED)
        predicted = self._predictor.predict(time - self._time, prior.matrix if prior else None)
        self._time = time

        evidence = self._align(scan, predicted)
        is_lost = self._check(evidence)
        is_continuous = self._move(predicted, None if is_lost else evidence)
        sweep = self._predictor.velocity * (scan.times.duration if scan.times else 0)
        self._map.fill_in_sweep(sweep)
        if not is_lost and self._map and self._skew.learn(self._map, evidence, sweep):
            is_continuous &= evidence.distance(sweep) < _VISIBLE_SKEW
        self._update_map(evidence, sweep, is_lost)

        covariances = self._covariances(predicted, None if is_lost else evidence)
        pose, cloud = self._at_stamp(scan, sweep)
        return Odometry(pose, self._predictor.velocity.copy(), *covariances, is_lost, is_continuous, cloud)

    def _scan(self, cloud: Cloud, time: float, transform: Any) -> Scan:
        if not math.isfinite(time):
            raise FrameError(f"time must be finite seconds, not {time}")
        self._check_place(cloud.data)
        times = point_times(cloud, time)
        if times and any(cloud.column(axis).dtype != np.float32 for axis in "xyz"):
            times = None  # deskewed points would not fit into its layout
        return Scan(
            cloud, cloud.transform_from_sensor(as_transform(transform)) or _UNMOVED, times, self.settings
        )

    def _start(self, time: float, first: Transform) -> None:
        self._map.clear()
        self._time, self._predictor = time, Predictor()
        self._pose = twist.exp(twist.log(first.matrix))  # whose rotation is exact
        self._covariance = np.zeros((6, 6))
        self._knows_velocity = self._was_placed = False
        self._misfits = 0

    def _align(self, scan: Scan, predicted: Prediction) -> Evidence:
        velocity = predicted.step / predicted.elapsed if predicted.elapsed else self._predictor.velocity
        deskewing = velocity * (scan.times.duration if scan.times else 0), self._skew.factor
        guess = Guess(self._pose @ twist.exp(predicted.step), predicted.errors[0], predicted.errors[1])
        evidence = self._map.load(scan, guess, *deskewing)
        if not self._map or evidence.count < _FEWEST_PATCHES:
            return evidence
        without_body = guess._replace(without=evidence.ruling_body)
        if evidence.ruling_body:
            evidence = _choose(evidence, self._map.align(without_body, *deskewing), guess, predicted)
        if not (self._knows_velocity or predicted.has_prior) or evidence.overlap < _LEAST_OVERLAP:
            return self._map.search(without_body, evidence, *deskewing, predicted.elapsed)
        if evidence.is_in_doubt:
            from_afar = self._map.align(from_further(guess, evidence.cell), *deskewing)
            # A body that agrees with the robot's odometry keeps its say.
            bodies = [without_body.without, None] if predicted.has_prior else [without_body.without]
            if all(from_afar.is_better_than(evidence, body) for body in bodies):
                return from_afar
        return evidence

    def _check(self, evidence: Evidence) -> bool:
        """Returns whether the scan is lost."""
        problem = None
        if evidence.count < _FEWEST_PATCHES:
            problem = "the scan has too few surfaces to match; check that the sensor sees its surroundings"
        elif self._map and evidence.overlap < _LEAST_OVERLAP:
            problem = f"only {evidence.overlap:.0%} of the scan matches the scans before"
            self._misfits += 1
        else:
            self._misfits = 0
        self.warnings.set("lost", problem and f"the odometry is lost: {problem}")
        return bool(problem)

    def _move(self, predicted: Prediction, evidence: Evidence | None) -> bool:
        """Returns whether both this pose and the last are sound, and lie on one path."""
        step = predicted.fallback
        self._pose, is_jump = self._pose @ twist.exp(step), False
        if evidence and self._map:
            difference = twist.log(twist.inverse(self._pose) @ evidence.pose)
            if predicted.is_coasting:  # then one body is better than nothing
                evidence.trust_single_bodies()
            elif predicted.has_prior and evidence.distance(difference) > _CONTRADICTION * evidence.cell:
                evidence.distrust_two_bodies()
            correction = twist.exp(evidence.measured_part(difference))
            self._pose, measured = self._pose @ correction, twist.log(twist.exp(step) @ correction)
            is_jump = self._knows_velocity and self._predictor.is_jump(predicted, measured)
            step, self._knows_velocity = step if is_jump else measured, not is_jump
        self._predictor.correct(predicted, step)

        is_placed = bool(evidence) or not (self._misfits or predicted.is_coasting)
        was_placed, self._was_placed = self._was_placed, is_placed
        return was_placed and is_placed and not is_jump

    def _update_map(self, evidence: Evidence, sweep: HostArray, is_lost: bool) -> None:
        if self._misfits >= _PATIENCE:
            self._map.clear()
            self._knows_velocity, self._misfits = False, 0
        if not is_lost or (not self._map and evidence.count >= _FEWEST_PATCHES):
            self._map.offer(self._pose, sweep, evidence)

    def _covariances(self, predicted: Prediction, evidence: Evidence | None) -> tuple[HostArray, HostArray]:
        """Of the pose and of the twist."""
        period = predicted.elapsed or 1.0
        noise = period * (_PRIOR_NOISE if predicted.has_prior else _STEADY_NOISE)
        of_step = evidence.covariance(noise) if evidence else np.eye(6) * noise**2
        if predicted.elapsed:
            turn = np.zeros((6, 6))
            turn[:3, :3] = turn[3:, 3:] = self._pose[:3, :3]
            self._covariance += turn @ of_step @ turn.T
        return self._covariance + _LEAST_COVARIANCE, of_step / period**2

    def _at_stamp(self, scan: Scan, sweep: HostArray) -> tuple[HostArray, Cloud]:
        if not (scan.times and (factor := self._skew.factor)):
            return self._pose.copy(), scan.cloud
        lag = scan.times.middle / scan.times.duration  # in sweeps
        return self._pose @ twist.exp(-lag * sweep), self._backend.deskewed(
            factor * sweep, 0.5 - factor * lag
        )


def _choose(with_body: Evidence, without: Evidence, guess: Guess, predicted: Prediction) -> Evidence:
    """If the two differ, either the ruling body moves or some of the rest does. The guess is the witness."""
    to_guess = twist.inverse(guess.pose)
    errors = [with_body.distance(twist.log(to_guess @ one.pose)) for one in (with_body, without)]
    if errors[1] < errors[0]:
        return without
    is_outvoted = not predicted.has_prior and without.is_better_than(with_body, with_body.ruling_body)
    return without if is_outvoted else with_body
