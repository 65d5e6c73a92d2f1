import numpy as np
import pytest
from support.depth_scene import BODY, CAMERA, project, render

from gpu_perception import FrameError, Poses, lift_keypoints


def poses_of(people, jitter=0, seed=0):
    pixels = project(people) + np.random.default_rng(seed).normal(0, jitter, (len(people), 17, 2))
    boxes = np.hstack([pixels.min(axis=1) - 10, pixels.max(axis=1) + 10])
    keypoints = np.dstack([pixels, np.full(pixels.shape[:2], 0.9)])
    return Poses(
        boxes.astype("f4"), np.ones(len(people), "f4"), np.zeros(len(people), "i4"), keypoints.astype("f4")
    )


FORMS = {
    "metres": lambda depth: depth,
    "NaN and infinity": lambda depth: np.where(depth == 0, np.nan, np.where(depth > 8, np.inf, depth)),
    "millimetres": lambda depth: np.round(1000 * depth).astype(np.uint16),
    "half the size": lambda depth: depth[::2, ::2],
}


@pytest.mark.parametrize("form", FORMS.values(), ids=FORMS)
def test_joints_are_within_5_cm_despite_holes_and_a_far_background(form):
    errors = []
    for seed in range(15):
        people = BODY + np.array([[[-0.6, 0, 2.5 + seed / 10]], [[1.2, 0.1, 4 + seed / 10]]])
        joints = lift_keypoints(poses_of(people, 1.5, seed), form(render(people, seed)), CAMERA, (480, 640))
        errors += np.linalg.norm(joints - people, axis=2).ravel().tolist()
    print(f"{np.mean(np.array(errors) <= 0.05):.1%} within 5 cm; worst {np.nanmax(errors):.2f} m")
    assert np.mean(np.array(errors) <= 0.05) >= 0.95


def test_a_joint_on_the_wall_has_no_depth_rather_than_the_walls():
    people = BODY[None] + [0, 0, 3]
    poses = poses_of(people)
    poses.keypoints[0, 10, :2] = 640, 0
    joints = lift_keypoints(poses, render(people), CAMERA)
    assert (joints.dtype, np.flatnonzero(np.isnan(joints[0]).any(axis=1)).tolist()) == (np.float32, [10])
    assert np.isnan(lift_keypoints(poses, np.zeros((480, 640), np.uint16), CAMERA)).all()
    assert lift_keypoints(poses_of(people[:0]), render(people), CAMERA).shape == (0, 17, 3)


@pytest.mark.parametrize(
    ("depth", "camera", "cause"),
    [(np.ones((4, 4), "u1"), CAMERA, "uint16"), (np.ones((4, 4)), 0 * CAMERA, "focal")],
)
def test_bad_depth_or_calibration_is_refused(depth, camera, cause):
    with pytest.raises(FrameError, match=cause):
        lift_keypoints(poses_of(BODY[None] + [0, 0, 3]), depth, camera)


@pytest.mark.cuda
def test_lifting_and_tracking_take_and_give_device_arrays():
    import cupy

    from gpu_perception import PoseTracker

    people = BODY[None] + [0, 0, 3]
    poses, depth = poses_of(people), render(people)
    resident = Poses(*map(cupy.asarray, vars(poses).values()))
    np.testing.assert_array_equal(
        lift_keypoints(resident, cupy.asarray(depth), CAMERA).get(), lift_keypoints(poses, depth, CAMERA)
    )
    assert PoseTracker()(resident, 0).ids.get().tolist() == [0]
