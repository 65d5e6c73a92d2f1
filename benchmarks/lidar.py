"""The lidar stages, their floors and their peers."""

import itertools
import subprocess
import tempfile
import tracemalloc

import numpy as np
from measure import (
    ASSETS,
    LIDAR_MODEL,
    SCAN_FILES,
    cores,
    device_time,
    scans,
    summary,
    wall_time,
    wall_times,
)
from support.drives import Chain, cameras_called, road_detector, scorer, view_of

from gpu_perception import EuclideanClusterer, LidarSegmenter, ObjectTracker

_ALL_PAIRS = """
extern "C" __global__ void count_neighbours(const float4* points, int count, int* neighbours) {
  __shared__ float4 tile[256];
  const int i = blockIdx.x * 256 + threadIdx.x;
  const float4 p = points[min(i, count - 1)];
  int found = 0;
  for (int first = 0; first < count; first += 256) {
    tile[threadIdx.x] = first + threadIdx.x < count ? points[first + threadIdx.x] : make_float4(1e9, 0, 0, 0);
    __syncthreads();
    #pragma unroll 32
    for (const float4 q : tile) {
      const float x = p.x - q.x, y = p.y - q.y, z = p.z - q.z;
      found += x * x + y * y + z * z < 0.25f;
    }
    __syncthreads();
  }
  if (i < count) neighbours[i] = found;
}"""


def time_stage(results, name, stage, frames, floors=None):
    import cupy

    jobs = {
        f"{name}, host to host": (stage, frames),
        f"{name}, on the device": (stage, [cupy.asarray(frame) for frame in frames]),
    }
    results.update(
        wall_times(jobs | {f"floor: {what}": (work, frames) for what, work in (floors or {}).items()})
    )


def bare_upload(frames):
    import cupy

    target = cupy.empty(max(frame.nbytes for frame in frames), np.uint8)

    def upload(frame):
        target.data.copy_from_host_async(frame.ctypes.data, frame.nbytes)
        cupy.cuda.get_current_stream().synchronize()

    return upload


def bare_engine(network):
    """Runs the network alone as a graph, and waits."""
    import cupy

    with cupy.cuda.Stream(non_blocking=True) as stream:
        stream.begin_capture()
        network.enqueue()
        graph = stream.end_capture()
    return lambda _=None: (graph.launch(), cupy.cuda.get_current_stream().synchronize())


def clustering(results):
    import cupy

    cluster, resident = EuclideanClusterer(device="cuda"), [cupy.asarray(scan) for scan in scans()]
    time_stage(results, "cluster", cluster, scans(), {"upload a scan": bare_upload(scans())})
    cluster(resident[0])
    results["cluster, device time"] = device_time(lambda _: cluster._backend._program._graph.launch(), [0])
    tenfold = [
        cupy.vstack([scan + cupy.array([0, 0, 50 * i, 0], np.float32) for i in range(10)])
        for scan in resident
    ]
    results["cluster ten scans, on the device"] = wall_time(cluster, tenfold, 100)

    kernel, counts = cupy.RawKernel(_ALL_PAIRS, "count_neighbours"), cupy.empty(len(resident[0]), np.int32)
    timing = device_time(
        lambda scan: kernel((len(scan) // 256 + 1,), (256,), (scan, np.int32(len(scan)), counts)),
        resident[:1],
        10,
    )
    alone = (EuclideanClusterer(min_points=1, device="cuda")(scans()[0]).sizes == 1).sum()
    results["one all-pairs pass, device time"] = timing | {
        "check": f"{(counts == 1).sum()} lone points; ours {alone}"
    }


def pcl(results):
    with results.unless_missing("PCL") as record, tempfile.NamedTemporaryFile() as labels:
        cluster, times, equal = EuclideanClusterer(min_points=1, min_range=0), [], 0
        for path, scan in zip(SCAN_FILES, scans(), strict=True):
            version, elapsed = subprocess.check_output(["pcl_cluster", path, labels.name], text=True).split()
            times.append(float(elapsed))
            theirs, ours = np.fromfile(labels.name, np.int32), cluster(scan)
            equal += (
                len(set(zip(theirs.tolist(), ours.labels.tolist(), strict=True)))
                == len(ours)
                == theirs.max() + 1
            )
        record(
            summary(times) | {"check": f"PCL {version}; the same partition on {equal} of {len(times)} scans"}
        )


def tracking(results):
    """Small clusters are let in, so that there are enough."""
    segment, cluster = LidarSegmenter(), EuclideanClusterer(min_points=4)
    frames = [cluster(scan, segment(scan).labels) for scan in scans()]
    there_and_back, clock = frames + frames[-2:0:-1], iter(range(10**6))

    def timed(track):
        timing = wall_time(lambda clusters: track(clusters, next(clock) / 10), there_and_back)
        return timing | {"check": f"the largest of at least {min(map(len, frames))} clusters"}

    results["track 200 objects, host to host"] = timed(ObjectTracker(max_tracks=200, device="cuda"))
    results["track 200 objects on the CPU"] = timed(ObjectTracker(max_tracks=200, device="cpu"))
    results["ground, cluster and track, host to host"] = _along_the_drive(None, "cuda")
    results["the same with road, host to host"] = _along_the_drive("road", "cuda")


def _along_the_drive(preset, device):
    """Odometry, ground, objects and tracks over KITTI's labelled drive, with its poses as the prior."""
    tools, folder, chain = scorer(ASSETS), ASSETS / "data/drives/kitti_0000", Chain(preset, device)
    frames = tools["read_drive"](folder)["frames"]
    inputs = [
        (tools["read_scan"](folder / one["scan"]), one["stamp"], np.array(one["pose"])) for one in frames
    ]
    return wall_time(lambda frame: chain.objects(*frame), inputs, 140)


def naming(results):
    """Along KITTI's drive, with clusters on the GPU as a node has them, and the picture before each scan."""
    tools, folder = scorer(ASSETS), ASSETS / "data/drives/kitti_0000"
    chain = Chain("road", "cuda", **cameras_called("camera"))
    namer = chain.stages["name"]
    detect, frames, times = road_detector(ASSETS, "cuda"), tools["read_drive"](folder)["frames"], []
    for before, frame in itertools.pairwise(frames):
        view = view_of(before, detect, folder)
        moved = np.array(view.transform) @ np.linalg.inv(before["pose"]) @ frame["pose"]
        points, busy = tools["read_scan"](folder / frame["scan"]), namer.busy_time
        chain.objects(points, frame["stamp"], frame["pose"], views=[view._replace(transform=moved, lag=0.1)])
        times.append(1000 * (namer.busy_time - busy))
    results["name a scan's objects"] = summary(times[5:]) | {
        "check": f"{np.mean(times[5:]):.2f} ms on average"
    }


def ground(results):
    time_stage(results, "ground", LidarSegmenter(device="cuda"), scans())
    results["ground on the CPU"] = wall_time(LidarSegmenter(device="cpu"), scans(), 30)
    with results.unless_missing("Patchwork++") as record:
        import pypatchworkpp

        record(wall_time(pypatchworkpp.patchworkpp(pypatchworkpp.Parameters()).estimateGround, scans(), 30))


def network(results):
    segment = LidarSegmenter(LIDAR_MODEL, device="cuda")
    engine = segment._network._backend._program._steps[3]
    run_engine = bare_engine(engine)
    time_stage(results, "segment", segment, scans(), {"the bare lidar engine": run_engine})
    with results.unless_missing("NumPy projection and PyTorch kNN") as record:
        from peers import usual_rangenet

        usual = usual_rangenet(segment._network.folder, engine, run_engine)
        agreement = (usual(scans()[0]) == segment(scans()[0]).labels).mean()
        record(wall_time(usual, scans(), 40) | {"check": f"{agreement:.2%} of the labels are ours"})


@cores(2)
def on_two_cores(results):
    segment = LidarSegmenter(device="cpu")
    cluster = EuclideanClusterer(device="cpu")
    track = ObjectTracker(device="cpu")
    tracemalloc.start()
    cluster(scans()[0])
    peak = tracemalloc.get_traced_memory()[1] / 2**20
    tracemalloc.stop()
    results["cluster on the CPU"] = wall_time(cluster, scans(), 12) | {"check": f"{peak:.0f} MB at most"}
    clock = iter(range(10**6))
    chain = wall_time(lambda scan: track(cluster(scan, segment(scan).labels), next(clock) / 10), scans(), 24)
    results["ground, cluster and track on two cores"] = chain
    results["the same with the preset road"] = _along_the_drive("road", "cpu")
