"""Two 128-beam scans and a 1280 × 720 depth image, merged, deskewed and mapped; and the map of a drive."""

import functools
import itertools

import cv2
import numpy as np
from measure import ASSETS, drive, wall_time, wall_times
from support import data, rigs

from gpu_perception import Cloud, CloudMerger, LidarOdometry, LidarSegmenter, ObstacleMapper, Reading
from gpu_perception.gpu.arrays import to_device

_OUSTER = np.dtype(
    {
        "names": ["x", "y", "z", "intensity", "t"],
        "formats": [*"ffff", "u4"],
        "offsets": [0, 4, 8, 16, 20],
        "itemsize": 48,
    }
)
_MOUNTS = data.pose(1, 0, 1.8), data.pose(-1, 0, 1.8, yaw=180)
_CAR = -2, -1.3, -2, 2.8, 1.3, 0.5  # KITTI's, around its lidar
_STEP = 0.02  # seconds between the poses that odometry gives
_PATH = rigs.on_a_curve(np.arange(7) * _STEP, speed=2.5, turn_rate=0.2)


def _frames(times=1, pinned=False):
    """Real scans in the driver's layout, and the real office enlarged, with so many times the points."""
    clouds, place = [], _in_pinned_memory if pinned else np.array
    for points in data.read_packed_scans(ASSETS, "ouster/moving/*.npz"):
        records = np.zeros((128, 1024), _OUSTER)
        records["x"], records["y"], records["z"], records["intensity"] = points.T.reshape(4, 128, 1024)
        records["t"] = np.arange(1024) * 97656
        clouds.append(Cloud.from_array(place(np.repeat(records, times, axis=0))))
    office, size = rigs.office(ASSETS)[1], (round(1280 * times**0.5), round(720 * times**0.5))
    depth = cv2.resize(
        np.nan_to_num(1000 * office.data).astype(np.uint16), size, interpolation=cv2.INTER_NEAREST
    )
    return [(clouds[i - 1], clouds[i], office._replace(data=place(depth))) for i in range(3)]


def _in_pinned_memory(array):
    """As nodes take their messages."""
    import cupyx

    copy = cupyx.empty_like_pinned(array)
    copy[...] = array
    return copy


def _poses_at(path, seconds):
    before, share = np.divmod(seconds / _STEP, 1)
    before = before.astype(int)
    return path[before] + (path[before + 1] - path[before]) * share[:, None, None]


class _Steps:
    """The labels are made beforehand, so that only merging and mapping count."""

    def __init__(self, device, frames):
        self._merge, self._map = (
            CloudMerger(device=device, ego_box=rigs.EGO_BOX),
            ObstacleMapper(device=device),
        )
        self._segment, self._on_gpu = LidarSegmenter(device=device), device == "cuda"
        self._paths = [functools.partial(_poses_at, _PATH @ mount) for mount in _MOUNTS]
        self._labels = {id(frame): self._segment(self.merge(frame)) for frame in frames}

    def merge(self, frame, to_host=False):
        *scans, depth = frame
        lidars = [
            Reading(scan, at).moving(path) for scan, at, path in zip(scans, _MOUNTS, self._paths, strict=True)
        ]
        return self._merge([*lidars, depth], keep_on_device=self._on_gpu and not to_host)

    def merge_and_map(self, frame):
        labelled = self._labels[id(frame)]
        return self._map(self.merge(frame), labelled.labels, heights=labelled.heights)

    def with_ground(self, frame):
        labelled = self._segment(cloud := self.merge(frame))
        return self._map(cloud, labelled.labels, heights=labelled.heights)


def _uploads():
    import cupy

    target = cupy.empty(2**23, np.uint8)

    def upload(frame):
        for part in frame:
            target.data.copy_from_host_async(part.data.ctypes.data, part.data.nbytes)
        cupy.cuda.get_current_stream().synchronize()

    return upload


def merge_and_map(results):
    frames = _frames()
    ours, plain = _Steps("cuda", frames), _Steps("cpu", frames)
    jobs = {
        "floor: upload three sensors": _uploads(),
        "merge three sensors, host to device": ours.merge,
        "merge three sensors, host to host": functools.partial(ours.merge, to_host=True),
        "merge and map, host to host": ours.merge_and_map,
        "merge, ground and map, host to host": ours.with_ground,
    }
    results.update(wall_times({name: (work, frames) for name, work in jobs.items()}))
    pinned = _frames(pinned=True)
    jobs = {
        "floor: upload them from pinned memory": _uploads(),
        "merge and map from pinned memory": _Steps("cuda", pinned).merge_and_map,
    }
    results.update(wall_times({name: (work, pinned) for name, work in jobs.items()}))
    same = np.array_equal(*(steps.merge_and_map(frames[0]).grid.cells for steps in (ours, plain)))
    check = f"our CPU code; {'the same' if same else 'another'} grid"
    results["merge and map in NumPy"] = wall_time(plain.merge_and_map, frames, 12) | {"check": check}
    frames = _frames(10)
    results["merge and map ten times the points, host to host"] = wall_time(
        _Steps("cuda", frames).merge_and_map, frames, 30
    )


@functools.cache
def labelled_drive(device):
    """KITTI's, as the mapper's arguments, with the scans where that device has them."""
    segment, odometry = LidarSegmenter(device=device, remember_floor=True), LidarOdometry(device=device)
    frames = []
    for scan, stamp in drive():
        points = to_device(scan) if device == "cuda" else scan
        ground, pose = segment(points), odometry(points, stamp).pose
        frames.append(
            {"points": points, "labels": ground.labels, "heights": ground.heights, "transform": pose}
        )
    return frames


def driving(device, **settings):
    """Maps the drive's next frame with each call: to its end, back, and so on."""
    mapper, clock = ObstacleMapper(device=device, ego_box=_CAR, **settings), itertools.count()
    frames = itertools.cycle(labelled_drive(device) + labelled_drive(device)[::-1])
    return lambda _=None: mapper(**next(frames), time=next(clock) / 10)


def remember(results):
    jobs = {
        "map a scan with memory": driving("cuda"),
        "the same with ten times the cells": driving("cuda", map_range=38),
    }
    results.update(wall_times({name: (work, [None]) for name, work in jobs.items()}))
    results["map a scan with memory in NumPy"] = wall_time(driving("cpu"), [None], 30) | {
        "check": "our CPU code"
    }
