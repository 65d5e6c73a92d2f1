"""Names from cameras, people who are parted, and vehicles' whole boxes."""

import dataclasses

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support import cameras, data, street_photos
from support.cameras import OPTICAL, PINHOLE, K
from support.data import pose
from support.drives import Chain, cameras_called, named_boxes, on_host, score_named_drive
from support.worlds import FLOOR, box, cast, person

from gpu_perception import Camera, CameraView, FrameError, NamedBoxes, ObjectDetector, ObjectNamer
from gpu_perception.gpu.arrays import to_device, to_host

MOUNT = pose(z=1.2)


def car(x, y, yaw=0, size=(4.2, 1.8, 1.3)):
    return [box("car", x, y, size, 0.2, yaw=yaw)]


class Street:
    def __init__(self, device):
        names = cameras_called("camera", "sideways", "idle", "upside_down", "right", "wrong")
        self._chains = {track: Chain("road", device, track=track, **names) for track in (False, True)}
        self.namer, self._frame = self._chains[True].stages["name"], 0

    def look(self, world, *views, mount=MOUNT, track=True):
        """By what most of its points lie on, the names of each object."""
        self.scan = scan = cast([FLOOR, *world], "64 beams", mount, self._frame)
        found = self._chains[track].objects(scan.points, self._frame / 10, mount, views=views)
        self.clusters, self.tracks, self.named = on_host(found.clusters), found.tracks, found.named
        self._frame += 1
        names = {}
        for row, name in enumerate(self.named.names):
            things = list(scan.names[self.clusters.labels == row])
            names.setdefault(max(set(things), key=things.count), []).append(name)
        return {thing: sorted(filter(None, own)) for thing, own in names.items() if any(own)}

    def box_of(self, name):
        return self.named.boxes[self.named.names.index(name)]


@pytest.fixture
def street(device):
    return Street(device)


def test_a_name_goes_to_the_thing_itself_and_not_to_what_is_before_or_behind_it(street):
    parked, walker = car(14, 1, yaw=70), person(8, -3)
    clutter = [
        box("post", 7, 0.5, (0.2, 0.2, 1)),
        box("hut", 28, 2, (3, 8, 3.5)),
        box("bin", 12, -4.5, (1, 0.8, 1)),
    ]
    view = cameras.view([("car", parked), ("Pedestrian", walker)], MOUNT)
    assert street.look([*parked, *walker, *clutter], view) == {"car": ["car"], "person": ["Pedestrian"]}
    assert street.named.scores.max() == pytest.approx(0.72, abs=0.05)
    assert street.look(clutter, view, track=False) == {}


def test_what_the_camera_cannot_see_gets_no_name_from_it(street):
    """The lidar looks over the near car. The far one would fit its box as well."""
    near, far, mount = car(7, 0, 90, (3, 1.7, 1.2)), [box("van", 11, 0, (2, 5, 1.9))], pose(z=3)
    low_camera = cameras.view([("car", near)], mount, pose(z=0.7) @ OPTICAL)
    assert street.look([*near, *far], low_camera, mount=mount) == {"car": ["car"]}


@pytest.mark.parametrize(
    "lens",
    [("plumb_bob", (-0.35, 0.1, 0.002, 0.001, 0)), ("equidistant", (-0.02, 0.01, 0, 0))],
    ids=lambda lens: lens[0],
)
def test_raw_pictures_are_projected_through_their_lens(street, lens):
    walker = person(6, 5)
    view = cameras.view([("person", walker)], MOUNT, camera=Camera(K, 600, 800, *lens))
    assert street.look(walker, view) == {}
    street.namer.update(camera_rectified=False)
    assert street.look(walker, view) == {"person": ["person"]}


def test_a_lens_does_not_fold_what_is_beside_the_camera_into_its_picture(street):
    camera, beside = Camera(K, 600, 800, d=(-0.35, 0, 0, 0, 0)), person(3.6, 6)
    street.namer.update(camera_rectified=False)
    assert street.look(beside, cameras.view([("cone", beside)], MOUNT, camera=camera)) == {}


def test_a_fisheye_names_someone_who_is_behind_its_own_plane(street):
    """At 100° from the axis. OpenCV cannot project that, but the lens has 200 pixels to the radian."""
    camera = Camera([[200, 0, 400], [0, 200, 300], [0, 0, 1]], 600, 800, "equidistant", (0, 0, 0, 0))
    found = NamedBoxes(np.array([[38, 268, 64, 370]]), np.array([0.9]), ["person"])
    street.namer.update(camera_rectified=False)
    view = CameraView(found, camera, np.linalg.inv(OPTICAL), name="camera")
    assert street.look([*person(-1.04, 5.91, yaw=100), *car(1.2, -7)], view) == {"person": ["person"]}


def test_each_of_several_cameras_counts_whichever_way_it_is_turned(street):
    ahead, behind, left = car(12, 0), person(-7, 1), person(1, 6)
    views = [
        cameras.view([("car", ahead)], MOUNT),
        cameras.view([("person", behind)], MOUNT, MOUNT @ pose(yaw=180, roll=90) @ OPTICAL, name="sideways"),
        cameras.view([], MOUNT, name="idle"),
        cameras.view([("person", left)], MOUNT, MOUNT @ pose(yaw=90, roll=180) @ OPTICAL, name="upside_down"),
    ]
    assert street.look([*ahead, *behind, *left], *views) == {"car": ["car"], "person": ["person"] * 2}


def test_an_old_picture_names_a_runner_who_has_left_its_box(street):
    def at(time):
        return person(9, -4 + 4 * time, yaw=90)

    for frame in range(12):
        mount, then = pose(x=frame / 10, z=1.2), frame / 10 - 0.2
        late = cameras.view([("person", at(then))], mount, pose(x=then, z=1.2) @ OPTICAL, lag=0.2)
        names = street.look(at(frame / 10), late, mount=mount)
    assert names == {"person": ["person"]}


def test_a_person_on_a_bicycle_is_a_cyclist_even_when_only_one_is_detected(street):
    bicycle, rider = [box("bike", 9, 0, (0.15, 1.7, 1))], [box("bike", 9, 0, (0.45, 0.8, 1.4), 0.35)]
    both = [("person", rider), ("bicycle", bicycle)]
    for seen in [both] * 3 + [both[:1], both[1:]]:
        assert street.look([*bicycle, *rider], cameras.view(seen, MOUNT)) == {"bike": ["cyclist"]}
    assert street.look(bicycle, cameras.view(both[1:], MOUNT), track=False) == {"bike": ["bicycle"]}


def test_a_name_lasts_outside_the_picture_and_a_stray_one_does_not(street):
    parked, crate = car(12, 3), [box("crate", 10, -3, (1.8, 1.8, 1.5))]
    for seen in [[("car", parked)]] * 4 + [[("car", parked), ("car", crate)]]:
        names = street.look([*parked, *crate], cameras.view(seen, MOUNT))
    assert names == {"car": ["car"], "crate": ["car"]}
    for _ in range(20):
        names = street.look([*parked, *crate], cameras.view([], MOUNT, MOUNT @ pose(yaw=180) @ OPTICAL))
    assert names == street.look([*parked, *crate]) == {"car": ["car"]}
    for _ in range(21):
        names = street.look([*parked, *crate], cameras.view([], MOUNT))
    assert names == {}


@pytest.mark.parametrize("count", [2, 4])
def test_people_in_one_cluster_are_parted_and_keep_their_ids(street, count):
    row = [person(6, 0.55 * i) for i in range(count)]
    world = [part for one in row for part in one]
    street.look(world, track=False)
    assert len(street.clusters) == 1
    for _ in range(3):
        names = street.look(world, cameras.view([("person", one) for one in row], MOUNT))
        assert (names, sorted(street.tracks.ids)) == ({"person": ["person"] * count}, list(range(count)))
    found = street.clusters
    np.testing.assert_allclose(np.sort(found.centroids[:, 1]), 0.55 * np.arange(count), atol=0.08)
    assert found.sizes.tolist() == np.bincount(found.labels[found.labels >= 0]).tolist()
    assert found.sizes.tolist() == sorted(found.sizes, reverse=True)


def test_a_person_is_parted_from_a_wall_but_not_from_themselves_or_their_bus(street):
    leaning, wall = person(7.7, 0), [box("wall", 8.1, 0, (0.2, 10, 2.5))]
    assert street.look([*leaning, *wall], cameras.view([("person", leaning)], MOUNT)) == {
        "person": ["person"]
    }
    poster = cameras.view([("person", person(8, 0))], MOUNT)
    assert (street.look(wall, poster, track=False), len(street.clusters)) == ({}, 1)
    street.look(leaning, cameras.view([("person", leaning), ("person", leaning[2:])], MOUNT))
    assert len(street.clusters) == 1
    bus, passenger = [box("bus", 9, 0, (2.5, 10, 3))], [box("", 7.9, 1, (0.3, 0.5, 1.3), 1.2)]
    view = cameras.view([("bus", bus), ("person", passenger)], MOUNT)
    assert (street.look(bus, view, track=False), len(street.clusters)) == ({"bus": ["bus"]}, 1)


def test_five_real_people_who_touch_are_five(network_device, assets):
    from pypcd4 import PointCloud

    cloud = PointCloud.from_path(assets / "data/indoor/five_people.pcd").pc_data
    picture = np.ascontiguousarray(cloud[cloud.dtype.names[3]]).view(np.uint8).reshape(480, 640, 4)[..., :3]
    points, to_floor = data.read_room(assets, "five_people")
    chain = Chain("indoor", network_device, **cameras_called("camera"))
    found = named_boxes(ObjectDetector(assets / "models/yolox_nano.onnx", device=network_device), picture)
    view = CameraView(
        found, Camera([525, 0, 319.5, 0, 525, 239.5, 0, 0, 1]), np.linalg.inv(to_floor), name="camera"
    )
    assert chain.objects(points, to_target=to_floor, views=[view]).names.count("person") == 5


@pytest.mark.parametrize(("x", "y", "yaw"), [(15, 0, 0), (-15, 0.3, 0), (12, 0, 90), (0.5, 9, 0)])
def test_a_car_that_shows_one_side_grows_away_from_the_sensor(street, x, y, yaw):
    parked = car(x, y, yaw)
    view = cameras.view([("car", parked)], MOUNT, MOUNT @ pose(yaw=np.degrees(np.arctan2(y, x))) @ OPTICAL)
    street.look(parked, view)
    assert street.clusters.boxes[0, 4] < 0.3
    whole = street.box_of("car")
    np.testing.assert_allclose(whole[[0, 1, 3, 4]], [x, y, 4.15, 1.75], atol=0.15)
    assert abs(np.sin(whole[6] - np.radians(yaw))) < 0.03
    street.namer.update(whole_boxes=False)
    street.look(parked, view)
    assert street.box_of("car")[4] < 0.3


def test_a_box_does_not_grow_where_rays_have_passed(street):
    short, wall = car(10, 6, size=(2.5, 1.6, 1.3)), [box("wall", 25, 10, (1, 40, 3))]
    street.look([*short, *wall], cameras.view([("car", short)], MOUNT))
    assert 2.5 < street.box_of("car")[3] < 3.2  # rays graze its side 0.36 m apart; unchecked, 4.1


def test_a_camera_that_looks_elsewhere_than_tf_says_gets_a_warning(street):
    parked = [car(15, y) for y in (-6, -3, 0, 3, 6)]
    right = cameras.view([("car", one) for one in parked], MOUNT, name="right")
    wrong = right._replace(transform=np.eye(4), name="wrong")
    for _ in range(7):
        street.look([one[0] for one in parked], right, wrong)
    assert list(street.namer.warnings) == ["wrong"]
    assert "only 0 of the last 35 people and vehicles from wrong" in street.namer.warnings["wrong"]


@pytest.fixture(scope="module")
def one_scan():
    stages = Chain("road", "cpu").stages
    points = cast([FLOOR, *car(12, 2), *person(6, 0), *person(6, -0.55)], "64 beams", MOUNT).points
    ground = stages["segment"](points)
    return stages["cluster"](points, ground.labels, heights=ground.heights), ground.heights


@pytest.fixture(scope="module")
def namers(device):
    return ObjectNamer(device=device), ObjectNamer(device="cpu")


_NUMBER = st.floats(0, 800, width=32) | st.floats(width=32)
_NAME = st.sampled_from(["person", "car", "bicycle", "", "x" * 999])


@settings(max_examples=60)
@given(st.lists(st.tuples(st.tuples(*[_NUMBER] * 4), st.floats(0, 1) | st.floats(), _NAME), max_size=8))
def test_any_detections_give_the_same_on_both_devices(namers, one_scan, detections):
    true = cameras.view([("person", person(6, 0)), ("person", person(6, -0.55)), ("car", car(12, 2))], MOUNT)
    boxes, scores, names = zip(*detections, strict=True) if detections else ((), (), ())
    views = [true, true._replace(found=NamedBoxes(boxes, scores, names), name="other")]
    ours, reference = (namer(namer.match(one_scan[0], views, heights=one_scan[1])) for namer in namers)
    assert (ours.names, len(ours.names) >= 3) == (reference.names, True)
    np.testing.assert_allclose(
        np.c_[ours.scores, ours.boxes], np.c_[reference.scores, reference.boxes], atol=1e-4
    )


@pytest.mark.cuda
def test_clusters_on_the_gpu_stay_there():
    stages = Chain("road", "cuda", **cameras_called("camera")).stages
    pair = [person(6, 0), person(6, -0.55)]
    points = to_device(cast([FLOOR, *pair[0], *pair[1]], "64 beams", MOUNT).points)
    ground, view = stages["segment"](points), cameras.view([("person", one) for one in pair], MOUNT)
    clusters = stages["cluster"](points, ground.labels, heights=ground.heights)
    matches = stages["name"].match(clusters, [view], heights=ground.heights)
    assert type(matches.clusters.labels) is type(matches.clusters.boxes) is type(points)
    tracks = stages["track"](matches.clusters, 0)
    assert (stages["name"](matches, tracks).names, to_host(tracks.ids).tolist()) == (["person"] * 2, [0, 1])


def test_what_cannot_be_named_is_refused_with_its_cause(one_scan):
    namer, (clusters, _), view = ObjectNamer(device="cpu"), one_scan, cameras.view([], MOUNT)
    for cause, arguments, options in [
        ("needs the points", (dataclasses.replace(clusters), [view]), {}),
        ("heights must be", (clusters, [view]), {"heights": np.zeros(3)}),
        (
            "not calibrated",
            (clusters, [view._replace(camera=dataclasses.replace(PINHOLE, k=np.zeros(9)))]),
            {},
        ),
        ("transform must be", (clusters, [view._replace(transform=np.ones((4, 4)))]), {}),
    ]:
        with pytest.raises(FrameError, match=cause):
            namer.match(*arguments, **options)
    with pytest.raises(FrameError, match="2 names need as many boxes"):
        NamedBoxes([[0, 0, 1, 1]], [1], ["a", "b"])


@pytest.mark.parametrize(
    ("drive", "at_least"),
    [
        ("kitti_0000", {"named": 0.98, "names_true": 0.9, "vehicle_iou_0.5": 0.95, "movers_right": 0.98}),
        ("kitti_frames", {"named": 0.85, "names_true": 0.85, "vehicle_iou_0.5": 0.9}),
        ("pandaset_001", {"named": 0.93, "names_true": 0.95, "vehicle_iou_0.5": 0.95}),
        ("pandaset_002", {"named": 0.85, "names_true": 0.95, "vehicle_iou_0.5": 0.82, "in_one_piece": 0.93}),
    ],
)
@pytest.mark.long
def test_the_labelled_drives(network_device, assets, drive, at_least):
    figures = score_named_drive(assets, drive, network_device, scan_matching=False)
    print(figures)
    assert {name: figures[name] for name in at_least if figures[name] < at_least[name]} == {}
    assert figures.get("false_motion", 0) <= 0.01


def test_the_six_cameras_of_nuscenes(network_device, assets):
    labels, right, called, true = counts = street_photos.count_named(assets, network_device)
    print(counts)
    assert (right >= 0.4 * labels, true >= 0.85 * called) == (True, True)
