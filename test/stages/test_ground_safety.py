"""Whatever is called ground, the robot drives into. Ray-cast scenes, where each point's truth is known."""

import numpy as np
import pytest
from support import worlds
from support.data import pose
from support.worlds import FLOOR, box, cast

from gpu_perception import Cloud, EuclideanClusterer, FrameError, LidarSegmenter


def share_lost(view, result, name, above=0.0):
    chosen = (view.names == name) & (view.heights > above)
    assert chosen.any()
    return 1 - result.obstacles[chosen].mean()


@pytest.mark.parametrize("first_seed", range(0, 200, 25))
@pytest.mark.long
def test_a_standing_person_is_never_ground(device, first_seed):
    estimating = LidarSegmenter(device=device)
    knowing = LidarSegmenter(device=device, floor_height=0)
    for seed in range(first_seed, first_seed + 25):
        world, sensor, mount, known = worlds.random_scene(seed)
        view = cast(world, sensor, mount, seed)
        floor, people = view.names == "floor", view.names == "person"
        for segment in [estimating, knowing][: 1 + known]:
            result = segment(view.points, transform=mount if known else None)
            assert result.obstacles[people & result.valid & (view.heights > 0.3)].all(), seed
            assert floor.sum() < 1500 or result.ground[floor].mean() > 0.95, seed


@pytest.mark.parametrize("sensor", worlds.SENSORS)
@pytest.mark.parametrize("headroom", [1.2, 2.2])
def test_a_ceiling_is_neither_ground_nor_hides_the_floor(device, sensor, headroom):
    view = cast([*worlds.room(16, 12, headroom), *worlds.person(3, 0.5, height=1.1)], sensor, pose(z=0.4))
    result = LidarSegmenter(device=device)(view.points)
    assert result.obstacles[view.heights > 0.2].all()
    assert result.ground[view.names == "floor"].mean() > 0.98


@pytest.mark.parametrize(
    ("sensor", "pitch"), [("depth camera", 30), ("non-repeating wedge", 10), ("128 beams", 0)]
)
@pytest.mark.parametrize("furniture", [worlds.table(1.3, 0, 2, 2), [box("table", 0.9, 0, (1.2, 4, 0.45))]])
def test_a_table_that_fills_the_view_is_no_floor(device, sensor, pitch, furniture):
    mount = pose(z=1.4, pitch=pitch)
    view = cast(worlds.room(10, 8, 2.7, x=1.5) + furniture, sensor, mount)
    result = LidarSegmenter(device=device)(view.points, transform=mount)
    assert share_lost(view, result, "table", above=0.25) == 0
    assert result.ground[view.names == "floor"].mean() > 0.9


@pytest.mark.parametrize(("sensor", "height"), [("16 beams", 1.3), ("32 beams", 1.2), ("64 beams", 1)])
def test_a_hall_full_of_tables(device, sensor, height):
    tables = [
        part for i in range(-4, 5) for j in range(-5, 6) if i or j for part in worlds.table(2.4 * i, 1.7 * j)
    ]
    view = cast(worlds.room(24, 22, 3) + tables, sensor, pose(z=height))
    result = LidarSegmenter(device=device)(view.points)
    assert share_lost(view, result, "table", above=0.5) == 0
    assert result.ground[view.names == "floor"].mean() > 0.97


@pytest.mark.parametrize(
    ("sensor", "floor_height"), [("32 beams", None), ("128 beams", None), ("16 beams", -1.8)]
)
def test_a_road_on_a_bank_is_no_table(device, sensor, floor_height):
    view = cast(
        [box("fields", 0, 0, (400, 400, 1), -2), box("road", 0, 0, (400, 7, 1), -1)], sensor, pose(z=1.8)
    )
    segment = LidarSegmenter(device=device, floor_height=floor_height)
    assert segment(view.points).ground[(view.names == "road") & (abs(view.points[:, 0]) < 25)].mean() > 0.9
    assert segment.warnings == {}


@pytest.mark.parametrize(("sensor", "height"), [("16 beams", 0.6), ("32 beams", 1.8), ("dome", 0.4)])
@pytest.mark.parametrize("width", [0.8, 2.5])
def test_a_box_nearer_than_the_first_ring_on_the_floor(device, sensor, height, width):
    view = cast([FLOOR, box("tote", 2.3, 0, (1.2, width, 0.3))], sensor, pose(z=height))
    result = LidarSegmenter(device=device)(view.points)
    assert share_lost(view, result, "tote", above=0.2) == 0
    assert result.ground[view.names == "floor"].mean() > 0.99


@pytest.mark.parametrize("distance", [20, 27, 35, 45])
def test_a_far_car_that_few_beams_hit_is_no_hill(device, distance):
    view = cast([FLOOR, box("car", distance, 3, (4.4, 1.8, 1.2), 0.3)], "16 beams", pose(z=1.8))
    assert share_lost(view, LidarSegmenter(device=device)(view.points), "car") == 0


@pytest.mark.parametrize("sensor", ["16 beams", "64 beams", "depth camera"])
@pytest.mark.parametrize("degrees", [3, 6])
def test_a_ramp_is_ground_and_a_person_on_it_is_not(device, sensor, degrees):
    slope = np.tan(np.radians(degrees))
    ramp = box("ramp", 24, 0, (40, 200, 0.1), 20 * slope - 0.1, pitch=-degrees)
    view = cast([FLOOR, ramp, box("person", 7, 1, (0.3, 0.5, 1.7), 3 * slope)], sensor, pose(z=0.8))
    result = LidarSegmenter(device=device)(view.points)
    assert result.ground[(view.names == "ramp") & (np.hypot(*view.points.T[:2]) < 20)].mean() > 0.95
    assert share_lost(view, result, "person", above=3 * slope + 0.2) == 0


def test_a_thinner_ground_keeps_pallets(device):
    pallets = [box("pallet", x, y, (1.2, 0.8, 0.144)) for x, y in [(3, 0), (-5, 2), (7, -4)]]
    view = cast([FLOOR, *pallets], "64 beams", pose(z=1))
    result = LidarSegmenter(device=device, ground_thickness=0.05)(view.points)
    assert share_lost(view, result, "pallet", above=0.07) < 0.01
    assert result.ground[view.names == "floor"].mean() > 0.99


@pytest.mark.parametrize(
    ("sensor", "height", "pitch"),
    [
        ("64 beams", 0.35, 0),
        ("128 beams", 0.4, 0),
        ("depth camera", 0.4, 10),
        ("non-repeating dome", 0.12, 0),
    ],
)
@pytest.mark.parametrize("mount_error", [0, 1])
def test_with_floor_height_things_5_cm_high_are_found_near_the_robot(
    device, sensor, height, pitch, mount_error
):
    segment = LidarSegmenter(device=device, floor_height=-0.1)
    to_base = pose(0.2, 0, height - 0.1, pitch=pitch)
    for distance, size in (1.2, 0.3), (2, 0.3), (2.5, 1):
        view = cast(
            [FLOOR, box("book", distance, 0, (size, size, 0.05))],
            sensor,
            pose(z=height, pitch=pitch + mount_error),
        )
        result = segment(view.points, transform=to_base)
        assert share_lost(view, result, "book", above=0.04) < 0.3
        assert result.ground[view.names == "floor"].mean() > 0.99


def test_floor_height_serves_where_no_floor_is_in_sight(device):
    world = [*worlds.room(5, 4, 2.6), *worlds.table(1.5, 0), *worlds.person(-1, 1)]
    view, segment = cast(world, "dome", pose(z=1.2)), LidarSegmenter(device=device)
    assert "floor" not in view.names
    result = segment(view.points)
    assert (result.obstacles.all(), np.isnan(result.heights).all()) == (True, True)
    assert "set floor_height" in segment.warnings["ground"]

    segment.update(floor_height=-1.2)
    result = segment(view.points)
    assert (result.obstacles.all(), segment.warnings) == (True, {})
    np.testing.assert_allclose(result.heights, view.heights, atol=1e-4)


def test_a_crop_by_the_height_above_the_ground_follows_a_slope(device):
    """The branch at the bottom is lower than the person's head at the top."""
    slope = box("floor", 0, 0, (400, 400, 1), -1, pitch=-5)
    world = [slope, box("branch", -10, 0, (3, 3, 0.3), 1.7), box("person", 10, 0, (0.3, 0.5, 1.7), 0.87)]
    view = cast(world, "64 beams", pose(z=1))
    result = LidarSegmenter(device=device)(view.points)
    cluster = EuclideanClusterer(device=device, min_height_above_ground=0.5, max_height_above_ground=2)
    clusters = cluster(view.points, result.labels, heights=result.heights)
    assert "branch" in view.names
    assert set(view.names[clusters.labels >= 0]) == {"person"}
    np.testing.assert_allclose(clusters.boxes[:, 5], [1.2], atol=0.15)


def test_heights_come_by_argument_or_by_field_and_unknown_ones_stay(device):
    cluster = EuclideanClusterer(device=device, min_points=1, max_height_above_ground=2)
    points = np.zeros(4, [(name, np.float32) for name in ("x", "y", "z", "height")])
    points["x"], points["height"] = [1, 2, 3, 4], [2, 2.01, np.nan, -9]
    xyz = Cloud.from_array(points).xyz().T
    assert cluster(points).labels.tolist() == [0, -1, 1, 2]
    assert cluster(points, heights=[9, 0, 0, 9]).labels.tolist() == [-1, 0, 1, -1]
    assert len(cluster(xyz[:0])) == 0
    with pytest.raises(FrameError, match="needs the segmenter's heights"):
        cluster(xyz)
    with pytest.raises(FrameError, match=r"heights must have the shape \(4,\)"):
        cluster(xyz, heights=[1])
    cluster.update(max_height_above_ground=None)
    assert len(cluster(points)) == 4
