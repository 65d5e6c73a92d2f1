"""Writes the tables of docs/performance.md from a file of run.py.

python benchmarks/report.py [FILE.json]
"""

import json
import re
import sys
from pathlib import Path

PAGE = Path(__file__).parents[1] / "docs/performance.md"

# The work, our result, and its peer or floor. A title alone heads the rows below it.
SPEEDS = [
    ("Lidar, host to host",),
    ("Cluster a scan", "cluster, host to host", "PCL"),
    ("Find its ground", "ground, host to host", "Patchwork++"),
    ("Odometry", "odometry, host to host", "KISS-ICP"),
    ("The same, on the GPU already", "odometry, on the device", "KISS-ICP"),
    ("Segment it with a network", "segment, host to host", "NumPy projection and PyTorch kNN"),
    ("Odometry, ground, objects and tracks", "ground, cluster and track, host to host", None),
    ("The same with `road`", "the same with road, host to host", None),
    ("Name its objects, on the GPU already", "name a scan's objects", None),
    ("Merge two 128-beam scans and a depth image", "merge three sensors, host to host", None),
    ("The same, left on the GPU", "merge three sensors, host to device", "floor: upload three sensors"),
    ("Merge and map them", "merge and map, host to host", "merge and map in NumPy"),
    ("Map a scan with memory, from the GPU", "map a scan with memory", "map a scan with memory in NumPy"),
    ("The same with ten times the cells", "the same with ten times the cells", None),
    ("Cameras at 1080p, host to host",),
    ("Objects with YOLOX-nano", "YOLOX-nano, host to host", None),
    ("Objects with YOLO11n", "YOLO11n, host to host", "Ultralytics' detector"),
    ("Poses", "pose, host to host", "Ultralytics on PyTorch"),
    ("Sobel", "Sobel 1080p, host to host", "floor: 1080p grey up and down"),
    ("Brightness", "brightness 1080p, host to host", None),
    ("Topic to topic",),
    ("`lidar_pipeline` with a network and tracks", "lidar_pipeline node", "the usual rclpy way"),
    ("`lidar_segmenter`", "lidar_segmenter node", "floor: echo for lidar_segmenter"),
    ("`euclidean_clusterer`", "euclidean_clusterer node", "floor: echo for euclidean_clusterer"),
    ("`lidar.launch.py`", "lidar.launch.py", "lidar.launch.py, separate processes"),
    ("`pose_detector`, raw pictures", "pose_detector node", "floor: echo for pose_detector"),
    ("`pose_detector`, JPEG", "pose_detector node, from JPEG", None),
    ("`object_detector`, JPEG", "object_detector node, from JPEG", None),
    ("Six JPEG cameras at 30 Hz", "six cameras at 30 Hz", None),
    ("The whole robot", "the whole robot", None),
    ("Its lidar", "the whole robot's lidar", "the whole robot's lidar, alone"),
    ("Without a GPU",),
    ("Cluster a scan", "cluster on the CPU", "PCL"),
    ("Ground, objects and tracks, on two cores", "ground, cluster and track on two cores", None),
    ("The same with `road` and odometry", "the same with the preset road", None),
    ("Odometry, on two cores", "odometry on two cores", None),
]

DATA = ["KITTI", "PandaSet 001", "PandaSet 002", "KITTI frames", "nuScenes", "Lyft", "Ray-cast"]
_PLAIN_THEN_ROAD = "objects", "road"
# The figure's title and name, and the methods whose values share a cell.
FIGURES = [
    ("Ground: ours, Patchwork++",),
    ("F1", "f1", ("ground", "Patchwork++")),
    ("Lost", "lost", ("ground", "Patchwork++")),
    ("Objects: no preset, `road`",),
    ("Found", "found", _PLAIN_THEN_ROAD),
    ("In one piece", "in_one_piece", _PLAIN_THEN_ROAD),
    ("Vehicle boxes", "vehicle_iou_0.5", _PLAIN_THEN_ROAD),
    ("Id switches", "id_switches", _PLAIN_THEN_ROAD),
    ("False motion", "false_motion", _PLAIN_THEN_ROAD),
    ("Movers right", "movers_right", _PLAIN_THEN_ROAD),
    ("Median error, m/s", "median_velocity_error", _PLAIN_THEN_ROAD),
    ("`road` without tf",),
    ("Id switches", "id_switches", ("without tf",)),
    ("False motion", "false_motion", ("without tf",)),
    ("Movers right", "movers_right", ("without tf",)),
    ("Odometry: ours, KISS-ICP",),
    ("Drift", "drift", ("odometry", "KISS-ICP")),
    ("Apart", "from_kiss_icp", ("odometry",)),
    ("`road` with cameras",),
    ("Named", "named", ("names",)),
    ("Names true", "names_true", ("names",)),
    ("Vehicle boxes", "vehicle_iou_0.5", ("names",)),
    ("Pictures alone: `tiles` 0 to 3",),
    ("Pedestrians, of 30", "pedestrians", tuple(f"{tiles} tiles" for tiles in range(4))),
    ("Other boxes called person", "others", tuple(f"{tiles} tiles" for tiles in range(4))),
]
_FORMATS = {
    "median_velocity_error": ".2f",
    "id_switches": "d",
    "pedestrians": "d",
    "others": "d",
    "drift": ".2%",
    "from_kiss_icp": ".2%",
}


def table(head, rows, cells_of):
    lines = [head, ["---"] * len(head)]
    for title, *what in rows:
        lines.append([title, *cells_of(*what)] if what else [f"**{title}**", *[""] * (len(head) - 1)])
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def speed_table(results):
    def milliseconds(name, percentile):
        value = results.get(name, {}).get(percentile)
        return "" if value is None else f"{value:.3g}" if value < 100 else f"{value:,.0f}"

    def cells(name, peer):
        ours = results.get(name, {"check": "not run"})
        notes = [f"{ours['lost']:.1%} lost"] if "lost" in ours else []
        notes += [one["check"] for one in (ours, results.get(peer, {})) if "check" in one]
        beside = f"{peer}: {milliseconds(peer, 'p50') or 'missing'}" if peer else ""
        return (
            milliseconds(name, "p50"),
            milliseconds(name, "p99"),
            beside.removeprefix("floor: "),
            "; ".join(notes),
        )

    return table(["Work", "p50, ms", "p99, ms", "Peer or floor, p50", "Note"], SPEEDS, cells)


def accuracy_table(results):
    def cells(figure, methods):
        for data in DATA:
            values = [results.get(f"{method} on {data}", {}).get(figure) for method in methods]
            yield ", ".join(format(one, _FORMATS.get(figure, ".1%")) for one in values if one is not None)

    return table(["Figure", *DATA], FIGURES, cells)


def machines(parts):
    """A line for each machine, with the parts that ran on it."""
    ran = {}
    for name, part in parts.items():
        machine = part["machine"]
        versions = ", ".join(f"{package} {version}" for package, version in machine["versions"].items())
        ran.setdefault(f"{machine['gpu']}; {machine['cpu']}; {versions}", []).append(name)
    return "\n".join(f"- {', '.join(names)}: {machine}." for machine, names in ran.items())


def main():
    file = Path(sys.argv[1]) if sys.argv[1:] else Path(__file__).with_name("results.json")
    parts = json.loads(file.read_text("utf-8"))
    results = {name: result for part in parts.values() for name, result in part["results"].items()}
    timed = {
        name: part for name, part in parts.items() if any("p50" in one for one in part["results"].values())
    }
    sections = {
        "speed": speed_table(results),
        "accuracy": accuracy_table(results),
        "machines": machines(timed),
    }
    page = re.sub(
        r"(?s)<!-- (\w+) -->.*?<!-- end -->",
        lambda at: f"<!-- {at[1]} -->\n{sections[at[1]]}\n<!-- end -->",
        PAGE.read_text("utf-8"),
    )
    PAGE.write_text(page, "utf-8")


if __name__ == "__main__":
    main()
