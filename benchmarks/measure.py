"""The data, the clocks, and the record of results."""

import contextlib
import functools
import os
import subprocess
import sys
import time
from pathlib import Path

import cv2
import numpy as np

ROOT = Path(__file__).parents[1]
ASSETS = Path(os.environ.get("GPU_PERCEPTION_ASSETS", ROOT.parent / "shared"))
LIDAR_MODEL, POSE_MODEL = ASSETS / "models/mininet", ASSETS / "models/yolo11n-pose.onnx"
DETECTOR_MODEL = ASSETS / "models/yolox_nano.onnx"
SCAN_FILES = sorted((ASSETS / "data/kitti/velodyne").glob("*.bin"))

sys.path.append(str(ROOT / "test"))  # for its harness and readers


@functools.cache
def scans():
    return [np.fromfile(path, np.float32).reshape(-1, 4) for path in SCAN_FILES]


@functools.cache
def drive():
    """The scans of KITTI's labelled drive, each with its stamp."""
    from support.drives import scorer

    tools, folder = scorer(ASSETS), ASSETS / "data/drives/kitti_0000"
    frames = tools["read_drive"](folder)["frames"]
    return [(tools["read_scan"](folder / one["scan"]), one["stamp"]) for one in frames]


def there_and_back():
    """That drive's scans, so that they can repeat without a jump."""
    scans = [scan for scan, _ in drive()]
    return scans + scans[-2:0:-1]


@functools.cache
def photos(width=1920, height=1080):
    return [
        cv2.resize(cv2.imread(str(path)), (width, height))
        for path in sorted((ASSETS / "data/photos").iterdir())
    ]


def summary(milliseconds):
    p50, p99 = np.percentile(milliseconds, [50, 99]).round(4).tolist()
    return {"p50": p50, "p99": p99, "runs": len(milliseconds)}


def wall_time(work, inputs, runs=300):
    """`work` must wait for the GPU itself. The inputs rotate, and the first rounds only warm up."""
    return summary(_wall_times(work, inputs, runs))


def _wall_times(work, inputs, runs):
    times, warm_up = [], max(runs // 10, 2)
    for run in range(warm_up + runs):
        start = time.perf_counter()
        work(inputs[run % len(inputs)])
        times.append(1000 * (time.perf_counter() - start))
    return times[warm_up:]


def in_turns(samplers, turns=10):
    """Each sampler gives a few times. They take turns, so that a slow spell of the host hits all alike."""
    times = {name: [] for name in samplers}
    for _ in range(turns):
        for name, sample in samplers.items():
            times[name] += sample()
    return {name: summary(own) for name, own in times.items()}


def wall_times(jobs):
    """As `wall_time` for several (work, inputs) by name, in turns."""
    return in_turns({name: functools.partial(_wall_times, *job, 60) for name, job in jobs.items()})


@contextlib.contextmanager
def cores(count):
    """For this thread, and for the threads and processes that it starts."""
    allowed = os.sched_getaffinity(0)
    os.sched_setaffinity(0, sorted(allowed)[-count:])
    try:
        yield
    finally:
        os.sched_setaffinity(0, allowed)


def device_time(enqueue, inputs, runs=50):
    """Between CUDA events, queued behind a busy GPU so that Python's time to launch is left out."""
    import cupy

    ballast, times = cupy.empty(2**30, np.uint8), []
    for run in range(5 + runs):
        for _ in range(4):
            ballast.fill(run)  # also pushes the inputs out of the cache
        start, end = cupy.cuda.Event(), cupy.cuda.Event()
        start.record()
        enqueue(inputs[run % len(inputs)])
        end.record()
        end.synchronize()
        times.append(cupy.cuda.get_elapsed_time(start, end))
    return summary(times[5:])


def gpu_megabytes(processes):
    query = ["nvidia-smi", "--query-compute-apps=pid,used_memory", "--format=csv,noheader,nounits"]
    used = dict(map(int, row.split(",")) for row in subprocess.check_output(query, text=True).splitlines())
    return sum(used[process.pid] for process in processes)


class Results(dict):
    """By name: a summary or a count, perhaps with `check`, how it compares with our result; or `missing`."""

    def __setitem__(self, name, result):
        super().__setitem__(name, result)
        print(f"{name}: {result}", flush=True)

    def update(self, results):
        for name, result in results.items():
            self[name] = result

    @contextlib.contextmanager
    def unless_missing(self, name):
        """Yields the function that records `name`. A missing package or file is recorded instead."""
        try:
            yield functools.partial(self.__setitem__, name)
        except (ImportError, OSError) as error:
            self[name] = {"missing": str(error)}
