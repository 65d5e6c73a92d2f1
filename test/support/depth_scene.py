"""Stick figures before a far wall, as a depth camera with holes sees them."""

import cv2
import numpy as np

CAMERA = np.array([[600, 0, 319.5], [0, 600, 239.5], [0, 0, 1]])

# COCO's 17 joints: across, down and away, in metres. The left wrist is held out before the chest.
_HEAD = [(0, -0.7, -0.02), (0.03, -0.73, 0), (-0.03, -0.73, 0), (0.07, -0.71, 0), (-0.07, -0.71, 0)]
_ARMS = [
    (0.2, -0.5, 0),
    (-0.2, -0.5, 0),
    (0.33, -0.28, -0.15),
    (-0.45, -0.45, 0),
    (0.05, -0.25, -0.35),
    (-0.6, -0.7, 0.1),
]
_LEGS = [(0.1, 0, 0), (-0.1, 0, 0), (0.14, 0.42, -0.1), (-0.14, 0.42, 0), (0.15, 0.82, 0), (-0.2, 0.82, 0.15)]
BODY = np.array(_HEAD + _ARMS + _LEGS)
_LIMBS = {(3, 4): 0.08, (5, 12): 0.1, (6, 11): 0.1, (5, 11): 0.06, (6, 12): 0.06, (5, 6): 0.06}
_LIMBS |= dict.fromkeys([(5, 7), (7, 9), (6, 8), (8, 10)], 0.035) | dict.fromkeys(
    [(11, 13), (13, 15), (12, 14), (14, 16)], 0.055
)


def project(joints):
    return (joints @ CAMERA.T)[..., :2] / joints[..., 2:]


def render(people, seed=0):
    """Metres, with 20% holes, 5 mm of noise and the wall at 9 m."""
    rng, depth = np.random.default_rng(seed), np.full((480, 640), 9, np.float32)
    discs = [
        (point, radius)
        for joints in people
        for (a, b), radius in _LIMBS.items()
        for point in np.linspace(joints[a], joints[b], 40)
    ]
    for point, radius in sorted(discs, key=lambda disc: -disc[0][2]):
        cv2.circle(
            depth,
            project(point).round().astype(int).tolist(),
            round(600 * radius / point[2]),
            point[2],
            cv2.FILLED,
        )
    depth += rng.normal(0, 0.005, depth.shape).astype(np.float32)
    depth[(rng.random((240, 320)) < 0.2).repeat(2, axis=0).repeat(2, axis=1)] = 0
    return depth
