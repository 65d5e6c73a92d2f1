"""A sensor that fails stops the map, by name, and nothing else."""

import numpy as np
import pytest
from support import worlds
from support.data import pose
from support.mapping import Robot, laser, lidar

from gpu_perception import SettingError

WORLD = [*worlds.room(12, 8, 2.6), worlds.box("table", 2.5, 0, (1, 1.2, 0.25), 0.55)]
LIDAR, LASER = (read(WORLD, pose(), 0) for read in (lidar("16 beams", z=0.9), laser(x=0.3, z=0.2)))
FAULTS = {
    "is silent": None,
    "is blind": LIDAR._replace(data=LIDAR.data * 0),
    "is blind: it has 20": LIDAR._replace(data=LIDAR.data[:20]),
}


def run(robot, readings):
    return [robot.map(one, frame / 10, pose()) for frame, one in enumerate(readings)]


@pytest.mark.parametrize("fault", FAULTS)
def test_the_map_pauses_until_the_sensor_is_back(fault):
    robot, well, ill = Robot("cpu", 2, map_range=4), [LIDAR, LASER], [FAULTS[fault], LASER]
    maps = run(robot, [well] * 4 + [ill] * 7)
    assert maps[8:] == [None] * 3
    assert max(one.ahead().max() for one in maps if one) < 2.1
    assert f"sensor0 {fault}" in robot.pipeline.parts.errors["sensor0"]
    assert (robot.map(well, 1.1, pose()) is not None, robot.pipeline.parts.errors) == (True, {})


def test_an_optional_sensor_is_only_warned_of_and_what_it_saw_stays():
    robot = Robot("cpu", 2, map_range=4, optional_inputs=["/sensor0"])
    maps = run(robot, [[LIDAR, LASER]] + [[FAULTS["is blind"], LASER]] * 3)
    assert maps[-1].ahead().max() < 2.1
    assert ("is blind" in robot.pipeline.parts.warnings["sensor0"], robot.pipeline.parts.errors) == (True, {})
    with pytest.raises(SettingError, match="optional_inputs has sonar, which is none of sensor0"):
        Robot("cpu", optional_inputs=["sonar"])


def test_there_is_no_map_before_every_sensor_has_spoken_and_a_slow_one_is_not_missed():
    robot = Robot("cpu", 2, map_range=4)
    maps = run(robot, [[LIDAR, LASER if frame % 3 == 2 else None] for frame in range(12)])
    assert [bool(one) for one in maps] == [False] * 2 + [True] * 10


@pytest.mark.parametrize(("value", "ahead"), [(np.inf, np.inf), (-np.inf, 0.55), (0, None), (np.nan, None)])
def test_what_a_lasers_special_ranges_mean(value, ahead):
    bumper = laser(x=0.5, z=0.2)(WORLD, pose(), 0)
    bumper.data.ranges[:] = value
    found = Robot("cpu").map([bumper], 0, pose())
    assert (found and np.nanmax(found.ahead(1))) == pytest.approx(ahead, abs=0.11)
