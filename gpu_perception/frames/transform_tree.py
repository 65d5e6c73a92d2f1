"""The transforms between named frames over time, looked up as tf does, for topics and bags alike."""

import bisect
import functools
import math
from collections.abc import Iterable
from typing import NamedTuple

from ..core.errors import FrameError
from .transform import Transform

Vector = tuple[float, ...]

LONGEST_ODOMETRY_GAP = 1.5  # seconds; beyond this, a straight line tells nothing of the robot's motion

_HISTORY = 10 * 10**9  # nanoseconds
_JUMP = 10**9  # if frames and links both go back further than this, a bag has started again


class MissingTransformError(FrameError):
    """Usual for a moment at start-up, so nodes log it as a warning."""


class UnconnectedError(MissingTransformError):
    """tf has no way between the frames, at any time."""


class Link(NamedTuple):
    """Where a frame is within its parent."""

    stamp: int
    """Nanoseconds."""
    parent: str
    child: str
    translation: Vector
    quaternion: Vector
    """x, y, z, w."""

    @property
    def is_sound(self) -> bool:
        named = "" != self.parent != self.child != ""
        return (
            named and math.isfinite(sum(self.translation)) and abs(math.hypot(*self.quaternion) - 1) < 0.005
        )


class TransformTree:
    def __init__(self, live: bool) -> None:
        """A live tree forgets what is old, and takes the stamp 0 for "the latest"."""
        self._live = live
        self._static: dict[str, Link] = {}
        self._moving: dict[str, list[Link]] = {}
        self._late: dict[str, list[Link]] = {}  # the last links of a frame, for as long as all are late
        self._now: int | None = None
        self.frames: set[str] = set()

    def connected_to(self, frame: str) -> set[str]:
        """The other frames of its tree, as that is at last."""
        root = self._ancestry(frame, 2**63)[-1]
        return {other for other in self.frames - {frame} if self._ancestry(other, 2**63)[-1] == root}

    def add(self, links: Iterable[Link], static: bool) -> None:
        for link in links:
            if not link.is_sound:
                continue
            self.frames.update((link.parent, link.child))
            if not static:
                self._static.pop(link.child, None)
                self._record(link, self._moving.setdefault(link.child, []))
            else:
                self._static[link.child] = link
                if self._live:
                    self._moving.pop(link.child, None)
                    self._late.pop(link.child, None)

    def follow(self, stamp: int) -> None:
        """Of the frame in hand. It stands for the clock, at whose jumps tf forgets everything."""
        self._now = stamp
        for child in list(self._late):
            self._restart_if_due(child)

    def look_up(self, target: str, source: str, stamp: int, longest_gap: float = math.inf) -> Transform:
        """From `source` to `target`. Links that are over `longest_gap` seconds apart are not interpolated."""
        if self._live and stamp <= 0:
            moving = (frame for way in self._route(target, source, 2**63) for frame in way)
            stamp = min(
                (self._moving[frame][-1].stamp for frame in moving if frame not in self._static), default=0
            )
        up, down = self._route(target, source, stamp)
        steps = [self._to_parent(frame, stamp, longest_gap) for frame in up]
        steps += [self._to_parent(frame, stamp, longest_gap).inverse() for frame in reversed(down)]
        return functools.reduce(Transform.then, steps) if steps else Transform.identity()

    def _record(self, link: Link, history: list[Link]) -> None:
        if self._live and history and link.stamp < history[-1].stamp - _JUMP:
            _insert(link, self._late.setdefault(link.child, []), forgets=True)
        else:
            self._late.pop(link.child, None)
        _insert(link, history, forgets=self._live)
        if link.child in self._late:
            self._restart_if_due(link.child)

    def _restart_if_due(self, child: str) -> None:
        late, now = self._late[child], self._now
        if now and late[0].stamp - _JUMP < now < min(
            late[-1].stamp + _JUMP, self._moving[child][-1].stamp - _JUMP
        ):
            self._moving[child] = self._late.pop(child)

    def _route(self, target: str, source: str, stamp: int) -> tuple[list[str], list[str]]:
        """The frames below their common ancestor, from the source and from the target."""
        up, down = self._ancestry(source, stamp), self._ancestry(target, stamp)
        for place, frame in enumerate(up):
            if frame in down:
                return up[:place], down[: down.index(frame)]
        unknown = [repr(frame) for frame in (source, target) if frame not in self.frames]
        why = f"tf has no frame {' or '.join(unknown)}" if unknown else "tf does not connect them"
        raise UnconnectedError(f"no transform from {source!r} to {target!r}: {why}")

    def _ancestry(self, frame: str, stamp: int) -> list[str]:
        frames: list[str] = []
        while frame not in frames:
            frames.append(frame)
            if frame in self._static:
                frame = self._static[frame].parent
            elif frame in self._moving:
                frame = self._around(frame, stamp)[0].parent
        return frames

    def _around(self, child: str, stamp: int) -> list[Link]:
        """The last link up to the stamp and the first after it, as far as there are any."""
        history = self._moving[child]
        after = _first_from(history, stamp + 1)
        return history[max(after - 1, 0) : after + 1]

    def _to_parent(self, child: str, stamp: int, longest_gap: float) -> Transform:
        if link := self._static.get(child):
            return _as_transform(link.translation, link.quaternion)
        around = self._around(child, stamp)
        before, after = around[0], around[-1]
        if not before.stamp <= stamp <= after.stamp:
            first, last = (self._moving[child][end].stamp / 1e9 for end in (0, -1))
            raise MissingTransformError(
                f"no transform from {child!r} to {before.parent!r} at {stamp / 1e9:.3f} s: "
                f"tf has it from {first:.3f} to {last:.3f} s"
            )
        if stamp == before.stamp or before.parent != after.parent:
            return _as_transform(before.translation, before.quaternion)
        if (gap := (after.stamp - before.stamp) / 1e9) > longest_gap:
            raise MissingTransformError(f"tf has a gap of {gap:.1f} s from {child!r} to {before.parent!r}")
        share = (stamp - before.stamp) / (after.stamp - before.stamp)
        translation = _mix(before.translation, 1 - share, after.translation, share)
        return _as_transform(translation, _slerp(before.quaternion, after.quaternion, share))


def _insert(link: Link, history: list[Link], forgets: bool) -> None:
    oldest = history[-1].stamp - _HISTORY if forgets and history else -math.inf
    del history[: _first_from(history, oldest)]
    if link.stamp >= oldest:
        history[_first_from(history, link.stamp) : _first_from(history, link.stamp + 1)] = [link]


def _first_from(history: list[Link], stamp: float) -> int:
    return bisect.bisect_left(history, (stamp,))


def _mix(a: Vector, a_weight: float, b: Vector, b_weight: float) -> Vector:
    return tuple(a_weight * p + b_weight * q for p, q in zip(a, b, strict=True))


def _slerp(a: Vector, b: Vector, share: float) -> Vector:
    """The shorter way round. The result is not normalised."""
    cosine = sum(p * q for p, q in zip(a, b, strict=True)) / (math.hypot(*a) * math.hypot(*b))
    angle = max(math.acos(min(abs(cosine), 1)), 1e-9)
    return _mix(a, math.sin((1 - share) * angle), b, math.copysign(math.sin(share * angle), cosine))


_as_transform = functools.lru_cache(maxsize=256)(Transform.from_quaternion)  # for the static links
