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
    ("The default chain",),
    ("Topic to topic", "the default chain", ("Echo", "floor: echo for the default chain")),
    ("In one call", "the default chain, in one call", ("Its kernels", "floor: the default chain's kernels")),
    ("The same with ten times the points", "the default chain, ten times the points", None),
    ("Two cores, 64 beams, no map; topic to topic", "two cores, 64 beams", None),
    ("Two cores, 16 beams; topic to topic", "two cores, 16 beams and a map", None),
    ("`cluster --track --only detections` on KITTI's drive",),
    ("A frame", "the command, a frame", ("Reading it", "the command, reading a frame")),
    ("The whole command", "the command", None),
    ("The same with `--video`", "the command with a video", ("The drive", "the drive")),
    ("Other chains",),
    (
        "`lidar_pipeline` with a network, topic to topic",
        "lidar_pipeline node",
        ("Plain rclpy", "the usual rclpy way"),
    ),
    (
        "The whole robot's lidar, topic to topic",
        "the whole robot's lidar",
        ("Without cameras", "the whole robot's lidar, alone"),
    ),
    ("Lidar stages",),
    ("Plain clusters", "cluster, host to host", ("PCL", "PCL")),
    ("The same without a GPU", "cluster on the CPU", ("PCL", "PCL")),
    ("Ground", "ground, host to host", ("Patchwork++", "Patchwork++")),
    ("Odometry", "odometry, host to host", ("KISS-ICP", "KISS-ICP")),
    (
        "Classes by a network",
        "segment, host to host",
        ("NumPy and PyTorch", "NumPy projection and PyTorch kNN"),
    ),
    ("Names, from the GPU", "name a scan's objects", None),
    ("The map, from the GPU", "map a scan with memory", ("Our CPU code", "map a scan with memory in NumPy")),
    ("The same with ten times the cells", "the same with ten times the cells", None),
    (
        "Merging two 128-beam scans and a depth image",
        "merge three sensors, host to device",
        ("Upload", "floor: upload three sensors"),
    ),
    ("Cameras at 1080p",),
    ("Objects with YOLO11n", "YOLO11n, host to host", ("Ultralytics", "Ultralytics' detector")),
    ("Poses", "pose, host to host", ("Ultralytics", "Ultralytics on PyTorch")),
    ("Sobel", "Sobel 1080p, host to host", ("Copies", "floor: 1080p grey up and down")),
    ("`pose_detector`, raw, topic to topic", "pose_detector node", ("Echo", "floor: echo for pose_detector")),
    ("`pose_detector`, JPEG, topic to topic", "pose_detector node, from JPEG", None),
    ("`object_detector`, JPEG, topic to topic", "object_detector node, from JPEG", None),
]
LOADS = (
    ("Six JPEG cameras at 30 Hz", "six cameras at 30 Hz"),
    ("The whole robot, on one core", "the whole robot"),
)

DATA = ["KITTI", "Lyft", "PandaSet 001", "PandaSet 002", "KITTI frames", "nuScenes"]
_OF_OBJECTS = {
    "Found": "found",
    "In one piece": "in_one_piece",
    "Vehicle boxes": "vehicle_iou_0.5",
    "Id switches": "id_switches",
    "False motion": "false_motion",
    "Movers right": "movers_right",
    "Far movers right": "far_movers_right",
    "Movers named": "movers_named",
    "Names true": "names_true",
}
# The figure's title and name, and the methods whose values share a cell.
FIGURES = [
    ("Ground: ours, Patchwork++",),
    ("F1", "f1", ("ground", "Patchwork++")),
    ("Lost", "lost", ("ground", "Patchwork++")),
    ("Objects: no settings, `road` with tf",),
    *((title, figure, ("default", "road")) for title, figure in _OF_OBJECTS.items()),
    ("`road` with cameras",),
    ("Named", "named", ("names",)),
    ("Names true", "names_true", ("names",)),
    ("Vehicle boxes", "vehicle_iou_0.5", ("names",)),
    ("Pictures alone: `tiles` 0 to 3",),
    ("Pedestrians, of 30", "pedestrians", tuple(f"{tiles} tiles" for tiles in range(4))),
    ("Other boxes called person", "others", tuple(f"{tiles} tiles" for tiles in range(4))),
]
_FORMATS = {
    "id_switches": "d",
    "pedestrians": "d",
    "others": "d",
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
        beside = f"{peer[0]}: {milliseconds(peer[1], 'p50')}" if peer and peer[1] in results else ""
        is_enough = results[name]["runs"] >= 30
        return milliseconds(name, "p50"), milliseconds(name, "p99") if is_enough else "", beside

    measured = [row for row in SPEEDS if len(row) == 1 or row[1] in results]
    return table(["Work", "p50, ms", "p99, ms", "Peer or floor, p50"], measured, cells)


def load_lines(results):
    lines = (
        f"- {title}: {results[name]['check']}. {results[name]['lost']:.1%} of the frames are lost."
        for title, name in LOADS
    )
    many, few = (results[f"two cores, {name}"]["lost"] for name in ("64 beams", "16 beams and a map"))
    on_cpu = f"- Two cores, at 10 Hz: {many:.1%} of the frames are lost with 64 beams, and {few:.1%} with 16."
    return "\n".join([*lines, on_cpu])


def live_line(results, machine):
    kitti, lyft = (results[f"live on {name}"] for name in DATA[:2])
    return (
        f"Replayed into the launch file, KITTI and Lyft lose {kitti['lost'] + lyft['lost']} frames "
        f"with {_gpu_of(machine)}. "
        f"Movers right is then {kitti['movers_right']:.1%} on KITTI and {lyft['movers_right']:.1%} on Lyft."
    )


def drift_line(results):
    ours, theirs = (results[f"{method} on Ray-cast"]["drift"] for method in ("odometry", "KISS-ICP"))
    apart = results["odometry on KITTI"]["from_kiss_icp"]
    return (
        f"Over 20 m of a ray-cast drive, our odometry is off by {ours:.2%} and KISS-ICP by {theirs:.2%}. "
        f"On KITTI the two are {apart:.2%} apart."
    )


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
        ran.setdefault(f"{_gpu_of(machine)}, {machine['cpu']}", []).append(f"`{name}`")
    ran[max(ran, key=lambda machine: len(ran[machine]))] = ["Most parts"]
    return "\n".join(f"- {', '.join(names)}: {machine}." for machine, names in ran.items())


def _gpu_of(machine):
    return "no GPU" if machine["gpu"].startswith("no ") else machine["gpu"]


def main():
    file = Path(sys.argv[1]) if sys.argv[1:] else Path(__file__).with_name("results.json")
    parts = json.loads(file.read_text("utf-8"))
    results = {name: result for part in parts.values() for name, result in part["results"].items()}
    timed = {
        name: part for name, part in parts.items() if any("p50" in one for one in part["results"].values())
    }
    sections = {
        "speed": speed_table(results),
        "load": load_lines(results),
        "drift": drift_line(results),
        "live": live_line(results, parts["live"]["machine"]),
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
