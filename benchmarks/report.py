"""Writes the tables and the chart of docs/performance.md from a file of run.py. Needs Matplotlib.

python benchmarks/report.py [FILE.json]
"""

import json
import math
import re
import sys
from pathlib import Path

import matplotlib.pyplot as plt
from targets import targets

DOCS = Path(__file__).parents[1] / "docs"

# The work, our result, and the peer's.
COMPARISONS = [
    ("Cluster a scan", "cluster, host to host", "PCL"),
    ("Cluster a scan", "cluster, device time", "one all-pairs pass, device time"),
    ("Cluster a scan on the CPU", "cluster on the CPU", "PCL"),
    ("Find the ground", "ground, host to host", "Patchwork++"),
    ("Segment a scan", "segment, host to host", "NumPy projection and PyTorch kNN"),
    ("Merge and map three sensors", "merge and map, host to host", "merge and map in NumPy"),
    ("Pose at 1080p", "pose, host to host", "Ultralytics on PyTorch"),
    ("Pose at 1080p", "pose, host to host", "Ultralytics around our engine"),
    ("Sobel at 8K", "Sobel 8K, device time", "NPP 8K, device time"),
    ("Sobel at 8K", "Sobel 8K, device time", "cupyx.scipy.ndimage 8K, device time"),
    ("Scan to tracks, over DDS", "lidar_pipeline node", "the usual rclpy way"),
]


def digits(value):
    return f"{value:.3g}" if value < 100 else f"{value:,.0f}"


def table(head, rows):
    return "\n".join(f"| {' | '.join(row)} |" for row in [head, ["---"] * len(head), *rows])


def comparisons(results):
    for work, *names in COMPARISONS:
        ours, theirs = (results.get(name, {}).get("p50") for name in names)
        yield work, names[1], ours, theirs


def comparison_table(results):
    rows = [
        [
            work,
            digits(ours),
            peer,
            digits(theirs),
            f"{theirs / ours:,.{int(theirs < 10 * ours)}f}×",
        ]
        if ours and theirs
        else [work, "", peer, "missing", ""]
        for work, peer, ours, theirs in comparisons(results)
    ]
    return table(["Work", "Ours, ms", "Peer", "Its ms", "Ratio"], rows)


def target_table(results):
    def cells(figure, relation, limit, unit):
        met = figure <= limit if relation == "≤" else figure >= limit
        reached = (
            ["missing", ""] if math.isnan(figure) else [f"{digits(figure)}{unit}", "yes" if met else "**no**"]
        )
        return [f"{relation} {limit:,}{unit}", *reached]

    return table(
        ["What", "Target", "Reached", "Met"], [[what, *cells(*rest)] for what, *rest in targets(results)]
    )


def full_table(results):
    def cells(result):
        if "p50" in result:
            return [digits(result["p50"]), digits(result["p99"]), result.get("check", "")]
        return ["", "", f"{result['lost']:.1%} lost; {result['check']}" if "lost" in result else "missing"]

    return table(
        ["Measurement", "p50, ms", "p99, ms", "Note"],
        [[name, *cells(result)] for name, result in results.items()],
    )


def draw_chart(results):
    ratios = {
        f"{work}: {peer.split(',')[0]}": theirs / ours
        for work, peer, ours, theirs in comparisons(results)
        if ours and theirs
    }
    figure, axes = plt.subplots(figsize=(8, 3.4), layout="constrained")
    axes.bar_label(axes.barh(list(ratios), list(ratios.values()), log=True), fmt="{:,.0f}×", padding=3)
    axes.set(xlabel="times faster than the peer (median)", xlim=(1, 4 * max(ratios.values(), default=1)))
    axes.invert_yaxis()
    axes.spines[["top", "right"]].set_visible(False)
    figure.savefig(DOCS / "speed.png", dpi=100)


def main():
    run = json.loads(
        Path(sys.argv[1] if sys.argv[1:] else Path(__file__).with_name("results.json")).read_text()
    )
    machine, results = run["machine"], run["results"]
    versions = ", ".join(f"{name} {version}" for name, version in machine["versions"].items())
    sections = {
        "machine": f"{machine['gpu']}; {machine['cpu']}; {versions}.",
        "comparisons": comparison_table(results),
        "targets": target_table(results),
        "everything": full_table(results),
    }
    page = (DOCS / "performance.md").read_text("utf-8")
    page = re.sub(
        r"(?s)<!-- (\w+) -->.*?<!-- end -->",
        lambda at: f"<!-- {at[1]} -->\n{sections[at[1]]}\n<!-- end -->",
        page,
    )
    (DOCS / "performance.md").write_text(page, "utf-8")
    draw_chart(results)


if __name__ == "__main__":
    main()
