"""Which frames are merged, and when. Times are given, so nothing here waits."""

import numpy as np
import pytest

from gpu_perception.pipelines.gatherer import Gatherer
from gpu_perception.wire import Header


def frames(name, rate, start=0.0, end=3.0, delay=0.0, clock=100):
    return [(time + delay, name, clock + time) for time in np.arange(start, end - 1e-9, 1 / rate)]


def run(*streams, names="abc", timeout=0.1):
    """For each merge: when it is made, its stamp, and the sensors' stamps. Then the gatherer."""
    gatherer, merges = Gatherer(names[: len(streams)], timeout), []

    def collect(now):
        for header, gathering in gatherer.ready(now):
            stamps = {name: own.seconds for name, (own, _) in gathering.frames.items()}
            merges.append((now, header.seconds, stamps, gathering.offsets))

    for now, name, stamp in sorted(event for stream in streams for event in stream):
        while gatherer.deadline < now:
            collect(gatherer.deadline)
        gatherer.add(name, (Header.at(round(stamp * 1e9), name), None), now)
        collect(now)
    return merges, gatherer


@pytest.mark.parametrize("delays", [(0, 0.02), (0.02, 0), (0.07, 0)])
def test_frames_of_one_stamp_are_merged_as_soon_as_the_last_is_in(delays):
    merges, _ = run(frames("a", 10, delay=delays[0]), frames("b", 10, delay=delays[1]))
    assert [stamps for _, _, stamps, _ in merges] == [dict.fromkeys("ab", stamp) for _, stamp, _, _ in merges]
    assert [now for now, *_ in merges] == pytest.approx(np.arange(30) / 10 + max(delays))


@pytest.mark.parametrize(("rate", "phase"), [(30, 0.004), (10, 0.03), (10, 0.07), (5, 0.02), (7, 0)])
def test_the_first_sensor_sets_the_rate_and_the_other_gives_its_nearest_frame(rate, phase):
    merges, gatherer = run(frames("a", 10), frames("b", rate, start=phase, end=3.2))
    assert [stamp for _, stamp, _, _ in merges[:30]] == pytest.approx(100 + np.arange(30) / 10)
    assert max(abs(stamps["b"] - stamp) for _, stamp, stamps, _ in merges[3:30]) <= 0.5 / rate + 0.011
    assert "b" not in gatherer.silent(3.2, 0)


@pytest.mark.parametrize("dead", "abc")
def test_any_sensor_may_stop_and_come_back(dead):
    rates = {"a": 10, "b": 10, "c": 30}
    streams = [
        [*frames(name, rate, end=1), *frames(name, rate, start=2)] if name == dead else frames(name, rate)
        for name, rate in rates.items()
    ]
    merges, gatherer = run(*streams)
    times, stamps = np.array([merge[:2] for merge in merges]).T
    assert (np.diff(times).max() < 0.21, (np.diff(stamps) > 0).all(), gatherer.silent(3, 0)) == (
        True,
        True,
        [],
    )
    assert (times - (stamps - 100)).max() < 0.11
    assert (times - (stamps - 100))[(times > 1.4) & (times < 1.9)].max() < 0.01  # it is waited for no more
    for _, stamp, merged, _ in merges:
        if 101.1 < stamp < 101.9 or stamp > 102.1:
            assert set(merged) == set("abc") - {dead * (stamp < 102)}


def test_a_sensor_that_never_starts_is_waited_for_once():
    merges, gatherer = run([], frames("b", 10))
    assert (len(merges) >= 29, merges[0][0], merges[-1][0], gatherer.silent(3, 0)) == (
        True,
        0.1,
        pytest.approx(2.9),
        ["a"],
    )


@pytest.mark.parametrize("offset", [-60, -1, 0.5, 1, 60])
def test_a_sensor_on_another_clock_is_left_out_with_its_offset(offset):
    merges, _ = run(frames("a", 10), frames("b", 10, clock=100 + offset))
    assert (len(merges) >= 29, {name for merge in merges[1:] for name in merge[2]}) == (True, {"a"})
    assert merges[-1][3] == {"b": pytest.approx(offset, abs=0.3)}


def test_a_bag_that_starts_again_goes_on_being_merged():
    merges, _ = run(*([*frames(name, 10), *frames(name, 10, delay=3)] for name in "ab"))
    assert (len(merges), sum(len(stamps) == 2 for _, _, stamps, _ in merges)) == (60, 60)


@pytest.mark.parametrize("frozen", "ab")
def test_a_frozen_stamp_is_used_once_and_holds_up_nobody(frozen):
    streams = [
        [(now, name, min(stamp, 101) if name == frozen else stamp) for now, _, stamp in frames(name, 10)]
        for name in "ab"
    ]
    merges, gatherer = run(*streams)
    assert merges[-1][1] == pytest.approx(102.9)
    assert [stamps for _, stamp, stamps, _ in merges if stamp > 101.15 and frozen in stamps] == []
    assert (len(merges) >= 28, gatherer.silent(3, 0)) == (True, [])
