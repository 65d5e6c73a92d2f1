"""Transforms, side inputs and settings. test/nodes/test_transforms.py holds the tree against tf2."""

import threading
from dataclasses import dataclass

import numpy as np
import pytest

from gpu_perception import SettingError
from gpu_perception.core.settings import Settings, Values, declarations, setting
from gpu_perception.frames.transform_tree import Link, MissingTransformError
from gpu_perception.gpu.stage import LidarSettings
from gpu_perception.pipelines import PIPELINES, Matcher, Parts
from gpu_perception.pipelines.inputs import DEPTH
from gpu_perception.wire import Header

SECOND = 10**9


def link(seconds, x, child="lidar", parent="odom"):
    return Link(round(seconds * SECOND), parent, child, (x, 0, 0), (0, 0, 0, 1))


def x_at(matcher, seconds, timeout=0):
    stamped = Header.at(round(seconds * SECOND), "/lidar"), None
    return matcher.match(stamped, ["odom"], bool, timeout).transforms[0].translation[0]


def filled(*links, live=True):
    matcher = Matcher(live, kept=3)
    matcher.add_links(links, static=False)
    return matcher


def test_each_transform_leads_on_from_the_frame_before():
    matcher = filled(link(1, 1, "lidar", "base"), link(1, 10, "base", "odom"))
    match = matcher.match((Header.at(SECOND, "lidar"), "frame"), ["", "base", "/base", "odom"], bool)
    assert [transform and transform.translation[0] for transform in match.transforms] == [None, 1, None, 10]


def test_a_frame_goes_on_when_its_transform_comes():
    matcher = filled(link(1, 0))
    threading.Timer(0.05, matcher.add_links, [[link(3, 4)], False]).start()
    assert x_at(matcher, 2, timeout=600) == 2


def test_a_wait_ends_by_its_timeout_or_an_interruption():
    matcher = filled(link(1, 0), link(2, 0))
    with pytest.raises(
        MissingTransformError, match=r"at 3.000 s: tf has it from 1.000 to 2.000 s.*tf_timeout"
    ):
        x_at(matcher, 3, timeout=0.01)
    threading.Timer(0.5, matcher.interrupt).start()
    with pytest.raises(MissingTransformError):
        x_at(matcher, 3, timeout=600)


def test_stamps_that_jump_back_clear_only_their_own_frame():
    matcher = filled(link(100, 0), link(102, 2), link(5000, 0, "other"), link(1, 0, "other"))
    assert x_at(matcher, 101) == 1
    matcher.add_links([link(1, 7), link(2, 7)], static=False)
    assert x_at(matcher, 1.5) == 7
    with pytest.raises(MissingTransformError):
        x_at(matcher, 101)


@pytest.mark.parametrize("live", [False, True])
def test_only_a_live_tree_forgets_and_takes_0_for_the_latest(live):
    matcher = filled(*(link(seconds, seconds) for seconds in range(1, 31)), live=live)
    found, missing = (0, 5) if live else (5, 0)
    assert x_at(matcher, found) == (30 if live else 5)
    with pytest.raises(MissingTransformError):
        x_at(matcher, missing)


@pytest.mark.parametrize(
    "fault",
    [{"translation": (np.nan, 0, 0)}, {"quaternion": (0, 0, 0, 0)}, {"parent": "lidar"}, {"parent": ""}],
)
def test_a_faulty_link_is_ignored(fault):
    assert x_at(filled(link(1, 1), link(2, 50)._replace(**fault), link(3, 3)), 2) == 2


def test_a_loop_and_an_unknown_frame_are_named():
    with pytest.raises(MissingTransformError, match="tf has no frame 'odom'"):
        x_at(filled(link(1, 0, "lidar", "a"), link(1, 0, "a", "lidar")), 1)
    with pytest.raises(MissingTransformError, match="does not connect"):
        x_at(filled(link(1, 0, "lidar", "a"), link(1, 0, "b", "odom")), 1)


def test_a_side_input_is_matched_by_its_stamp():
    matcher = filled()
    assert (matcher.latest(DEPTH), matcher.nearest(DEPTH, Header.at(0, ""), 1)) == (None, None)
    for seconds, name in (1, "forgotten"), (3, "first"), (3, "again"), (2, "late"):
        matcher.add(DEPTH, (Header.at(seconds * SECOND, ""), name))
    found = [matcher.nearest(DEPTH, Header.at(tenths * SECOND // 10, ""), 0.2) for tenths in (10, 18, 25, 31)]
    assert ([one and one[1] for one in found], matcher.latest(DEPTH)) == (
        [None, "late", None, "again"],
        "late",
    )


def test_a_change_that_one_stage_refuses_reaches_no_stage():
    pipeline = PIPELINES["lidar_pipeline"](Parts(Values({"device": "cpu", "max_points": 50})))
    with pytest.raises(SettingError, match="below min_points"):
        pipeline.parts.update({"min_range": 3, "min_points": 99})
    assert [stage.settings.min_range for stage in pipeline.parts.stages.values()] == [0.1, 0.1]


def test_two_settings_of_one_name_are_an_error():
    @dataclass(frozen=True)
    class Other(Settings):
        min_range: float = setting(1.0, "Something else.")

    with pytest.raises(TypeError, match="Other declares min_range"):
        declarations([LidarSettings, Other])
