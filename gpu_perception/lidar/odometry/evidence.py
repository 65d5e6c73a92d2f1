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
_IDENTITY = np.eye(6)


class Evidence:
    def __init__(self, alignment: Alignment, proven: float = math.inf) -> None:
        """An eigenvalue above `proven` needs no closer look; see `proves`."""
        self.pose, self.cell = alignment.pose, alignment.cell
        table = alignment.patches.copy()
        self._centres, self._normals, self.fits = table[CENTRE], table[NORMAL], table[FIT]
        self.count = len(self.fits)
        score, *moments, squares = alignment.moments
        self.overlap = score / max(self.count, 1)
        """The share of the patches that fit."""
        self._enough = min(_ENOUGH, _ENOUGH_SHARE * self.count)

        # Turning about the patches' middle, in units of their radius, is comparable with shifting.
        middle = np.array(moments) / (score + 1e-9)
        self.radius = math.sqrt(max(squares / (score + 1e-9) - middle @ middle, 0)) + 0.1
        to_scan = _IDENTITY.copy()
        to_scan[:3, 3:] = twist.cross_matrix(middle)
        to_scan[:, 3:] /= self.radius
        self._strengths, motions = np.linalg.eigh(to_scan.T @ alignment.hessian @ to_scan)
        self._to_twist = to_scan @ motions

        self._is_measured = self._strengths > min(_PLAIN_SHARE * self.count, proven)
        self._is_measured_by_any = self._is_measured.copy()  # if only by one body
        self._witnesses: dict[int, tuple[HostArray, HostArray]] = {}  # of a motion: rows, and their weights
        self.is_in_doubt = False
        """Whether most patches that could measure some motion do not fit."""
        self.ruling_body: Body | None = None
        """One that has much of the say in some motion."""
        for motion, is_measured in enumerate(self._is_measured.tolist()):
            if not is_measured:
                self._examine(motion)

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
        counts = self._squared_cosines(apart) > _FACING**2
        if without:
            counts &= ~without.holds(self._centres)
        gains = (self.fits - other.fits)[counts]
        return bool(gains.sum() > 1 + math.sqrt(gains @ gains))

    def _squared_cosines(self, motion: HostArray) -> HostArray:
        """Between each patch's normal and the way that a twist moves it."""
        ways = twist.cross_matrix(motion[3:]).astype(np.float32) @ self._centres
        ways += motion[:3, None].astype(np.float32)
        along = np.einsum("ij,ij->j", ways, self._normals)
        return along * along / (np.einsum("ij,ij->j", ways, ways) + 1e-12)

    def _examine(self, motion: int) -> None:
        squared_cosines = self._squared_cosines(self._to_twist[:, motion])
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
