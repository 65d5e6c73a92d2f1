"""Switches each rule for objects, tracks and names off in turn, to show what it is good for.

scripts/with-ros python benchmarks/rules.py [RULE...]                     scores the drives without each
scripts/with-ros python benchmarks/rules.py RULE --tests PYTEST_ARGUMENT...   shows which tests need it

It runs on the CPU, since the GPU's rules are compiled in. Only the drives that are meant for tuning count.
"""

import argparse
import contextlib
import functools
import multiprocessing
import sys
from concurrent.futures import ProcessPoolExecutor
from unittest import mock

import numpy as np
from measure import ASSETS
from support.drives import scorer, stage

from gpu_perception import EuclideanClusterer, LidarOdometry, LidarSegmenter, ObjectTracker
from gpu_perception.frames.labels import SEMANTIC_KITTI

DRIVES = "kitti_0000", "lyft_a005"
_WHOLE, _OBJECTS = "lidar.clustering.whole.", "lidar.objects."


def _no_pair(pairs, *_):
    return np.zeros(len(pairs._guests), bool)


def _no_track(tracks, *_):
    return np.zeros(len(tracks), bool)


RULES = {  # what to replace, and by what
    "late-growth": (_WHOLE + "constants.LEVEL_DELAY", 1.0),
    "fewer-far-points": (_WHOLE + "constants.POINTS_DELAY", 1e3),
    "join-cars": (_WHOLE + "joining._Pairs.make_a_car", _no_pair),
    "join-across-shadows": (_WHOLE + "joining.in_shadow", lambda x, *_: np.zeros(x.shape, bool)),
    "join-roofs": (_WHOLE + "constants.FLOATING_GAP", 2.0),
    "join-lorries": (_WHOLE + "joining._Pairs.make_a_lorry", _no_pair),
    "join-walls": (_WHOLE + "joining._Pairs.make_a_wall", _no_pair),
    "join-patches": (_WHOLE + "joining._Pairs.is_a_patch", _no_pair),
    "join-legs": (_WHOLE + "joining._Pairs.are_legs", _no_pair),
    "join-movers": (_WHOLE + "joining.zone_of", lambda x, *_: np.full(len(x), -1)),
    "spare-people": (_WHOLE + "joining._Pairs.guest_is_a_person", _no_pair),
    "hollow-structure": (_WHOLE + "structure.in_shadow", lambda x, *_: np.ones(len(x), bool)),
    "part-movers": (_WHOLE + "constants.SWALLOWED", np.inf),
    "intruders": (_OBJECTS + "measure.constants.INTRUDER_POINTS", 1000),
    "resize-cost": ("tracking.model.RESIZE_COST", 0),
    "class-cost": ("tracking.model.CLASS_COST", 0),
    "base-cost": ("tracking.model.BASE_COST", 0),
    "vehicles-first": (_OBJECTS + "bodies.VEHICLE_COST", 0.999),
    "hidden-vehicles": (_OBJECTS + "bodies.widen_hidden_vehicles", _no_track),
    "acceleration": ("tracking.model.JERK", 0),
    "voids": (_OBJECTS + "measure.constants.COMPACT", 0),
    "guess-first": (_OBJECTS + "measure.constants.CLEARLY_BETTER", 1),
    "overshoot": (_OBJECTS + "measure.constants.OVERSHOOT", 1),
    "longer-lags": (_OBJECTS + "motion.TELLING_SHIFT", 0),
    "drift": (_OBJECTS + "motion.SLOWEST_PER_ROBOT_SPEED", 0),
    "slivers": (_OBJECTS + "motion.SLIVER", 0),
    "rails": (_OBJECTS + "motion._is_a_rail", _no_track),
    "long-vehicles": (_OBJECTS + "motion._excess_length", _no_track),
    "contradiction": (_OBJECTS + "motion._net_evidence", lambda found: found.evidence),
    "stuck": (_OBJECTS + "motion._is_stuck", lambda found: found.lag < 0),
    "sliding": (_OBJECTS + "motion._slides", _no_track),
    "travel": (_OBJECTS + "motion._has_travelled", _no_track),
    "old-surfaces": (_OBJECTS + "motion._is_on_an_old_surface", lambda found: found.lag < 0),
    "walkers-evidence": (_OBJECTS + "bodies._has_crossed_free_space", lambda evidence: evidence > -1),
    "steering": (_OBJECTS + "bodies.STEERING_SPEED", np.inf),
    "partial-views": (_OBJECTS + "bodies.PARTIAL_VIEW", 0),
}


def without(rule):
    if rule is None:
        return contextlib.nullcontext()
    name, replacement = RULES[rule]
    return mock.patch(f"gpu_perception.{name}", replacement)


@functools.cache
def frames_of(drive):
    """The stamp, points, ground and pose of each, which no rule changes."""
    tools, folder, frames = scorer(ASSETS), ASSETS / "data/drives" / drive, []
    segment, odometry = stage(LidarSegmenter, "road"), LidarOdometry(device="cpu")
    for frame in tools["read_drive"](folder)["frames"]:
        stamp, points = frame["stamp"], tools["read_scan"](folder / frame["scan"])
        frames.append((stamp, points, segment(points), odometry(points, stamp, np.array(frame["pose"])).pose))
    return frames


def score(drive, rule):
    cluster, track, results = stage(EuclideanClusterer, "road"), stage(ObjectTracker, "road"), []
    with without(rule):
        for stamp, points, ground, pose in frames_of(drive):
            clusters = cluster(
                points, ground.labels, heights=ground.heights, movers=track.movers(stamp, pose)
            )
            tracks = track(clusters, stamp, pose)
            columns = {"id": tracks.ids, "box": tracks.boxes, "velocity": tracks.velocities}
            columns = {name: column.tolist() for name, column in columns.items()}
            columns["class"] = map(SEMANTIC_KITTI.name, tracks.classes.tolist())
            results.append(
                [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]
            )
    figures = scorer(ASSETS)["score"](ASSETS / "data/drives" / drive, results)
    return {name: value for name, value in figures.items() if isinstance(value, int | float)}


def print_changes(rules):
    for drive in DRIVES:
        frames_of(drive)  # before the workers are forked
        with ProcessPoolExecutor(mp_context=multiprocessing.get_context("fork")) as workers:
            scores = workers.map(functools.partial(score, drive), [None, *rules])
            print(f"{drive}: {(usual := next(scores))}", flush=True)
            for rule, figures in zip(rules, scores, strict=True):
                changes = {name: figures.get(name, 0) - usual[name] for name in usual}
                listed = ", ".join(f"{name} {by:+.3g}" for name, by in changes.items() if abs(by) > 0.0015)
                print(f"  without {rule}: {listed or 'the same'}", flush=True)


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("rules", nargs="*", help=f"some of {', '.join(RULES)}; default: all")
    parser.add_argument("--tests", nargs=argparse.REMAINDER)
    options = parser.parse_args()
    if unknown := set(options.rules) - set(RULES):
        parser.error(f"there is no rule {', '.join(unknown)}")
    if options.tests is None:
        return print_changes(options.rules or list(RULES))
    import pytest

    with contextlib.ExitStack() as switches:
        for rule in options.rules:
            switches.enter_context(without(rule))
        return pytest.main(["-m", "not cuda", *options.tests])


if __name__ == "__main__":
    sys.exit(main())
