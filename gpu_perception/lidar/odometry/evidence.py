"""What an alignment tells of the motion, and what it leaves open.

Along a bare corridor, or in an open field, a motion changes no patch's distance from its match. Such
motions are the Hessian's weak eigenvectors. Its eigenvalues alone would not do: noisy normals add up to
some. So a motion counts as measured only if enough patches face it. A single body may be a mover, and is
not enough.
"""

import math

import numpy as np

from ...frames import twist
from ...gpu.arrays import HostArray
from .types import CENTRE, FIT, NORMAL, Alignment, Body

_PLAIN_SHARE = 0.12  # of the patches; an eigenvalue above this needs no closer look
_FACING = 0.5  # the least cosine between a patch's normal and the way that a motion moves it
_ENOUGH, _ENOUGH_SHARE = 4.0, 0.025  # so many patches measure a motion; of a 2D laser's few, this share
_AMPLE, _NEARLY = 32.0, 0.8
_UNEXPLAINED = 0.3  # the share of those that face a motion, below which the alignment is in doubt
_RULING = 0.7  # one body rules a motion if less than this share of its support lies elsewhere
_BODY_DEPTH, _BODY_RADIUS, _THINNEST_BODY = 1.5, 12.0, 0.3  # of what may be a mover: cells, cells, metres
_CAR_LENGTH = 8.0  # cells, as they are out of doors
_PATCH_NOISE = 0.1  # cells; far more than a residual, since the errors of neighbours go together


class Evidence:
    def __init__(self, alignment: Alignment, proven: float = math.inf) -> None:
        """An eigenvalue above `proven` needs no closer look; see `proves`."""
        self.pose, self.cell = alignment.pose, alignment.cell
        table = alignment.patches.astype(float)
        self._centres, self._normals, self.fits = table[CENTRE], table[NORMAL], table[FIT]
        self.count, score = len(self.fits), float(self.fits.sum())
        self.overlap = score / max(self.count, 1)
        """The share of the patches that fit."""
        self._enough = min(_ENOUGH, _ENOUGH_SHARE * self.count)

        # Turning about the patches' middle, in units of their radius, is comparable with shifting.
        middle = self._centres @ self.fits / (score + 1e-9)
        self._arms = self._centres - middle[:, None]
        self.radius = math.sqrt((self._arms**2 @ self.fits).sum() / (score + 1e-9)) + 0.1
        jacobians = _jacobians(self._arms / self.radius, self._normals)
        self._strengths, self._motions = np.linalg.eigh(jacobians * self.fits @ jacobians.T)
        self._to_twist = self._motions.copy()
        self._to_twist[3:] /= self.radius
        self._to_twist[:3] += twist.cross_matrix(middle) @ self._to_twist[3:]

        self._is_measured = self._strengths > min(_PLAIN_SHARE * self.count, proven)
        self._is_measured_by_any = self._is_measured.copy()  # if only by one body
        self._witnesses: dict[int, tuple[HostArray, HostArray]] = {}  # of a motion: rows, and their weights
        self.is_in_doubt = False
        """Whether most patches that could measure some motion do not fit."""
        self.ruling_body: Body | None = None
        """One that has much of the say in some motion."""
        for motion in np.flatnonzero(~self._is_measured).tolist():
            self._examine(motion, self._motions[:, motion] @ jacobians)

    @property
    def proves(self) -> float:
        """If many bodies measure each motion, they still do in a scan that is nearly as strong."""
        is_ample = all(weights.sum() > _AMPLE for _, weights in self._witnesses.values())
        is_sound = is_ample and not (self.ruling_body or self.is_in_doubt)
        return _NEARLY * self._strengths[0] if is_sound else math.inf

    def trust_single_bodies(self) -> None:
        self._is_measured = self._is_measured_by_any

    def distrust_two_bodies(self) -> None:
        """Two cars in a field, of which one moves, can both fit a wrong pose."""
        for motion, (rows, weights) in self._witnesses.items():
            centres = self._centres[:, rows]
            for _ in range(2):
                if weights.sum() > self._enough:
                    distances = np.linalg.norm(centres - centres[:, [weights.argmax()]], axis=0)
                    weights = np.where(distances < _CAR_LENGTH * self.cell, 0, weights)
            self._is_measured[motion] &= weights.sum() > self._enough

    def measured_part(self, motion: HostArray) -> HostArray:
        """Of a twist in the scan's frame."""
        if self._is_measured.all():
            return motion
        return self._to_twist @ (np.linalg.solve(self._to_twist, motion) * self._is_measured)

    def covariance(self, of_the_rest: float) -> HostArray:
        """Of the pose, in the scan's frame. What is not measured has that standard deviation, in metres."""
        measured = (_PATCH_NOISE * self.cell) ** 2 / np.maximum(self._strengths, 1e-9)
        return self._to_twist * np.where(self._is_measured, measured, of_the_rest**2) @ self._to_twist.T

    def distance(self, motion: HostArray) -> float:
        """About how far a twist moves the patches."""
        shift, turn = twist.lengths(motion)
        return shift + self.radius * turn

    def is_better_than(self, other: "Evidence", without: Body | None) -> bool:
        """Beyond chance, by the patches that face the difference. The others favour the most overlap."""
        apart = twist.log(twist.inverse(self.pose) @ other.pose)
        is_measured = self.distance(self.measured_part(apart)) >= self.distance(apart) / 2
        if not is_measured and self.overlap < 2 * other.overlap:
            return False
        ways = twist.cross_matrix(apart[3:]) @ self._centres + apart[:3, None]
        counts = (ways * self._normals).sum(axis=0) ** 2 > _FACING**2 * (ways**2).sum(axis=0)
        if without:
            counts &= ~without.holds(self._centres)
        gains = (self.fits - other.fits)[counts]
        return bool(gains.sum() > 1 + math.sqrt(gains @ gains))

    def _examine(self, motion: int, along_normals: HostArray) -> None:
        shift, turn = self._motions[:, motion].reshape(2, 3)
        ways = twist.cross_matrix(turn / self.radius) @ self._arms + shift[:, None]
        squared_cosines = along_normals**2 / ((ways**2).sum(axis=0) + 1e-9)
        facing = np.flatnonzero(squared_cosines > _FACING**2)
        possible = squared_cosines[facing]
        fitting = possible * self.fits[facing]
        self._witnesses[motion] = facing, fitting
        support, body = self._beyond_one_body(facing, fitting)
        self._is_measured[motion] = support > self._enough
        self._is_measured_by_any[motion] = fitting.sum() > self._enough
        if support < _RULING * fitting.sum():
            self.ruling_body = body
        if support < _UNEXPLAINED * possible.sum():
            most, _ = self._beyond_one_body(facing, possible)
            self.is_in_doubt |= most > 2 * self._enough and support < _UNEXPLAINED * most

    def _beyond_one_body(self, rows: HostArray, weights: HostArray) -> tuple[float, Body | None]:
        """The weights' sum, less those of one bus or person. A wall with nothing behind it is neither."""
        if (total := float(weights.sum())) <= self._enough:
            return total, None
        centres, half_depth = self._centres.take(rows, axis=1), max(_BODY_DEPTH * self.cell, _THINNEST_BODY)
        typical = rows[_weighted_median(centres, weights)]
        body = Body(
            self._centres[:, typical], self._normals[:, typical], _BODY_RADIUS * self.cell, half_depth
        )
        behind = body.normal @ self._centres < body.normal @ body.centre - 2 * half_depth
        if np.count_nonzero(behind) <= self._enough:
            return total, None
        return total - float(weights @ body.holds(centres)), body


def _weighted_median(points: HostArray, weights: HostArray) -> int:
    """The index of the (3, n) points' median along the axis on which they spread most."""
    order = points[np.ptp(points, axis=1).argmax()].argsort()
    passed = weights[order].cumsum()
    return order[passed.searchsorted(passed[-1] / 2)]


def _jacobians(arms: HostArray, normals: HostArray) -> HostArray:
    """(6, n): how far each of the six motions moves each patch along its normal."""
    (x, y, z), (nx, ny, nz) = arms, normals
    return np.array([nx, ny, nz, y * nz - z * ny, z * nx - x * nz, x * ny - y * nx])
