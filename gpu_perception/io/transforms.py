"""The transforms that a bag recorded, looked up as tf would."""

import bisect
from collections import defaultdict
from typing import NamedTuple

import numpy as np
from scipy.spatial.transform import Rotation, Slerp

from ..errors import FrameError, SettingError
from ..frames import Transform
from ..gpu.arrays import HostArray
from ..wire import Header
from ..wire.types import TRANSFORMS
from .bags import BagRecording
from .message_types import type_store
from .recording import is_latched


class _Sample(NamedTuple):
    stamp: int | None
    """Nanoseconds; None: at any time."""
    parent: str
    translation: tuple[float, ...]
    quaternion: tuple[float, ...]


class RecordedTransforms:
    def __init__(self, bag: BagRecording) -> None:
        by_stamp: dict[str, dict[int | None, _Sample]] = defaultdict(dict)
        for message in bag.read(bag.topics_of(TRANSFORMS)):
            for link in type_store().deserialize_cdr(message.data, TRANSFORMS).transforms:  # type: ignore[attr-defined]
                when, t, q = link.header.stamp, link.transform.translation, link.transform.rotation
                stamp = None if is_latched(message.topic) else when.sec * 10**9 + when.nanosec
                if np.isfinite([t.x, t.y, t.z]).all() and abs(q.x**2 + q.y**2 + q.z**2 + q.w**2 - 1) < 0.01:
                    sample = _Sample(
                        stamp, link.header.frame_id.lstrip("/"), (t.x, t.y, t.z), (q.x, q.y, q.z, q.w)
                    )
                    by_stamp[link.child_frame_id.lstrip("/")][stamp] = sample
        self._links = {
            child: [samples[None]] if None in samples else sorted(samples.values())
            for child, samples in by_stamp.items()
        }

    def require(self, frame: str) -> None:
        frames = {*self._links, *(sample.parent for samples in self._links.values() for sample in samples)}
        if frame.lstrip("/") not in frames:
            raise SettingError(
                f"the bag has no frame {frame!r}; its frames are: {', '.join(sorted(frames)) or 'none'}"
            )

    def look_up(self, target: str, header: Header) -> Transform | None:
        """From the header's frame to `target`, at its stamp. None if there is nothing to transform."""
        source, target = header.frame_name, target.lstrip("/")
        if target in ("", source):
            return None
        stamp = header.nanoseconds
        up, down = self._ancestry(source, stamp), self._ancestry(target, stamp)
        common = next((frame for frame in up if frame in down), None)
        if common is None:
            raise FrameError(f"no transform leads from {source!r} to {target!r}")
        matrix = np.linalg.inv(self._climb(down[: down.index(common)], stamp)) @ self._climb(
            up[: up.index(common)], stamp
        )
        return Transform(matrix[:3, :3], matrix[:3, 3])

    def _ancestry(self, frame: str, stamp: int) -> list[str]:
        frames: list[str] = []
        while frame not in frames:
            frames.append(frame)
            frame = self._around(frame, stamp)[0].parent if frame in self._links else frame
        return frames

    def _around(self, child: str, stamp: int) -> list[_Sample]:
        samples = self._links[child]
        after = bisect.bisect(samples, stamp, key=lambda sample: sample.stamp or 0)
        return samples[max(after - 1, 0) : after + 1]

    def _climb(self, children: list[str], stamp: int) -> HostArray:
        """From the first to the last one's parent."""
        matrix = np.eye(4)
        for child in children:
            matrix = self._to_parent(child, stamp) @ matrix
        return matrix

    def _to_parent(self, child: str, stamp: int) -> HostArray:
        before, after = (self._around(child, stamp) * 2)[:2]
        share = 0.0
        if before.stamp is not None and after.stamp is not None and before.stamp != stamp:
            if not before.stamp < stamp < after.stamp:
                raise FrameError(f"the bag has no transform from {child!r} to {before.parent!r} at its stamp")
            share = (stamp - before.stamp) / (after.stamp - before.stamp)
        matrix = np.eye(4)
        matrix[:3, :3] = Slerp([0, 1], Rotation.from_quat([before.quaternion, after.quaternion]))(
            share
        ).as_matrix()
        matrix[:3, 3] = np.average(
            [before.translation, after.translation], axis=0, weights=[1 - share, share]
        )
        return matrix
