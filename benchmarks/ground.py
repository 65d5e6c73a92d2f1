"""Scores the ground on the labelled scans, beside Patchwork++ if that is installed.

scripts/with-ros python benchmarks/ground.py
"""

import importlib.util

import numpy as np
from measure import ASSETS
from support.data import GROUND_SETS

from gpu_perception import LidarSegmenter


def patchwork(points, height):
    """Its third pass over the scan, since it adapts its thresholds from frame to frame."""
    import pypatchworkpp

    parameters, ground = pypatchworkpp.Parameters(), np.zeros(len(points), bool)
    parameters.sensor_height = height
    segmenter = pypatchworkpp.patchworkpp(parameters)
    for _ in range(3):
        segmenter.estimateGround(points)
    ground[segmenter.getGroundIndices()] = True
    return ground


def main():
    segment, rows = LidarSegmenter(), []
    for name, labelled in GROUND_SETS.items():
        scores = []
        for points, labels in labelled.scans(ASSETS):
            result = segment(points)
            scores.append(labelled.score(result.ground, result.obstacles, labels))
            if importlib.util.find_spec("pypatchworkpp"):
                near = np.isin(labels, labelled.ground) & (np.hypot(*points.T[:2]) < 10)
                theirs = patchwork(points, -np.median(points[near, 2]))
                scores[-1] += labelled.score(theirs, ~theirs, labels)
        cells = [f"{f1:.3f} | {lost:.1%}" for f1, lost in np.mean(scores, axis=0).reshape(-1, 2)]
        rows.append(f"| {name} | {len(scores)} | {' | '.join(cells)} |")
    print("\n".join(rows))


if __name__ == "__main__":
    main()
