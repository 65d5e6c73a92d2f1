"""Boxes, crops and the other ways to cluster."""

import numpy as np
import pytest
from support import data, references

from gpu_perception import EuclideanClusterer, LidarSegmenter
from gpu_perception.io import scene


def yaw_error(found, true):
    return abs((np.degrees(found - true) + 90) % 180 - 90)


def test_the_yaw_of_cars_seen_from_a_corner(device):
    rng, cluster, errors = np.random.default_rng(0), EuclideanClusterer(device=device), []
    for _ in range(12):
        bearings = rng.uniform(0, 6.3) + np.arange(5) * 1.25
        cars = [
            scene.car(r * np.cos(b), r * np.sin(b), b + rng.uniform(0.3, 1.27) + rng.integers(2) * np.pi / 2)
            for b, r in zip(bearings, rng.uniform(7, 25, 5), strict=True)
        ]
        scan = scene.cast(0, tuple(cars), columns=1024)
        clusters = cluster(scan.points, scan.labels)
        for number, car in enumerate(cars):
            box = clusters.boxes[np.bincount(clusters.labels[scan.instances == number] + 1)[1:].argmax()]
            errors.append(yaw_error(box[6], car.yaw))
            assert box[3] >= box[4]
            assert -np.pi / 2 - 1e-6 <= box[6] < np.pi / 2
    print(f"median {np.median(errors):.2f}°, worst {max(errors):.2f}°")
    assert np.median(errors) <= 1
    assert np.percentile(errors, 90) <= 3


@pytest.mark.parametrize("degrees", [0, 1, 30, 45, 89, 90, 135])
def test_an_l_gets_its_rectangle_and_a_line_its_direction(device, degrees):
    side, end = np.outer(np.linspace(-2, 2, 200), [1, 0, 0]), np.outer(np.linspace(0, 1.8, 90), [0, 1, 0])
    cluster, place = EuclideanClusterer(device=device), data.pose(10, 5, 1, yaw=degrees)
    corner = np.vstack([side, end + side[0]]) - [0, 0.9, 0]
    for points, width in (corner, 1.8), (side, 0):
        (box,) = cluster(data.moved(points, place)).boxes
        np.testing.assert_allclose(box[:6], [10, 5, 1, 4, width, 0], atol=0.02)
        assert yaw_error(box[6], np.radians(degrees)) < 0.2


def test_split_by_label_keeps_a_person_beside_a_hedge(device):
    points, labels = data.blobs([[5, 0, 0], [5.3, 0, 0], [5.6, 0, 0]]), np.repeat([70, 70, 30], 12)
    cluster = EuclideanClusterer(device=device)
    assert cluster(points, labels).classes.tolist() == [70]
    cluster.update(split_by_label=True)
    clusters = cluster(points, labels)
    assert (clusters.classes.tolist(), clusters.scores.tolist()) == ([70, 30], [1, 1])


def test_split_and_flat_clustering_give_scipys_partitions(device):
    rng = np.random.default_rng(0)
    points = rng.uniform(1, (25, 25, 2), (6000, 3)).astype(np.float32)
    labels = rng.choice([0, 7, 2**32 - 1], 6000)
    for use_height in True, False:
        cluster = EuclideanClusterer(min_points=1, split_by_label=True, use_height=use_height, device=device)
        expected = references.cluster_ids(points * [1, 1, use_height], 0.5, groups=labels)
        clusters = cluster(points, labels)
        np.testing.assert_array_equal(clusters.labels, expected)
        assert clusters.boxes[0, 5] == pytest.approx(np.ptp(points[expected == 0, 2]), abs=1e-6)


def test_crops_and_boxes_are_in_the_target_frame(device):
    places = np.array([[5, 0, 1], [0, 9, 1.8], [8, 7, 1], [5, 3, 2.3], [5, -3, 0.1], [1, 0, 1]])
    mounting = data.pose(1.5, 0, 2, roll=10, pitch=35, yaw=90)
    points = data.moved(data.blobs(places), np.linalg.inv(mounting))
    crops = {"max_range": 10, "min_height": 0.3, "max_height": 2, "ego_box": (-1, -1, 0, 2, 1, 1.5)}
    for use_height in True, False:
        clusters = EuclideanClusterer(**crops, use_height=use_height, device=device)(
            points, transform=mounting
        )
        assert clusters.labels.tolist() == np.repeat([0, 1, -1, -1, -1, -1], 12).tolist()
        np.testing.assert_allclose(
            clusters.centroids, data.blobs(places).reshape(6, 12, 3).mean(axis=1)[:2], atol=1e-5
        )
        np.testing.assert_allclose(clusters.boxes[:, :3], places[:2], atol=0.03)


@pytest.mark.parametrize("transform", [np.eye(3), np.eye(4) * 2, np.full((4, 4), np.nan), data.pose(1).T])
def test_a_bad_transform_is_refused(transform):
    with pytest.raises(ValueError, match="transform"):
        EuclideanClusterer(device="cpu")(np.ones((3, 3)), transform=transform)


@pytest.mark.parametrize(("source", "least"), [("true labels", 0.9), ("network", 0.9), ("geometry", 0.9)])
def test_kittis_cars_are_matched_by_one_cluster(network_device, assets, source, least):
    cluster, matched = EuclideanClusterer(split_by_label=True, device=network_device), []
    segment = LidarSegmenter(assets / "models/mininet" if source == "network" else "", device=network_device)
    for name in data.LABELLED_SCANS:
        points, (classes, instances) = data.read_scan(assets, name), data.read_labels(assets, name)
        clusters = cluster(points, classes if source == "true labels" else segment(points).labels)
        is_car = np.isin(classes, (10, 252))
        for instance in np.flatnonzero(np.bincount(instances[is_car])[1:] >= 50) + 1:
            found = clusters.labels[is_car & (instances == instance)]
            shared = np.bincount(found[found >= 0], minlength=len(clusters))
            matched.append((shared / (len(found) + clusters.sizes - shared)).max() >= 0.5)
    print(f"{source}: {sum(matched)} of {len(matched)} cars")
    assert np.mean(matched) >= least


@pytest.mark.cuda
@pytest.mark.parametrize("name", ["kitti/000000", "os1-128"])
def test_both_devices_fit_the_same_boxes(assets, name):
    points, mounting = data.read_scan(assets, name), data.pose(1, 2, 3, 4, 5, 6)
    on_cpu, on_gpu = (
        EuclideanClusterer(min_points=1, device=device)(points, transform=mounting)
        for device in ("cpu", "cuda")
    )
    np.testing.assert_array_equal(on_gpu.boxes, on_cpu.boxes)
