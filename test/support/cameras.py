"""A perfect detector in a camera that looks at a ray-cast world."""

import itertools

import cv2
import numpy as np

from gpu_perception import Camera, CameraView, NamedBoxes

from .data import pose

K = np.array([[500, 0, 400], [0, 500, 300], [0, 0, 1.0]])
PINHOLE = Camera(K, 600, 800)
OPTICAL = pose(roll=-90, yaw=-90)
_SURFACE = np.array(list(itertools.product(*[np.linspace(-0.5, 0.5, 5)] * 2, np.linspace(0, 1, 5))))


def box_around(parts, place, camera=PINHOLE):
    """`place` is the pose of the camera's optical frame in the world."""
    points = np.vstack([(_SURFACE * one.size) @ one.place[:3, :3].T + one.place[:3, 3] for one in parts])
    seen, still = (points - place[:3, 3]) @ place[:3, :3], np.zeros(3)
    project = cv2.fisheye.projectPoints if camera.distortion_model == "equidistant" else cv2.projectPoints
    pixels = project(seen[:, None], still, still, K, np.array(camera.d or [0.0] * 4))[0][:, 0]
    return np.r_[pixels.min(axis=0), pixels.max(axis=0)].clip(0, [800, 600] * 2)


def view(things, lidar, place=None, camera=PINHOLE, score=0.9, name="camera", **rest):
    """`things` are pairs of a name and its boxes. By default the camera is where the lidar is."""
    place = lidar @ OPTICAL if place is None else place
    boxes = [box_around(parts, place, camera) for _, parts in things]
    found = NamedBoxes(np.array(boxes), np.full(len(boxes), score), [kind for kind, _ in things])
    return CameraView(found, camera, np.linalg.inv(place) @ lidar, name=name, **rest)
