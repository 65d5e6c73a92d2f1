"""The rules of docs/python.md on streams, threads and memory."""

import contextlib
import gc
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from support import data, models
from support.references import assert_identical

from gpu_perception import (
    BrightnessFilter,
    Cloud,
    EuclideanClusterer,
    FrameError,
    Image,
    LidarSegmenter,
    ObjectTracker,
    ObstacleMapper,
    PoseDetector,
    SobelFilter,
)
from gpu_perception.gpu import arrays, pinned

LONG = 2 * 10**8  # clock cycles


def calls(tmp_path):
    """Of each stage, with its input."""
    points, picture = data.small_street(), data.noise(50, 70, 3)
    cluster, segment = EuclideanClusterer(device="cuda"), LidarSegmenter(device="cuda")
    network = LidarSegmenter(models.lidar_folder(tmp_path), device="cuda")
    pose = PoseDetector(**models.mirror_model(tmp_path / "pose.onnx", 8, 8), device="cuda")
    return [
        (lambda frame: cluster(frame).labels, points),
        (lambda frame: segment(frame).heights, points),
        (lambda frame: network(frame).labels, points),
        (lambda frame: ObjectTracker(device="cuda")(cluster(frame), 0).boxes, points),
        (lambda frame: pose(frame).keypoints, picture),
        (SobelFilter(device="cuda"), picture),
        (BrightnessFilter(device="cuda"), picture),
    ]


def keep_busy():
    """The current stream, for a tenth of a second."""
    import cupy

    code = 'extern "C" __global__ void spin(long long n) { for (n += clock64(); clock64() < n;) {} }'
    cupy.RawKernel(code, "spin")((1,), (1,), (np.int64(LONG),))


@pytest.mark.cuda
@pytest.mark.parametrize("on_own_stream", [False, True])
def test_pytorch_may_still_be_writing_an_input_and_may_use_all_at_once_afterwards(tmp_path, on_own_stream):
    import cupy

    torch = pytest.importorskip("torch")
    writer, reader = torch.cuda.Stream(), torch.cuda.Stream()  # both are non-blocking
    for call, frame in calls(tmp_path):
        expected, late = call(frame), torch.tensor(frame).cuda()
        tensor = torch.zeros_like(late)
        torch.cuda.synchronize()
        with torch.cuda.stream(writer), cupy.cuda.Stream(null=not on_own_stream, non_blocking=on_own_stream):
            torch.cuda._sleep(LONG)
            tensor.copy_(late)
            result = call(tensor)
            assert cupy.cuda.get_current_stream().done
            tensor.zero_()
        with torch.cuda.stream(reader):
            copy = torch.from_dlpack(result.view(np.uint8)).clone()
            assert_identical(copy.cpu().numpy().view(expected.dtype), expected)


@pytest.mark.cuda
def test_a_frames_bytes_may_change_once_it_is_uploaded():
    import cupy

    pixels = arrays.empty((512, 512), np.uint8, device=False)  # pinned, so a copy from it need not wait
    pixels[:] = 7
    with cupy.cuda.Stream(non_blocking=True):
        keep_busy()
        image = Image.from_array(pixels).to_device()
        pixels[:] = 0
    cupy.cuda.Device().synchronize()
    assert (image.to_array() == 7).all()


@pytest.mark.cuda
def test_a_queued_upload_keeps_its_source_alive():
    import cupy

    pixels = arrays.empty((512, 512), np.uint8, device=False)
    pixels[:] = 7
    with cupy.cuda.Stream(non_blocking=True):
        keep_busy()
        image = Image.from_array(pixels).start_upload()
        del pixels
        arrays.empty((512, 512), np.uint8, device=False).fill(0)  # the pool would give the same memory
        assert (image.to_host().data == 7).all()


@pytest.mark.cuda
def test_threads_upload_a_shared_frame_once():
    cloud = Cloud.from_array(data.small_street()).shared()
    with ThreadPoolExecutor(4) as pool:
        copies = list(pool.map(lambda _: cloud.start_upload(), range(8)))
    assert len({arrays.address(copy.data) for copy in copies}) == 1
    assert_identical(copies[0].xyz(), cloud.xyz())


@pytest.mark.cuda
def test_results_that_are_kept_hold_only_so_much_pinned_and_device_memory(monkeypatch):
    import cupy

    gc.collect()
    monkeypatch.setattr(pinned._bytes, "largest", 0)  # as in a new process
    points, picture = np.tile(data.small_street(), (16, 1)), data.noise(1000, 1008)
    stages = LidarSegmenter(device="cuda"), EuclideanClusterer(device="cuda"), SobelFilter(device="cuda")
    mapper, labelled = ObstacleMapper(device="cuda"), (points, np.full(len(points), 99))
    kept, maps, in_use = [], [], []
    for _ in range(2):
        for _ in range(100):
            kept.append(
                [stage(frame) for stage, frame in zip(stages, (points, points, picture), strict=True)]
            )
            maps.append(mapper(*labelled))
        in_use.append((pinned._bytes.in_use, cupy.get_default_memory_pool().used_bytes()))
    assert in_use[0] == in_use[1]
    (first_labels, first_clusters, first_edges), (labels, clusters, edges) = kept[0], kept[-1]
    assert_identical(labels.heights, first_labels.heights)
    assert_identical(clusters.footprints()[0], first_clusters.footprints()[0])
    assert_identical(edges, first_edges)
    assert_identical(maps[-1].grid.cells, maps[0].grid.cells)
    assert len(ObjectTracker(device="cuda")(clusters, 0).ids) == len(clusters)


@pytest.mark.cuda
def test_a_stage_stays_on_the_gpu_that_it_was_made_on():
    import cupy

    if cupy.cuda.runtime.getDeviceCount() < 2:
        pytest.skip("needs two GPUs")
    points = data.small_street()
    with cupy.cuda.Device(1):
        cluster = EuclideanClusterer(device="cuda")
    assert_identical(cluster(points).labels, EuclideanClusterer(device="cpu")(points).labels)
    with pytest.raises(FrameError, match="is on GPU 0, but the work is done on GPU 1"):
        cluster(cupy.asarray(points))


def test_updates_from_two_threads_both_hold(monkeypatch):
    cluster, inside = EuclideanClusterer(device="cpu"), threading.Barrier(2)
    read = cluster.settings_with

    def read_and_linger(**changes):
        settings = read(**changes)
        with contextlib.suppress(threading.BrokenBarrierError):
            inside.wait(0.2)  # for the other thread, if it can get this far
        return settings

    monkeypatch.setattr(cluster, "settings_with", read_and_linger)
    with ThreadPoolExecutor(2) as pool:
        list(pool.map(lambda change: cluster.update(**change), [{"tolerance": 2}, {"min_points": 3}]))
    assert (cluster.settings.tolerance, cluster.settings.min_points) == (2, 3)
