"""Deskewing in the chain: lasers whose drivers bend the message's rules, and tf that is missing or wrong."""

import numpy as np
import pytest
from scipy.spatial.transform import Rotation
from support import data, rigs, worlds

from gpu_perception.core.settings import Values
from gpu_perception.frames import as_cloud
from gpu_perception.frames.transform_tree import Link
from gpu_perception.pipelines import Matcher, Parts, chain
from gpu_perception.pipelines.wiring import MERGER, ODOMETRY
from gpu_perception.wire import Header

OFFICE = worlds.office()
DRIVERS = {
    "by the book": (False, False),
    "stamped at the end": (False, True),
    "RPLIDAR": (True, False),
    "LD19": (True, True),
}


def turning(times):
    """At 1 rad/s."""
    return rigs.on_a_curve(times, 0.3, 1) @ data.pose(z=0.3)


def starting(times):
    """It stands for half a second, and then gets up to that speed."""
    since = np.clip(times - 0.5, 0, None)
    return turning(np.where(since < 0.4, since**2 / 0.8, since - 0.2))


def run(device, steps, frames, tf=None, **settings):
    """Each frame's cloud and the last warnings. `tf` gives the sensor's poses by the robot's odometry."""
    values = Values({"device": device, "fixed_frame": "odom" if tf else ""} | settings)
    pipeline, matcher = chain.set_up(steps, Parts(values)), Matcher(live=False, kept=1)
    times = np.arange(-10, 10 * len(frames) + 20) / 100
    for time, pose in zip(times, tf(times), strict=True) if tf else ():
        turn = tuple(Rotation.from_matrix(pose[:3, :3]).as_quat())
        matcher.add_links(
            [Link(round(1e9 * (9 + time)), "odom", "sensor", tuple(pose[:3, 3]), turn)], static=False
        )
    clouds = []
    for number, frame in enumerate(frames):
        match = matcher.match((Header.at((90 + number) * 10**8, "sensor"), frame), pipeline.tf_frames, bool)
        clouds.append(pipeline.process(match)["points"].value().to_host().xyz().T)
    return clouds, " ".join(pipeline.parts.all_warnings)


def laser_errors(device, driver, path, tf, steps=(MERGER,), **settings):
    """The mean of each scan, before and after."""
    scans, truths = zip(
        *(rigs.swept_laser(OFFICE, path, n / 10, *DRIVERS[driver]) for n in range(20)), strict=True
    )
    clouds, warnings = run(device, steps, scans, tf, **settings)
    raw = [scan.to_cloud().xyz().T for scan in scans]
    return *(
        np.linalg.norm(np.subtract(some, truths), axis=2).mean(axis=1) for some in (raw, clouds)
    ), warnings


@pytest.mark.parametrize("driver", DRIVERS)
def test_a_lasers_timing_is_found_as_the_robot_gets_going(device, driver):
    before, after, warnings = laser_errors(device, driver, starting, starting)
    assert (after <= before + 0.002).all()
    assert (before[-4:].min() > 0.15, after[-4:].max() < 0.01, warnings) == (True, True, "")


def test_at_a_steady_turn_a_laser_in_order_is_taken_by_the_book(device):
    assert laser_errors(device, "by the book", turning, turning)[1][-10:].max() < 0.01


@pytest.mark.parametrize(("driver", "timing"), [("RPLIDAR", "reversed_start"), ("LD19", "reversed_end")])
def test_at_a_steady_turn_a_reversed_laser_is_left_and_the_setting_is_named(device, driver, timing):
    before, after, warnings = laser_errors(device, driver, turning, turning)
    assert after == pytest.approx(before, abs=1e-4)
    assert f"{timing} ({driver})" in warnings
    assert laser_errors(device, driver, turning, turning, laser_timing=timing)[1].max() < 0.01


@pytest.mark.parametrize("driver", DRIVERS)
def test_without_tf_the_odometry_straightens_a_lasers_scans(device, driver):
    scans, truths = zip(
        *(rigs.swept_laser(OFFICE, starting, n / 10, *DRIVERS[driver]) for n in range(30)), strict=True
    )
    clouds, _ = run(device, (MERGER, ODOMETRY), scans)

    def bend(points):
        """What is left of the error once the scan is aligned."""
        points, truth = points - points.mean(axis=0), truths[-1] - truths[-1].mean(axis=0)
        return Rotation.align_vectors(truth, points)[1] / np.sqrt(len(points))

    assert (bend(scans[-1].to_cloud().xyz().T) > 0.1, bend(clouds[-1]) < 0.02) == (True, True)


def test_without_tf_merged_points_keep_their_times_and_are_deskewed(device):
    mount, world = data.pose(z=1.8), [*worlds.room(90, 50, 30), *worlds.street()[1:19]]
    scans = [rigs.skewed_scan(mount, n / 10, world) for n in range(8)]
    frames = [as_cloud(rigs.with_field(points, "time", times.astype("f4"))) for points, times, _ in scans]
    truth = data.moved(scans[-1][2], np.linalg.inv(rigs.on_a_curve(0.7)[0] @ mount))
    assert np.linalg.norm(run(device, (MERGER, ODOMETRY), frames)[0][-1] - truth, axis=1).mean() < 0.05


def test_a_jump_of_the_fixed_frame_bends_no_scan(device):
    def jumping(times):
        return np.where(times[:, None, None] > 1.255, data.pose(y=0.5, yaw=5), np.eye(4)) @ turning(times)

    before, after, _ = laser_errors(device, "by the book", turning, jumping, laser_timing="start")
    assert after[12] == pytest.approx(before[12], abs=1e-4)
    assert np.delete(after, 12).max() < 0.01
