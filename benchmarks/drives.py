"""Scores objects and their motion on the labelled drives.

scripts/with-ros python benchmarks/drives.py
"""

from measure import ASSETS
from support.drives import score_drive

DRIVES = {"kitti_0000": "KITTI", "pandaset_001": "PandaSet 001", "pandaset_002": "PandaSet 002"}
FIGURES = {
    "false_motion": ".1%",
    "movers_right": ".1%",
    "median_velocity_error": ".2f",
    "found": ".1%",
    "in_one_piece": ".1%",
    "vehicle_iou_0.5": ".1%",
    "id_switches": "d",
}


def main():
    for drive, title in DRIVES.items():
        for preset in None, "road":
            figures = score_drive(ASSETS, drive, preset, "auto")
            cells = [format(figures[name], style) for name, style in FIGURES.items()]
            print(f"| {title} | {f'`{preset}`' if preset else 'None'} | {' | '.join(cells)} |")


if __name__ == "__main__":
    main()
