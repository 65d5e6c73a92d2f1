"""Aligns a scan's patches with the keyframes' on the CPU: the counterpart of alignment.cuh.

Each patch is paired with the nearest one that faces the same way, and Gauss-Newton steps reduce their
distances along the normals. A Geman-McClure kernel weighs the pairs. It narrows from the guess's error to
the patches' noise, so that in the end only what stands still counts.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.spatial import cKDTree

from ...frames import Cloud, twist
from ...frames.cloud import valid_points
from ...frames.point_times import time_column
from ...gpu.arrays import HostArray
from . import constants as c
from .patches import Patches, find_patches
from .types import CENTRE, FIT, NORMAL, ROWS, Alignment, Guess, Keyframe, Scan


class _Placed(NamedTuple):
    """Patches, deskewed and moved."""

    centres: HostArray
    normals: HostArray
    variances: HostArray

    @classmethod
    def deskewed(cls, patches: Patches, sweep: HostArray) -> "_Placed":
        times = patches.times[:, None]
        centres = patches.centres + times * (sweep[:3] + _cross(sweep[3:], patches.centres))
        return cls(centres, patches.normals + times * _cross(sweep[3:], patches.normals), patches.variances)

    def moved(self, pose: HostArray) -> "_Placed":
        turn = pose[:3, :3].T
        return _Placed(self.centres @ turn + pose[:3, 3], self.normals @ turn, self.variances)

    def features(self, cell: float) -> HostArray:
        return np.hstack([self.centres, c.NORMAL_WEIGHT * cell * self.normals])


class CpuOdometry:
    def __init__(self) -> None:
        self._slots: dict[int, Patches] = {}
        self._tree: cKDTree | None = None

    def load(self, scan: Scan, slot: int) -> None:
        self._scan = scan._replace(cloud=scan.cloud.to_host())
        self._patches = self._slots[slot] = find_patches(self._scan)

    def set_map(self, keyframes: Sequence[Keyframe]) -> None:
        """Guesses and results are in the frame of the keyframes' poses."""
        self._tree = None
        placed = [_Placed.deskewed(self._slots[one.slot], one.sweep).moved(one.pose) for one in keyframes]
        if placed:
            self._map = _Placed(*map(np.concatenate, zip(*placed, strict=True)))
            self._map_cell = self._slots[keyframes[-1].slot].cell
            self._tree = cKDTree(self._map.features(self._map_cell), balanced_tree=False, compact_nodes=False)

    def align(self, guess: Guess, sweep: HostArray) -> Alignment:
        scan, cell, pose = _Placed.deskewed(self._patches, sweep), self._patches.cell, guess.pose
        rows = np.zeros((ROWS, len(scan.centres)), np.float32)
        rows[CENTRE], rows[NORMAL] = scan.centres.T, scan.normals.T
        if self._tree is None or not rows.size:
            return _summed_up(pose, rows, cell)
        radius, moved = np.sqrt(_dot(scan.centres, scan.centres).mean()), np.inf
        reaches = guess.reach + guess.turn * np.linalg.norm(_cross(scan.centres, scan.normals), axis=1)
        counts = ~guess.without.holds(scan.centres.T) if guess.without else np.ones(len(reaches), bool)
        stiffness = _stiffness(self._patches.axis, radius)
        for iteration in range(c.ITERATIONS):
            if iteration % c.ITERATIONS_A_MATCH == 0 and moved > c.REMATCH * cell:
                nearest = self._tree.query(scan.moved(pose).features(self._map_cell))[1]
                matches, moved = _Placed(*(column[nearest] for column in self._map)), 0
            pairs = _Pairs(scan, matches.moved(twist.inverse(pose)), cell)
            step = pairs.step(counts, reaches * c.NARROWING**iteration, stiffness)
            pose = pose @ twist.exp(step)
            moved += np.linalg.norm(step[:3]) + radius * np.linalg.norm(step[3:])
        pairs = _Pairs(scan, matches.moved(twist.inverse(pose)), cell)
        rows[FIT] = pairs.fits(0)
        return _summed_up(pose, rows, cell)

    def deskewed(self, sweep: HostArray, at_stamp: float) -> Cloud:
        """The scan as it was `at_stamp`, a share of the sweep."""
        cloud, _, times, settings = self._scan
        assert times
        cloud = cloud.with_data(cloud.data.copy())
        with np.errstate(over="ignore", invalid="ignore"):
            xyz, shares = cloud.xyz(), times.shares(time_column(cloud, times.field).values())
            shift, turn = sweep.astype(np.float32).reshape(2, 3)
            lags, once = (shares - np.float32(at_stamp))[:, None], shift + _cross(turn, xyz.T)
            ways = lags * (once + lags / 2 * _cross(turn, once))
            ways[~valid_points(cloud.xyz_from_sensor(), settings.min_range)] = 0
            for axis, way in zip("xyz", ways.T, strict=True):
                coordinates = cloud.column(axis).view()
                coordinates += way.reshape(coordinates.shape)
        return cloud


class _Pairs:
    """In the scan's frame."""

    def __init__(self, scan: _Placed, matches: _Placed, cell: float) -> None:
        self._scan = scan
        self._normals = (scan.normals + matches.normals) / 2  # exact on a sphere or a cylinder
        self._offsets = scan.centres - matches.centres
        self._residuals = _dot(self._normals, self._offsets)
        self._variances = (c.NOISE * cell) ** 2 + c.ROUGHNESS * (scan.variances + matches.variances)
        self._are_alike = _dot(scan.normals, matches.normals) > c.LEAST_COSINE
        self._near = c.NEAR * cell + c.NEAR_SLOPE * np.sqrt(_dot(scan.centres, scan.centres))

    def step(self, counts: HostArray, reaches: HostArray, stiffness: HostArray) -> HostArray:
        """The twist that brings the scan nearer."""
        weights = counts * self.fits(reaches) / (self._variances + reaches**2)
        jacobians = np.hstack([self._normals, _cross(self._scan.centres, self._normals)])
        weighted = jacobians.T * weights
        hessian = weighted @ jacobians + (weights.sum() + 1) * stiffness
        return np.linalg.solve(hessian, -weighted @ self._residuals)

    def fits(self, reaches: HostArray | float) -> HostArray:
        are_near = _dot(self._offsets, self._offsets) < (self._near + 2 * reaches) ** 2
        kernel = 1 / (1 + self._residuals**2 / (c.KERNEL_WIDTH**2 * (self._variances + reaches**2))) ** 2
        return np.where(self._are_alike & are_near, kernel, 0)


def _summed_up(pose: HostArray, rows: HostArray, cell: float) -> Alignment:
    table = rows.astype(float)
    centres, normals, fits = table[CENTRE].T, table[NORMAL].T, table[FIT]
    jacobians = np.hstack([normals, _cross(centres, normals)])
    moments = [float(fits.sum()), *(fits @ centres).tolist(), float(fits @ _dot(centres, centres))]
    return Alignment(pose, rows, cell, moments, jacobians.T * fits @ jacobians)


def _stiffness(axis: HostArray, radius: float) -> HostArray:
    """Keeps steps small where nothing holds the scan, and keeps a 2D laser in its plane."""
    stiffness = c.DAMPING * np.eye(6)
    stiffness[:3, :3] += np.outer(axis, axis)
    stiffness[3:, 3:] += axis @ axis * np.eye(3) - np.outer(axis, axis)
    stiffness[3:, 3:] *= radius**2
    return stiffness


def _dot(a: HostArray, b: HostArray) -> HostArray:
    return np.einsum("ij,ij->i", a, b)


def _cross(a: HostArray, b: HostArray) -> HostArray:
    (ax, ay, az), (bx, by, bz) = a.T, b.T
    return np.column_stack([ay * bz - az * by, az * bx - ax * bz, ax * by - ay * bx])
