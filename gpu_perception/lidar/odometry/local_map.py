"""The keyframes that scans are aligned with. There are only a few, so memory does not grow with the way."""

import math
from typing import TYPE_CHECKING

import numpy as np

from ...frames import twist
from ...gpu.arrays import HostArray
from .constants import ENOUGH_PATCHES, KEYFRAMES
from .evidence import Evidence
from .types import Guess, Keyframe, Scan

if TYPE_CHECKING:
    from . import cpu, cuda

_SPACING = 2.5  # cells by which the patches move from one keyframe to the next
_LEAST_OVERLAP = 0.6  # a scan with less becomes a keyframe too
_PROOF_LASTS = 3  # scans; a closer look at one costs more than its alignment on a GPU
_EARLIER = 4  # keyframes back

_TOP_SPEED, _TOP_TURN_RATE = 40.0, 3.0  # metres and radians a second
_SEARCH_STEPS = 4  # to each side
_SEARCH_STEP, _SHORTEST_SEARCH_STEP, _SEARCH_TURN = 2.5, 0.5, 0.3  # cells, metres, radians


class LocalMap:
    def __init__(self, backend: "cpu.CpuOdometry | cuda.CudaOdometry") -> None:
        self._backend = backend
        self.clear()

    def __len__(self) -> int:
        return len(self._keyframes)

    def clear(self) -> None:
        self._keyframes: list[Keyframe] = []
        self._lacks_sweep = False
        self._origin = self._to_local = np.eye(4)  # the newest keyframe's frame, in which float32 will do
        self._proven: list[float] = []  # for each of the next scans
        self._deskew: int | None = None  # that the backend's map has; None if that is out of date

    def load(self, scan: Scan, guess: Guess, sweep: HostArray, deskew: int) -> Evidence:
        """Aligns a new scan, on which the other methods then work."""
        self._slot = min(set(range(KEYFRAMES + 1)) - {keyframe.slot for keyframe in self._keyframes})
        self._backend.load(scan, self._slot)
        if self._proven:
            return self.align(guess, sweep, deskew, self._proven.pop())
        evidence = self.align(guess, sweep, deskew)
        self._proven = [evidence.proves] * _PROOF_LASTS
        return evidence

    def align(self, guess: Guess, sweep: HostArray, deskew: int, proven: float = math.inf) -> Evidence:
        """`deskew` is a factor on the scan's sweep and on the keyframes'."""
        if deskew != self._deskew:
            self._use(self._keyframes, deskew)
            self._deskew = deskew
        return self._align(guess, deskew * sweep, proven)

    def align_with_one(self, guess: Guess, sweep: HostArray, deskew: int) -> Evidence:
        """With an earlier keyframe alone, so that errors in the keyframes' poses do not count."""
        self._use(self._keyframes[-_EARLIER:][:1], deskew)
        self._deskew = None
        return self._align(guess, deskew * sweep)

    def search(
        self, around: Guess, best: Evidence, sweep: HostArray, deskew: int, seconds: float
    ) -> Evidence:
        """Wherever a robot may get from the guess in so many seconds. Of equal fits, the nearest wins."""
        for offset in _offsets(best.cell, seconds):
            guess = from_further(around._replace(pose=around.pose @ twist.exp(offset)), best.cell)
            found = self.align(guess, sweep, deskew)
            if found.is_better_than(best, around.without):
                best = found
        return best

    def offer(self, pose: HostArray, sweep: HostArray, evidence: Evidence) -> None:
        """The scan becomes a keyframe if it adds to them. A robot that stands adds none, and cannot drift."""
        keyframes = self._keyframes
        is_new = not keyframes or evidence.overlap < _LEAST_OVERLAP
        if is_new or evidence.distance(twist.log(self._to_local @ pose)) > _SPACING * evidence.cell:
            self._lacks_sweep = not keyframes
            keyframes.append(Keyframe(self._slot, evidence.count, pose, sweep))
            while len(keyframes) > KEYFRAMES or sum(one.size for one in keyframes[1:]) > ENOUGH_PATCHES:
                del keyframes[0]
            self._origin, self._to_local = pose, twist.inverse(pose)
            self._deskew = None

    def fill_in_sweep(self, sweep: HostArray) -> None:
        """The first scan's velocity is known only with the second."""
        if self._lacks_sweep and sweep.any():
            self._keyframes[0], self._deskew = self._keyframes[0]._replace(sweep=sweep), None
        self._lacks_sweep = False

    def _use(self, keyframes: list[Keyframe], deskew: int) -> None:
        self._backend.set_map(
            [Keyframe(slot, size, self._to_local @ pose, deskew * own) for slot, size, pose, own in keyframes]
        )

    def _align(self, guess: Guess, sweep: HostArray, proven: float = math.inf) -> Evidence:
        found = self._backend.align(guess._replace(pose=self._to_local @ guess.pose), sweep)
        return Evidence(found._replace(pose=self._origin @ found.pose), proven)


def from_further(guess: Guess, cell: float) -> Guess:
    """The same guess, held less firmly."""
    return guess._replace(reach=cell, turn=_SEARCH_TURN / 3)


def _offsets(cell: float, seconds: float) -> list[HostArray]:
    """Twists, the smallest first: along x and y, either of which may be forward, and about z."""
    step = max(_SEARCH_STEP * cell, _SHORTEST_SEARCH_STEP)
    offsets, axes = [np.zeros(6)], np.eye(6)
    for number in range(1, _SEARCH_STEPS + 1):
        for side in number, -number:
            if (number - 0.5) * step < _TOP_SPEED * seconds:
                offsets += [side * step * axes[0], side * step * axes[1]]
            if (number - 0.5) * _SEARCH_TURN < _TOP_TURN_RATE * seconds:
                offsets.append(side * _SEARCH_TURN * axes[5])
    return offsets
