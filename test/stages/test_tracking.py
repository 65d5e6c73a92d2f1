import dataclasses
import tracemalloc

import numpy as np
import pytest
from support import data

from gpu_perception import Clusters, EuclideanClusterer, LidarSegmenter, ObjectTracker, Poses, PoseTracker
from gpu_perception.io import scene

# Two cars pass each other and a parked one, and two people cross each other's path.
CROSSINGS = (
    scene.car(-14, -4, speed=1.4),
    scene.car(17, -7.5, np.pi, speed=1.6),
    scene.car(6, -11.5, 0.3),
    scene.person(-9, 4, 0.2, speed=0.9, lift=0),
    scene.person(9, 5, np.pi - 0.2, speed=1.0, lift=0),
)
HIDDEN = range(60, 63)  # frames in which the first car and the first person are not seen
PASSING = range(95, 117)  # frames in which one car, and one person, hides the other


@pytest.mark.long
def test_ids_last_and_speeds_are_right_through_crossings_and_occlusion(device):
    segment = LidarSegmenter(device=device)
    cluster = EuclideanClusterer(device=device)
    track = ObjectTracker(device=device)
    ids, errors = [set() for _ in CROSSINGS], []  # each error with its frame and its stddev
    last_seen, settled = [-99] * len(CROSSINGS), [0] * len(CROSSINGS)
    for frame in range(200):
        scan = scene.cast(frame / 10, CROSSINGS, beams=48, columns=768)
        seen = ~np.isin(scan.instances, (0, 3) if frame in HIDDEN else ())
        clusters = cluster(scan.points[seen], segment(scan.points[seen]).labels)
        tracks = track(clusters, frame / 10)
        for number, body in enumerate(CROSSINGS):
            votes = np.bincount(clusters.labels[scan.instances[seen] == number] + 1, minlength=2)[1:]
            best = votes.argmax()
            if votes[best] >= 15 and votes[best] > 0.9 * clusters.sizes[best]:  # neither hidden nor merged
                ids[number].add(tracks.ids[best])
                # A velocity takes a second to settle: at first, and after a longer occlusion.
                if frame - last_seen[number] > len(HIDDEN) + 1:
                    settled[number] = frame + 10
                last_seen[number] = frame
                if frame >= settled[number]:
                    error = abs(np.hypot(*tracks.velocities[best, :2]) - body.speed)
                    errors.append((frame, error, tracks.velocity_stddev[best]))
    frames, errors, stddevs = np.transpose(errors)
    print(f"speed errors: median {np.median(errors):.3f}, worst {max(errors):.3f}")
    assert [len(own) for own in ids] == [1] * len(CROSSINGS)
    assert len(errors) > 850
    assert np.quantile(errors, 0.99) <= 0.3
    assert max(errors[~np.isin(frames, PASSING)]) <= 0.3
    # While they pass, as little as 7% of one shows, and the shadow's edge moves with the other.
    assert max(errors) < 0.8
    assert (errors < 3 * stddevs).all()


def test_kittis_parked_cars_keep_their_ids_over_six_scans(device, assets):
    segment = LidarSegmenter(device=device)
    cluster = EuclideanClusterer(device=device)
    track = ObjectTracker(device=device)
    classes, instances = data.read_labels(assets, "kitti/000000")
    scans = [data.read_scan(assets, f"kitti/00000{frame}") for frame in range(6)]
    cars = [
        scans[0][(instances == i) & (classes == 10), :3]
        for i in np.flatnonzero(np.bincount(instances[classes == 10]) >= 50)
    ]
    ids = [set() for _ in cars]
    for frame, points in enumerate(scans):
        clusters = cluster(points, segment(points).labels)
        tracks = track(clusters, frame / 10)
        for number, car in enumerate(cars):
            # The later scans have no labels, so each car is followed by its points, at 7 m/s.
            low, high = car.min(axis=0) - [0.8, 0.1, 0.1], car.max(axis=0) + np.array([-0.6, 0.1, 0.1])
            within = ((points[:, :3] >= low) & (points[:, :3] <= high)).all(axis=1) & (clusters.labels >= 0)
            if frame:
                cars[number] = points[within, :3]
            votes = np.bincount(
                clusters.labels[within]
                if frame
                else clusters.labels[np.isin(points[:, 0], car[:, 0]) & (clusters.labels >= 0)]
            )
            ids[number].add(tracks.ids[votes.argmax()])
    assert [len(own) for own in ids] == [1] * 10


@pytest.fixture(scope="module")
def blobs_at():
    cluster = EuclideanClusterer(device="cpu")
    return lambda *places: cluster(data.blobs(np.reshape(places, (-1, 3)), spread=0.15))


def test_two_people_who_brush_past_each_other_keep_their_ids(device, blobs_at):
    track, counts = ObjectTracker(device=device), set()
    for frame in range(60):
        clusters = blobs_at([frame / 10 - 3, 5, 0], [3 - frame / 10, 5.3, 0])
        tracks = track(clusters, frame / 10)
        counts.add(len(clusters))
    assert (counts, tracks.ids.tolist()) == ({1, 2}, [0, 1])
    np.testing.assert_allclose(tracks.velocities, [[1, 0, 0], [-1, 0, 0]], atol=0.02)


def test_tracks_coast_for_a_while_and_end_when_time_jumps_back(device, blobs_at):
    track, there, gone = ObjectTracker(coast_time=0.5, device=device), blobs_at([5, 0, 0]), blobs_at()
    frames = [
        (there, 0),
        (gone, 0.1),
        (there, 0.4),
        (gone, 0.5),
        (there, 1),
        (there, 1),
        (there, 2),
        (there, 0.2),
    ]
    assert [track(*frame).ids.tolist() for frame in frames] == [[0], [], [0], [], [1], [1], [1], [2]]


def test_velocities_are_over_ground_along_the_robots_axes(device, blobs_at):
    track = ObjectTracker(device=device)
    for frame in range(30):
        robot = data.pose(1000 + frame, 0, 0, yaw=3 * frame)
        places = np.array([[1020, 8, 0], [1010 + 0.2 * frame, -6, 0]])
        tracks = track(blobs_at(data.moved(places, np.linalg.inv(robot))), frame / 10, transform=robot)
    assert tracks.ids.tolist() == [0, 1]
    np.testing.assert_allclose(tracks.velocities, [[0, 0, 0], [2, 0, 0] @ robot[:3, :3]], atol=0.05)


def test_stamps_that_stand_still_get_a_warning(device, blobs_at):
    track, there = ObjectTracker(device=device), blobs_at([5, 0, 0])
    warned = [
        bool(track(there, time) and "stand still" in str(track.warnings)) for time in (1, 2, 2, 2, 2, 3)
    ]
    assert warned == [False, False, False, False, True, False]


def test_trackers_that_share_a_counter_never_share_an_id(device, blobs_at):
    old, new, there = (
        ObjectTracker(device=device),
        ObjectTracker(device=device),
        blobs_at([5, 0, 0], [9, 0, 0]),
    )
    new.id_counter = old.id_counter
    old.id_counter.next = 2**31 - 3
    frames = (old, 0), (new, 0), (new, 1), (old, 1)
    assert [track(there, time).ids.tolist() for track, time in frames] == [
        [2**31 - 3, 2**31 - 2],
        *[[2**31 - 1, 0]] * 2,
        [2**31 - 3, 2**31 - 2],
    ]
    np.testing.assert_array_equal(new(there, 2).age, [2, 2])


def test_a_dense_crowd_keeps_its_ids_in_little_memory(device):
    places = np.mgrid[:17, :17, :17].reshape(3, -1).T * 0.35 + (2, -3, -1)
    clusters = EuclideanClusterer(tolerance=0.1, device="cpu")(data.blobs(places, spread=0.02))
    track = ObjectTracker(max_tracks=5000, device=device)
    track(clusters, 0)
    tracemalloc.start()
    tracks = track(clusters, 0.1)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert (tracks.ids.tolist(), tracks.moving.any()) == (list(range(17**3)), False)
    assert peak < 150e6


@pytest.mark.parametrize("period", [0.1, 0])
def test_objects_that_come_and_go_are_forgotten(blobs_at, period):
    track, rng = ObjectTracker(device="cpu"), np.random.default_rng(0)
    for frame in range(400):
        track(dataclasses.replace(blobs_at(*rng.uniform(-500, 500, (10, 3)))), frame * period)
    assert track.id_counter.next > 3900
    assert len(track._table.tracks) < 1400


def test_only_the_largest_are_tracked(device, blobs_at):
    assert ObjectTracker(max_tracks=2, device=device)(
        blobs_at([5, 0, 0], [9, 0, 0], [13, 0, 0]), 0
    ).ids.tolist() == [
        0,
        1,
        -1,
    ]


def test_people_keep_their_ids_as_they_cross_and_their_order_changes(device):
    rng, track = np.random.default_rng(0), PoseTracker(device=device)
    blank = Poses(None, np.ones(2, np.float32), np.zeros(2, np.int32), None)
    for frame in range(200):
        near = np.array([0, 100, 110, 400]) + np.array([3, 0, 3, 0]) * frame
        far = np.array([600, 130, 690, 380]) - np.array([2.5, 0, 2.5, 0]) * frame
        order = [0] if 108 <= frame < 111 else rng.permutation(2) if frame else [0, 1]
        boxes = (np.array([near, far]) + rng.normal(0, 2, (2, 4)))[order]
        poses = dataclasses.replace(
            blank, boxes=boxes, scores=blank.scores[order], classes=blank.classes[order]
        )
        tracks = track(poses, frame / 30)
        assert tracks.ids.tolist() == list(order)
    np.testing.assert_allclose(tracks.velocities[np.argsort(order)], [[90, 0], [-75, 0]], atol=20)


def crowd(rng, count, extent):
    """Boxes that drift, change size and class, come and go. On a coarse lattice, many costs are equal."""
    places, speeds = rng.uniform(0, extent, (count, 3)), rng.normal(0, 0.1, (count, 3))
    sizes = rng.uniform(0.2, 3, (count, 3))
    for frame in range(25):
        grown = sizes + 2 * (rng.random((count, 1)) < 0.1)
        boxes = np.column_stack([places + frame * speeds, grown, rng.normal(0, 0.05, count)])
        boxes = (boxes if extent > 5 else boxes.round())[rng.random(count) < 0.85].astype(np.float32)
        classes = (rng.random(len(boxes)) < 0.1).astype(np.uint32)
        yield Clusters(None, classes, None, boxes, classes, None, 0)


@pytest.mark.cuda
@pytest.mark.parametrize(("count", "extent", "most"), [(3, 6, 9), (60, 15, 99), (700, 60, 500), (40, 3, 99)])
def test_both_devices_track_a_crowd_alike(count, extent, most):
    on_gpu, on_cpu = (
        ObjectTracker(max_tracks=most, remember_size=True, device=device) for device in ("cuda", "cpu")
    )
    for frame, clusters in enumerate(crowd(np.random.default_rng(count), count, extent)):
        ours, reference = on_gpu(clusters, frame / 10), on_cpu(clusters, frame / 10)
        np.testing.assert_array_equal(ours.ids, reference.ids)
        for column, expected in zip(vars(ours).values(), vars(reference).values(), strict=True):
            assert column.dtype == expected.dtype
            np.testing.assert_allclose(column, expected, atol=1e-5)


def test_ids_wrap_around_within_int32(device):
    track, cluster = ObjectTracker(device=device), EuclideanClusterer(device="cpu")
    track.id_counter.next = 2**31 - 1
    ids = [track(cluster(data.blobs([[x, 0, 0]])), time).ids.tolist() for time, x in enumerate([5, 50])]
    assert (ids, track.id_counter.next) == ([[2**31 - 1], [0]], 1)


def test_the_class_tells_which_of_two_neighbours_a_track_goes_on_with(device):
    """Between two frames, a person steps to where the bin beside them is half hidden."""
    cluster, track = EuclideanClusterer(split_by_label=True, device=device), ObjectTracker(device=device)
    labels, person = np.repeat([30, 99], 12), set()
    for frame, places in enumerate([(0, 0.5)] * 3 + [(0.3, 0.2)]):
        clusters = cluster(data.blobs([[5, y, 0] for y in places]), labels)
        person |= set(track(clusters, frame / 10).ids[clusters.classes == 30].tolist())
    assert len(person) == 1
