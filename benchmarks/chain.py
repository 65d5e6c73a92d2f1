"""The default chain along KITTI's drive: in one call, from topic to topic, and as a command."""

import functools
import itertools
import pickle
import re
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from measure import ASSETS, cores, drive, in_turns, summary, there_and_back, wall_time
from support.drives import scorer
from topics import PEERS, clouds, connect, new_robot, round_trips, stream

from gpu_perception import Cloud
from gpu_perception.core.memory import tune_memory
from gpu_perception.core.settings import Values
from gpu_perception.gpu.device import choose_device
from gpu_perception.io import open_recording
from gpu_perception.pipelines import Matcher, Parts
from gpu_perception.pipelines.chain import Chain
from gpu_perception.pipelines.parameters import read_parameters
from gpu_perception.pipelines.wiring import CLUSTERER, LIDAR, MAPPER
from gpu_perception.wire import Header
from gpu_perception.wire.sensor import decode_cloud

_MESSAGES = {CLUSTERER: ("tracks", "detections"), MAPPER: ("scan", "grid")}


class DefaultChain:
    """What `lidar.launch.py track:=true map:=true` does with a scan, up to the bytes of its messages."""

    def __init__(self, device):
        parameters, values = read_parameters("auto", None), Values({"track": True, "device": device})
        for step in LIDAR:
            values |= parameters[step.name]
        self.parts, self._matcher, self._clock = (
            Parts(values),
            Matcher(live=False, kept=8),
            itertools.count(1),
        )
        self._pipelines = dict(zip(LIDAR, Chain(self.parts, LIDAR)._pipelines, strict=True))
        self._sources = {step: step.source_among(LIDAR) for step in LIDAR}

    def __call__(self, points):
        header, outputs = Header.at(next(self._clock) * 10**8, "lidar"), {}
        for step, pipeline in self._pipelines.items():
            if source := self._sources[step]:
                frame = outputs[source]["points"].source or outputs[source]["points"].value()
            else:
                frame = Cloud.from_array(points)
            for name, other in step.links.items():
                self._matcher.add(pipeline.linked[name], (header, outputs[other][name].value()))
            outputs[step] = pipeline.process(self._matcher.match((header, frame), pipeline.tf_frames, bool))
        return [
            outputs[step][name].message()
            for step in outputs.keys() & _MESSAGES
            for name in _MESSAGES[step]
            if name in outputs[step]  # a map pauses for an empty scan
        ]


def in_one_call(results):
    scans = there_and_back()
    tune_memory()  # as the nodes do
    results["the default chain, in one call"] = wall_time(DefaultChain("cuda"), scans, 4 * len(scans))
    with results.unless_missing("floor: the default chain's kernels") as record:
        record(_kernel_time(DefaultChain("cuda"), scans))
    jitter = np.random.default_rng(0).normal(0, 0.02, (10, 1, 4)).astype(np.float32)
    tenfold = [(scan + jitter).reshape(-1, 4) for scan in scans[:66]]
    results["the default chain, ten times the points"] = wall_time(DefaultChain("cuda"), tenfold, 60)


def _kernel_time(chain, scans):
    """PyTorch's profiler sees every kernel of the process."""
    from torch.profiler import ProfilerActivity, profile

    chain(scans[0])
    with profile(activities=[ProfilerActivity.CUDA]) as profiler:
        for scan in scans[1:]:
            chain(scan)
    kernels = [one for one in profiler.key_averages() if one.device_time_total and "Memcpy" not in one.key]
    milliseconds = sum(one.device_time_total for one in kernels) / 1000 / len(scans[1:])
    launches = sum(one.count for one in kernels) / len(scans[1:])
    return {"p50": round(milliseconds, 3), "check": f"a mean, of {launches:.0f} kernels"}


def without_a_gpu(results):
    """The launch file on two cores, with scans at 10 Hz."""
    from sensor_msgs.msg import PointCloud2

    scans = there_and_back()
    for name, maps in ("64 beams", False), ("16 beams and a map", True):
        feed = clouds(list(map(_16_beams, scans)) if maps else scans)
        with new_robot() as robot:
            with cores(2):
                launch = robot.launch("lidar", device="cpu", track=True, map=maps)
            robot.until(lambda: launch.output.count("ready on") == (5 if maps else 3))  # noqa: B023
            publisher, inboxes = connect(robot, ("points", PointCloud2), _outputs(maps))
            timing = summary(round_trips(robot, publisher, inboxes, feed, 100))
            counts, _ = stream(robot, [(publisher, feed, 10)], inboxes, 20)
            results[f"two cores, {name}"] = timing | {"lost": round(1 - min(counts) / 200, 4)}


def _16_beams(scan):
    """KITTI lists its points beam by beam, and each starts straight ahead."""
    left = scan[:, 1] >= 0
    beams = np.cumsum(np.append(False, left[1:] & ~left[:-1] & (scan[1:, 0] > 0)))
    return scan[beams % 4 == 0]


def _outputs(maps):
    from nav_msgs.msg import OccupancyGrid
    from sensor_msgs.msg import LaserScan, PointCloud2
    from vision_msgs.msg import Detection3DArray

    of_map = {"obstacle_mapper/scan": LaserScan, "obstacle_mapper/grid": OccupancyGrid}
    return {"lidar/tracks": PointCloud2, "lidar/detections": Detection3DArray} | (of_map if maps else {})


def on_topics(results):
    from sensor_msgs.msg import PointCloud2

    source, outputs = ("points", PointCloud2), _outputs(maps=True)
    with new_robot() as robot, new_robot() as other, tempfile.NamedTemporaryFile() as file:
        launch = robot.launch("lidar", device=choose_device("auto").kind, track=True, map=True)
        robot.until(lambda: launch.output.count("ready on") == len(LIDAR))
        (publisher, inboxes), feed = connect(robot, source, outputs), clouds()
        round_trips(robot, publisher, inboxes, feed, 30)
        answers = [(*output, inbox[0]) for output, inbox in zip(outputs.items(), inboxes, strict=True)]
        Path(file.name).write_bytes(pickle.dumps((source, answers)))
        other.start([sys.executable, PEERS, other.namespace, "echo", file.name])
        ours = functools.partial(round_trips, robot, publisher, inboxes, feed, 30)
        echo = functools.partial(round_trips, other, *connect(other, source, outputs), clouds(), 30)
        results.update(in_turns({"the default chain": ours, "floor: echo for the default chain": echo}))


def as_a_command(results):
    with tempfile.TemporaryDirectory() as folder:
        scorer(ASSETS)["write_bag"](
            ASSETS / "data/drives/kitti_0000", bag := Path(folder, "bag"), odometry=False
        )
        words = "gpu-perception", "cluster", bag, "-o", Path(folder, "out"), "--track", "--only", "detections"
        runs = [_run(words) for _ in range(3)]
        results["the command"] = summary([total for total, _ in runs])
        results["the command, a frame"] = summary([sum(steps.values()) for _, steps in runs])
        results["the command's steps"] = runs[-1][1]
        results["the command, reading a frame"] = _reading(bag)
        results["the command with a video"] = summary([_run([*words, "--video"])[0]])
        results["the drive"] = {"p50": round(1000 * (drive()[-1][1] - drive()[0][1]))}


def _reading(bag):
    """From the file to a cloud on the host."""
    messages = open_recording(str(bag)).read(["/points"])
    return wall_time(lambda _: decode_cloud(next(messages).data), [None], 130)


def _run(words):
    """Its milliseconds, and each step's for a frame."""
    start = time.perf_counter()
    rows = re.findall(r"(?m)^(\w+) +([\d.]+) ", subprocess.check_output(words, text=True))
    return 1000 * (time.perf_counter() - start), {step: float(median) for step, median in rows}
