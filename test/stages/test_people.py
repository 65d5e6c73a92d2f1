"""People through real lenses, in the robot's frame, and under a camera that turns."""

import cv2
import numpy as np
import pytest
from support import data
from support.depth_scene import BODY

from gpu_perception import Camera, Detections, FrameError, PoseDetector, Poses, PoseTracker, lift_keypoints
from gpu_perception.camera.pose.bodies import locate, trusted_joints
from gpu_perception.camera.tracking.people import BodyMotion
from gpu_perception.frames import Transform

K = np.array([[420.0, 0, 330], [0, 424, 236], [0, 0, 1]])
P = np.array([[360.0, 0, 312, 0], [0, 360, 244, 0], [0, 0, 1, 0]])
JOINTS = (BODY + np.array([1.1, 0.3, 0])) * [1, 1, 0] + [0, 0, 3]
LENSES = {
    "plumb_bob": (-0.3, 0.09, 0.002, -0.001, 0),
    "rational_polynomial": (0.5, -0.1, 0.001, 0.001, 0.01, 0.8, 0.02, 0.01),
    "equidistant": (-0.02, 0.03, -0.01, 0.002),
}


def lifted(pixels, camera, size=(480, 640), **options):
    keypoints = np.float32([np.column_stack([pixels, np.ones(len(pixels))])])
    box = np.float32([[*pixels.min(axis=0), *pixels.max(axis=0)]])
    poses = Poses(box, np.ones(1, "f4"), np.zeros(1, "i4"), keypoints)
    return lift_keypoints(poses, np.full(size, 3, np.float32), camera, **options)[0]


def rectified_pixels(p=P):
    seen = np.c_[JOINTS, np.ones(17)] @ p.T
    return seen[:, :2] / seen[:, 2:]


@pytest.mark.parametrize("model", LENSES)
def test_a_rectified_picture_goes_by_p_and_a_raw_one_by_its_lens(model):
    camera, still = Camera(K, 480, 640, model, LENSES[model], np.eye(3), P), np.zeros(3)
    project = cv2.fisheye.projectPoints if model == "equidistant" else cv2.projectPoints
    raw = project(JOINTS[:, None], still, still, K, np.array(LENSES[model]))[0][:, 0]
    np.testing.assert_allclose(lifted(rectified_pixels(), camera), JOINTS, atol=0.001)
    np.testing.assert_allclose(lifted(raw, camera, rectified=False), JOINTS, atol=0.001)


def test_a_region_of_interest_binning_and_a_stereo_baseline_count():
    camera = Camera(K, 480, 640, p=P, binning=(2, 2), roi=(200, 100, 320, 400))
    pixels = (rectified_pixels() - [200, 100]) / 2
    np.testing.assert_allclose(lifted(pixels, camera, (160, 200)), JOINTS, atol=0.001)
    right = P - [[0, 0, 0, 360 * 0.12], [0] * 4, [0] * 4]
    np.testing.assert_allclose(lifted(rectified_pixels(right), Camera(K, p=right)), JOINTS, atol=0.001)


def test_an_unknown_lens_is_refused_only_for_raw_pictures():
    camera = Camera(K, 480, 640, "double_sphere", (0.1, 0.5), p=P)
    np.testing.assert_allclose(lifted(rectified_pixels(), camera), JOINTS, atol=0.001)
    with pytest.raises(FrameError, match=r"'double_sphere'.*give rectified pictures"):
        lifted(rectified_pixels(), camera, rectified=False)


def test_each_of_five_real_people_is_placed_at_their_points(network_device, assets):
    from pypcd4 import PointCloud

    cloud = PointCloud.from_path(assets / "data/indoor/five_people.pcd").pc_data
    points = np.column_stack([cloud[axis] for axis in "xyz"]).reshape(480, 640, 3)
    picture = np.ascontiguousarray(cloud[cloud.dtype.names[3]]).view(np.uint8).reshape(480, 640, 4)[..., :3]
    poses = PoseDetector(assets / "models/yolo11n-pose.onnx", device=network_device)(picture)
    joints = lift_keypoints(poses, points[..., 2], [[525, 0, 319.5], [0, 525, 239.5], [0, 0, 1]])
    positions, _ = locate(trusted_joints(joints, poses.keypoints[..., 2]))
    assert len(positions) == 5
    for position, keypoints in zip(positions, poses.keypoints, strict=True):
        torso = cv2.fillConvexPoly(np.zeros((480, 640), np.uint8), np.int32(keypoints[[5, 6, 12, 11], :2]), 1)
        assert np.nanpercentile(np.linalg.norm(points[torso > 0] - position, axis=1), 1) < 0.2


def test_a_walker_has_their_velocity_over_ground_and_a_bystander_none():
    rng, motion = np.random.default_rng(0), BodyMotion()
    upright = BODY[:, [2, 0, 1]] * [1, -1, -1]
    for time in np.arange(45) / 30:
        robot = data.pose(x=0.8 * time, yaw=20 * time)
        people = upright + np.array([[[4, 1.2 * time, 1]], [[3, -1, 1]]]) + rng.normal(0, 0.02, (2, 17, 3))
        people[0, 15:, 1] += 0.3 * np.sin(6 * time) * np.array([1, -1])
        people[rng.random((2, 17)) < 0.2] = np.nan
        joints = (people - robot[:3, 3]) @ robot[:3, :3]
        tracks = motion.step(np.array([7, 9]), joints, time, Transform(robot[:3, :3], robot[:3, 3]), 1.5)
        assert not tracks.velocities[1].any()
    np.testing.assert_allclose(tracks.velocities[0] @ robot[:3, :3].T, [0, 1.2, 0], atol=0.1)
    assert (tracks.moving.tolist(), tracks.age.tolist()) == ([True, False], [pytest.approx(44 / 30)] * 2)


def boxes_at(lefts, heights=(200, 150, 260)):
    boxes = np.float32([[x, 100, x + 0.4 * h, 100 + h] for x, h in zip(lefts, heights, strict=False)])
    return Detections(boxes, np.ones(len(boxes), "f4"), np.zeros(len(boxes), "i4"))


@pytest.mark.parametrize("lefts", [[600], [500, 700, 900]])
def test_tracks_survive_a_sudden_pan(device, lefts):
    track = PoseTracker(device=device)
    for frame, pan in enumerate([0] * 10 + [200, 400, 400, 400, 150, 150]):
        ids = track(boxes_at(np.add(lefts, 2 * frame - pan)), frame / 30).ids
        assert ids.tolist() == list(range(len(lefts)))


def test_a_newcomer_beside_someone_who_stays_is_no_pan(device):
    track = PoseTracker(device=device)
    for frame in range(10):
        track(boxes_at([100, 500]), frame / 30)
    assert track(boxes_at([100, 900]), 10 / 30).ids.tolist() == [0, 2]
