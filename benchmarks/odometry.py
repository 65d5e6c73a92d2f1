"""Odometry beside KISS-ICP from PyPI: its speed, and its drift."""

import time

import numpy as np
from measure import cores, drive, in_turns, summary
from support import data, worlds

from gpu_perception import LidarOdometry

_STRETCH = 20  # metres


def _ours(device):
    odometry = LidarOdometry(device=device)
    return lambda points, stamp: odometry(points, stamp).pose


def _kiss_icp():
    """With its defaults. It takes float64, which `_for_kiss_icp` makes beforehand."""
    from kiss_icp.config import load_config
    from kiss_icp.kiss_icp import KissICP

    config = load_config(None)
    config.data.deskew = False
    odometry = KissICP(config)

    def register(points, _stamp):
        odometry.register_frame(points, np.zeros(0))
        return odometry.last_pose.copy()

    return register


def _for_kiss_icp(frames):
    return [(np.ascontiguousarray(points[:, :3], float), stamp) for points, stamp in frames]


def _timed(odometry, frames):
    times = []
    for frame in frames:
        start = time.perf_counter()
        odometry(*frame)
        times.append(1000 * (time.perf_counter() - start))
    return times[5:]


def speed(results):
    import cupy

    frames = drive()
    resident = [(cupy.asarray(points), stamp) for points, stamp in frames]
    jobs = {
        "odometry, on the device": (lambda: _ours("cuda"), resident),
        "odometry, host to host": (lambda: _ours("cuda"), frames),
    }
    with results.unless_missing("KISS-ICP"):
        _kiss_icp()
        jobs["KISS-ICP"] = _kiss_icp, _for_kiss_icp(frames)
    samplers = {name: lambda job=job: _timed(job[0](), job[1]) for name, job in jobs.items()}
    results.update(in_turns(samplers, turns=3))


def on_two_cores(results):
    with cores(2):
        results["odometry on two cores"] = summary(_timed(_ours("cpu"), drive()))


def _drift(poses, reference):
    """The mean error at the end of all stretches, as a share of their length."""
    poses, reference = np.array(poses), np.array(reference)
    way = np.r_[0, np.linalg.norm(np.diff(reference[:, :3, 3], axis=0), axis=1).cumsum()]
    ends = np.searchsorted(way, way + _STRETCH)
    starts = np.flatnonzero(ends < len(way))
    ours, theirs = (np.linalg.inv(one[starts]) @ one[ends[starts]] for one in (poses, reference))
    return round(float(np.linalg.norm((ours - theirs)[:, :3, 3], axis=1).mean() / _STRETCH), 5)


def _both(frames):
    ours, theirs = _ours("auto"), _kiss_icp()
    return [ours(*frame) for frame in frames], [theirs(*frame) for frame in _for_kiss_icp(frames)]


def drift(results):
    results["odometry on KITTI"] = {"from_kiss_icp": _drift(*_both(drive()))}
    truth = [
        data.pose(t * t + 4 * t, np.sin(t), 1.8, pitch=np.sin(5 * t), yaw=5 * t) for t in np.arange(60) / 10
    ]
    frames = [
        (worlds.cast(worlds.street(), "64 beams", pose, n).points, n / 10) for n, pose in enumerate(truth)
    ]
    for method, poses in zip(("odometry", "KISS-ICP"), _both(frames), strict=True):
        results[f"{method} on Ray-cast"] = {"drift": _drift(poses, truth)}
