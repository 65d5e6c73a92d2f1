import numpy as np
import pytest
from support import bags, cameras, data, worlds
from support.command import json_lines, run

from gpu_perception.wire import Header, types
from gpu_perception.wire.vision import encode_detections_2d

TRACKED = "--track", "--tracking-frame", "odom"


def names_in(folder):
    return [
        sorted(one["class"] for one in line["detections"])
        for line in json_lines(folder / "drive_cluster.jsonl")
    ]


def test_a_detector_names_a_bags_objects_and_makes_the_car_whole(network_device, tmp_path):
    bag, model = bags.street_with_camera(tmp_path)
    assert "--detector FILE.onnx" in run("info", bag)
    run("cluster", bag, "-o", tmp_path, "--detector", model, *TRACKED, "--device", network_device)
    assert names_in(tmp_path) == [["car", "object"]] * 6
    last = {one["class"]: one for one in json_lines(tmp_path / "drive_cluster.jsonl")[-1]["detections"]}
    assert (last["car"]["box"][3], last["car"]["score"]) == pytest.approx((4.1, 0.99), abs=0.02)
    written = bags.read(tmp_path / "drive_cluster")
    found = {one.results[0].hypothesis.class_id: one for one in written["/lidar/detections"][-1].detections}
    assert (found["car"].bbox.size.x, found["car"].results[0].hypothesis.score) == pytest.approx(
        (4.1, 0.99), abs=0.02
    )
    assert f"car {last['car']['id']}" in [marker.text for marker in written["/lidar/markers"][-1].markers]


@pytest.mark.parametrize(
    ("without", "warning"),
    [
        ("/tf_static", "no transform from 'lidar' to 'camera'"),
        ("/front/camera_info", "no camera info has come"),
    ],
)
def test_a_camera_that_lacks_something_gets_one_warning_and_the_lidar_goes_on(tmp_path, without, warning):
    bag, model = bags.street_with_camera(tmp_path, frames=3, without=[without])
    assert run("cluster", bag, "-o", tmp_path, "--detector", model, *TRACKED).count(warning) == 1
    assert names_in(tmp_path) == [["object", "object"]] * 3


def test_recorded_detections_name_the_objects_and_a_bad_one_costs_only_itself(tmp_path):
    (tmp_path / "first").mkdir()
    messages = bags.read(bags.street_with_camera(tmp_path / "first", frames=2)[0])
    rows = [
        bags.row(topic, 10, one) for topic, own in messages.items() for one in own if "image" not in topic
    ]
    box = cameras.box_around(
        [worlds.box("", 14, 0, (4.2, 1.8, 1.3), 0.2)], data.pose(z=1.2) @ cameras.OPTICAL
    )
    found = encode_detections_2d(Header.at(10**10, ""), box[None], ["1"], np.ones(1), [""])
    rows += [("/front/boxes", types.DETECTIONS_2D, 10, message) for message in (found[:40], found)]
    flags = "--camera-detections", "/front/boxes", "--camera-classes", "cone,fork lift"
    output = run("cluster", bags.write(tmp_path, rows), "-o", tmp_path, *flags, code=1)
    assert ("cut short" in output, names_in(tmp_path)) == (True, [["fork lift", "object"]] * 2)


def test_a_detector_without_pictures_is_refused(tmp_path):
    bag, model = bags.street_with_camera(tmp_path, frames=1, without=["/front/image"])
    data.small_street().tofile(tmp_path / "scan.bin")
    assert "the bag has none" in run("cluster", bag, "-o", tmp_path, "--detector", model, code=2)
    assert "needs a bag" in run(
        "cluster", tmp_path / "scan.bin", "-o", tmp_path / "out", "--detector", model, code=2
    )
