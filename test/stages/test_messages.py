"""What our messages hold, as rosbags reads them; and messages that rclpy cannot write."""

import numpy as np
import pytest
from support import bags, data, sensors

from gpu_perception import Cloud, Clusters, Field, FrameError, Image, LidarSegmenter, Tracks
from gpu_perception.frames.labels import SEMANTIC_KITTI
from gpu_perception.io.message_types import type_store
from gpu_perception.pipelines.outputs.lidar import LabelledScan, segmentation_outputs
from gpu_perception.pipelines.outputs.objects import TOPICS, Objects, ObjectTopics
from gpu_perception.wire import Header, types
from gpu_perception.wire.sensor import decode_cloud, decode_depth, encode_cloud, encode_image
from gpu_perception.wire.vision import encode_detections_2d

HEADER = Header(1, 2, b"frame")


def parsed(message, kind):
    return type_store().deserialize_cdr(message, kind)


def test_the_last_row_keeps_its_padding():
    cloud = Cloud(bytes(2 * 40), [Field(name, 4 * i) for i, name in enumerate("xyz")], 2, 2, 16, 40)
    assert len(parsed(encode_cloud(HEADER, cloud), types.CLOUD).data) == 2 * 40
    assert len(parsed(encode_image(HEADER, Image(bytes(16), 5, 2, "mono8", 8)), types.IMAGE).data) == 16


def test_a_big_endian_message_is_read():
    points = data.small_street()[:9]
    message = parsed(encode_cloud(HEADER, Cloud.from_array(points)), types.CLOUD)
    header, cloud = decode_cloud(bytes(bags.TYPES.serialize_cdr(message, types.CLOUD, little_endian=False)))
    assert (header, cloud.xyz().T.tolist()) == (HEADER, points[:, :3].tolist())


def test_big_endian_depth_is_read():
    depth = Image.from_array(np.array([[1, 2000]], ">u2"), "16UC1")
    assert decode_depth(encode_image(HEADER, depth))[1].tolist() == [[1, 2000]]


def test_too_many_fields_are_refused():
    fields = [Field(name, 0) for name in ("x", "y", "z", *map(str, range(1022)))]
    with pytest.raises(FrameError, match="at most 1024 fields"):
        decode_cloud(encode_cloud(HEADER, Cloud(bytes(4), fields, 1, 1, 4)))


def test_a_null_in_a_name_is_left_out():
    message = encode_detections_2d(HEADER, np.ones((1, 4)), ["ca\0t"], np.ones(1), [""])
    assert parsed(message, types.DETECTIONS_2D).detections[0].results[0].hypothesis.class_id == "cat"


def test_obstacles_are_dense_and_have_one_label_field_and_none_from_under_the_ground():
    points = np.vstack([sensors.with_no_returns(data.small_street())[:, :3], [[6, 1, -4]]]).astype("f4")
    fields = [Field(name, 4 * i) for i, name in enumerate("xyz")] + [Field("label", 0, datatype=2)]
    cloud, segmenter = Cloud(points, fields, len(points), 1, 12), LidarSegmenter(device="cpu")
    outputs = segmentation_outputs(HEADER, cloud, segmenter, labelled := segmenter(cloud))
    obstacles = parsed(outputs["obstacles"].message(), types.CLOUD)
    assert (obstacles.is_dense, parsed(outputs["points"].message(), types.CLOUD).is_dense) == (True, False)
    assert [field.name for field in obstacles.fields] == ["x", "y", "z", "label"]
    assert (labelled.labels[-1], obstacles.width) == (999, (labelled.labels == 99).sum())


def test_what_is_beyond_max_tracks_has_no_track_but_a_marker_of_its_own():
    ones, boxes = np.ones(3, np.float32), np.ones((3, 7), np.float32)
    clusters = Clusters(np.int32([0, 1, 2, -1]), ones, boxes[:, :3], boxes, np.zeros(3, np.uint32), ones, 0)
    tracks = Tracks(np.int32([0, -1, -1]), np.zeros((3, 3), np.float32), ones < 0, ones, ones, ones, boxes)
    scan = LabelledScan(Cloud.from_array(np.ones((4, 3))), None)
    outputs = ObjectTopics("cpu").outputs(HEADER, scan, Objects(HEADER, clusters, tracks, SEMANTIC_KITTI), 9)
    markers = parsed(outputs["markers"].message(), TOPICS["markers"]).markers
    assert len({marker.id for marker in markers if marker.ns == "boxes"}) == 3
    assert outputs["tracks"].value().column("id").values().tolist() == [0]
    assert outputs["points"].value().column("rgb").values()[-1] == 0x404040  # in no cluster
