"""Lifts keypoints to 3D with a registered depth image.

One depth pixel is no good for a joint: it may be a hole, or the wall behind a thin arm. So each joint
looks at a neighbourhood that scales with the person, drops what is out of the person's reach, and takes a
median that favours the middle. Only these few samples are read, so a depth image is never copied.
"""

from typing import Any

import numpy as np

from ...core.errors import FrameError
from ...frames import Camera
from ...frames.depth import as_depth
from ...gpu.arrays import Array, HostArray, as_array, library, on_device, to_device, to_host
from ..detection import Poses

VISIBLE = 0.5
"""The score from which a keypoint counts as seen."""

_REACH = 1.0  # metres that a joint may be before or behind the body
_RADIUS = 0.025  # of the neighbourhood, as a share of the box's longer side
_STEPS = np.mgrid[-4:5, -4:5].reshape(2, -1) / 4
_WEIGHTS = np.exp(-4 * (_STEPS**2).sum(axis=0))


def lift_keypoints(
    poses: Poses,
    depth: Any,
    camera_matrix: Any,
    image_size: tuple[int, int] | None = None,
    *,
    rectified: bool = True,
) -> Array:
    """Joints in metres in the camera's optical frame: float32 (m, k, 3), NaN where there is no depth.

    `depth` is (h, w): uint16 millimetres or float metres. `camera_matrix` is the `Camera` or the 3 × 3 K of
    the image that the poses were found in, and `image_size` that image's height and width if they are not the
    depth's. Unless the image is `rectified`, a `Camera`'s distortion is taken out.
    """
    depth = as_depth(depth)
    camera = camera_matrix if isinstance(camera_matrix, Camera) else _pinhole(camera_matrix)
    size = image_size or depth.shape
    keypoints, boxes = to_host(poses.keypoints), to_host(poses.boxes)

    radii = np.maximum(_RADIUS * (boxes[:, 2:] - boxes[:, :2]).max(axis=1), 2)
    places = keypoints[..., :2, None] + radii[:, None, None, None] * _STEPS
    samples = _sample(depth, places[:, :, 0], places[:, :, 1], size)

    # Whatever a joint's neighbourhood holds, the person is among its nearer part.
    fronts = _quantile(samples, _WEIGHTS, 0.15)
    bodies = _quantile(fronts, np.where(keypoints[..., 2] > VISIBLE, 1, 0.01), 0.4)
    samples[np.abs(samples - bodies[:, None, None]) > _REACH] = np.nan
    z = _quantile(samples, _WEIGHTS, 0.5)[..., None]
    rays = camera.rays(keypoints[..., :2].reshape(-1, 2), size, rectified).reshape(*z.shape[:2], 2)
    joints = np.concatenate([rays * z, np.where(np.isnan(rays[..., :1]), np.nan, z)], axis=2)
    to_frame = camera.to_frame(rectified)
    joints = (to_frame.apply(joints) if to_frame else joints).astype(np.float32)
    return to_device(joints) if on_device(poses.keypoints) else joints


def _pinhole(camera_matrix: Any) -> Camera:
    matrix = to_host(as_array(camera_matrix, "camera_matrix")).ravel()
    if not (
        matrix.size == 9
        and matrix.dtype.kind in "fiu"
        and np.isfinite(matrix).all()
        and matrix[[0, 4]].min() > 0
    ):
        raise FrameError(
            f"the camera matrix must be 3 × 3 with focal lengths above 0, not {matrix.tolist()[:9]}"
        )
    return Camera(matrix)


def _sample(depth: Array, u: HostArray, v: HostArray, image_size: tuple[int, int]) -> HostArray:
    """Metres at the given pixels of the image; NaN in holes."""
    rows, columns = (
        library(depth).asarray(((at + 0.5) * side / of_image).clip(0, side - 1).astype(np.intp))
        for at, side, of_image in zip((v, u), depth.shape, image_size, strict=True)
    )
    metres = to_host(depth[rows, columns]) / (1 if depth.dtype.kind == "f" else 1000)
    return np.where(np.isfinite(metres) & (metres > 0), metres, np.nan)


def _quantile(values: HostArray, weights: HostArray, share: float) -> HostArray:
    """Weighted, along the last axis, of the values that are not NaN."""
    order = np.argsort(values, axis=-1)  # NaN sorts last
    running = np.take_along_axis(weights * ~np.isnan(values), order, -1).cumsum(axis=-1)
    place = (running < share * running[..., -1:]).sum(axis=-1, keepdims=True)
    return np.take_along_axis(values, np.take_along_axis(order, place, -1), -1)[..., 0]
