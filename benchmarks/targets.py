"""What the package aims at on an H100 or H200."""

# For each node, the measurements that make up its stage.
_STAGES = {
    "lidar_pipeline": ("segment", "cluster", "track 200 objects"),
    "lidar_segmenter": ("segment",),
    "euclidean_clusterer": ("cluster",),
    "pose_detector": ("pose",),
    "sobel_filter": ("Sobel 1080p",),
    "brightness_filter": ("brightness 1080p",),
}


def targets(results):
    """Rows of what, its figure, the relation, the limit and the unit. A missing figure is NaN."""

    def get(name, part="p50"):
        return results.get(name, {}).get(part, float("nan"))

    def host(stage):
        return get(f"{stage}, host to host")

    def device(stage):
        return get(f"{stage}, on the device")

    yield "Cluster, on the device", device("cluster"), "≤", 0.2, " ms"
    yield "Cluster ten times the points", device("cluster ten scans") / device("cluster"), "≤", 12, "×"
    yield "Cluster, host to host", host("cluster"), "≤", 0.6, " ms"
    yield "Cluster, against PCL", get("PCL") / host("cluster"), "≥", 1500, "×"
    all_pairs = get("one all-pairs pass, device time") / get("cluster, device time")
    yield "Cluster, against one all-pairs pass", all_pairs, "≥", 30, "×"
    yield (
        "Segment, beyond the engine",
        device("segment") - get("floor: the bare lidar engine"),
        "≤",
        0.1,
        " ms",
    )
    yield "Segment, host to host", host("segment"), "≤", 1.1, " ms"
    usual = get("NumPy projection and PyTorch kNN") / host("segment")
    yield "Segment, against NumPy and PyTorch", usual, "≥", 20, "×"
    yield "Ground, on the device", device("ground"), "≤", 0.15, " ms"
    yield "Ground, host to host", host("ground"), "≤", 0.6, " ms"
    yield "Ground, against Patchwork++", get("Patchwork++") / host("ground"), "≥", 50, "×"
    merge, both = get("merge three sensors, host to device"), host("merge and map")
    yield "Merge, beyond the upload", merge - get("floor: upload three sensors"), "≤", 0.3, " ms"
    yield "Map, beyond merging", both - merge, "≤", 0.3, " ms"
    yield "Merge and map, against NumPy", get("merge and map in NumPy") / both, "≥", 20, "×"
    yield (
        "Merge and map ten times the points",
        host("merge and map ten times the points") / both,
        "≤",
        12,
        "×",
    )
    yield "Pose, beyond the engine", device("pose") - get("floor: the bare pose engine"), "≤", 0.06, " ms"
    yield "Pose, host to host", host("pose"), "≤", 1.3, " ms"
    for peer, ratio in ("Ultralytics on PyTorch", 10), ("Ultralytics around our engine", 3):
        yield f"Pose, against {peer}", get(peer) / host("pose"), "≥", ratio, "×"
    sobel = get("Sobel 8K, device time")
    yield "Sobel at 8K, of a copy's bandwidth", 100 * get("floor: copy 8K, device time") / sobel, "≥", 70, "%"
    copies = host("Sobel 1080p") / get("floor: 1080p grey up and down")
    yield "Sobel at 1080p, over its two copies", copies, "≤", 1.2, "×"
    for peer, ratio in ("NPP", 1), ("cupyx.scipy.ndimage", 20):
        yield f"Sobel, against {peer}", get(f"{peer} 8K, device time") / sobel, "≥", ratio, "×"

    for node, stages in _STAGES.items():
        beyond = get(f"{node} node") - get(f"floor: echo for {node}") - sum(map(host, stages))
        yield f"{node}, beyond its echo and its stages", beyond, "≤", 0.7, " ms"
    yield "lidar_pipeline, p50", get("lidar_pipeline node"), "≤", 5, " ms"
    yield "lidar_pipeline, p99", get("lidar_pipeline node", "p99"), "≤", 8, " ms"
    yield "lidar_pipeline, lost at 200 Hz", 100 * get("lidar_pipeline at 200 Hz", "lost"), "≤", 5, "%"
    usual = get("the usual rclpy way") / get("lidar_pipeline node")
    yield "lidar_pipeline, against the usual rclpy way", usual, "≥", 3, "×"
    composed = get("lidar.launch.py") / get("lidar.launch.py, fused")
    yield "lidar.launch.py, over fused", composed, "≤", 1.1, "×"
    beside = get("the same beside a camera", "p99") / get("the lidar of four nodes, alone", "p99")
    yield "The lidar's p99 beside a camera, over alone", beside, "≤", 1.5, "×"
    yield "Four nodes at once, lost", 100 * get("four nodes at 10 and 30 Hz", "lost"), "≤", 0, "%"
    yield "Cluster on the CPU, against PCL", get("PCL") / get("cluster on the CPU"), "≥", 3, "×"
    yield (
        "The lidar chain on two cores, p99",
        get("ground, cluster and track on two cores", "p99"),
        "≤",
        100,
        " ms",
    )
