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
from measure import ASSETS, drive, in_turns, summary, two_cores, wall_time
from support.drives import scorer
from topics import PEERS, clouds, connect, new_robot, round_trips

from gpu_perception import Cloud
from gpu_perception.core.settings import Values
from gpu_perception.gpu.device import choose_device
from gpu_perception.pipelines import Matcher, Parts
from gpu_perception.pipelines.chain import Chain
from gpu_perception.pipelines.parameters import read_parameters
from gpu_perception.pipelines.wiring import CLUSTERER, LIDAR, MAPPER, MERGER, ODOMETRY, SEGMENTER
from gpu_perception.wire import Header

_MESSAGES = {CLUSTERER: ("tracks", "detections"), MAPPER: ("scan", "grid")}


class DefaultChain:
    """What `lidar.launch.py track:=true map:=true` does with a scan, up to the bytes of its messages."""

    def __init__(self, device, steps=LIDAR):
        parameters, values = read_parameters("auto", None), Values({"track": True, "device": device})
        for step in steps:
            values |= parameters[step.name]
        self.parts, self._matcher, self._clock = (
            Parts(values),
            Matcher(live=False, kept=8),
            itertools.count(1),
        )
        self._pipelines = dict(zip(steps, Chain(self.parts, steps)._pipelines, strict=True))
        self._sources = {step: step.source_among(steps) for step in steps}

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


def there_and_back():
    scans = [scan for scan, _ in drive()]
    return scans + scans[-2:0:-1]


def in_one_call(results):
    scans = there_and_back()
    results["the default chain, in one call"] = wall_time(DefaultChain("cuda"), scans, 2 * len(scans))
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


@two_cores()
def without_a_gpu(results):
    scans = there_and_back()
    tracks = DefaultChain("cpu", [ODOMETRY, SEGMENTER, CLUSTERER])
    results["odometry, ground and tracks on two cores"] = wall_time(tracks, scans, 140)
    with_map = DefaultChain("cpu", [MERGER, ODOMETRY, SEGMENTER, CLUSTERER, MAPPER])
    results["the default chain on two cores, 16 beams"] = wall_time(
        with_map, list(map(_16_beams, scans)), 140
    )


def _16_beams(scan):
    """KITTI lists its points beam by beam, and each starts straight ahead."""
    left = scan[:, 1] >= 0
    beams = np.cumsum(np.append(False, left[1:] & ~left[:-1] & (scan[1:, 0] > 0)))
    return scan[beams % 4 == 0]


def on_topics(results):
    from nav_msgs.msg import OccupancyGrid
    from sensor_msgs.msg import LaserScan, PointCloud2
    from vision_msgs.msg import Detection3DArray

    source, outputs = (
        ("points", PointCloud2),
        {"lidar/tracks": PointCloud2, "lidar/detections": Detection3DArray},
    )
    outputs |= {"obstacle_mapper/scan": LaserScan, "obstacle_mapper/grid": OccupancyGrid}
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
        for name, more in ("cluster --track", ()), ("cluster --track --video", ("--video",)):
            times = []
            for _ in range(3):
                start = time.perf_counter()
                table = subprocess.check_output([*words, *more], text=True)
                times.append(1000 * (time.perf_counter() - start))
            steps = ", ".join(" ".join(row) for row in re.findall(r"(?m)^(\w+) +([\d.]+) ", table))
            results[name] = summary(times) | {"check": f"ms a frame: {steps}"}
