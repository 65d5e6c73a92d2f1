import json
import struct

import cv2
import numpy as np
import PIL.Image
import PIL.ImageOps
import pytest
from support import data, models
from support.command import json_lines, names, run, run_installed

from gpu_perception import SobelFilter
from gpu_perception.io.pictures import read_picture


def save(path, pixels):
    path.parent.mkdir(exist_ok=True)
    path.write_bytes(cv2.imencode(path.suffix.lower(), pixels)[1])


def load(path):
    return cv2.imdecode(np.fromfile(path, np.uint8), cv2.IMREAD_UNCHANGED)


def test_pictures_of_every_kind_keep_their_depth_and_alpha(device, tmp_path):
    pictures = {
        "grey.PNG": data.noise(9, 12),
        "café au lait.bmp": data.noise(9, 12, 3),
        "deep.tif": data.noise(9, 12, 3, dtype=np.uint16),
        "deep grey.png": data.noise(9, 12, dtype=np.uint16),
        "alpha.png": data.noise(9, 12, 4),
    }
    for name, pixels in pictures.items():
        save(tmp_path / "in" / name, pixels)
    (tmp_path / "in/Thumbs.db").touch()
    run("brightness", tmp_path / "in", "-o", tmp_path / "dark", "--gain", 0.25, "--device", device)
    run("sobel", tmp_path / "in", "-o", tmp_path / "edges", "--norm", "L2", "--device", device)
    for name, pixels in pictures.items():
        darker, png = pixels // 4, f"{name[:-4]}.png"
        if name == "alpha.png":
            darker[..., 3] = pixels[..., 3]
        np.testing.assert_array_equal(load(tmp_path / "dark" / png), darker)
        np.testing.assert_array_equal(load(tmp_path / "edges" / png), SobelFilter("l2", device="cpu")(pixels))


@pytest.mark.parametrize("orientation", range(1, 9))
def test_exif_turns_a_photo_upright(tmp_path, orientation):
    exif = PIL.Image.Exif()
    exif[0x112] = orientation
    smooth = cv2.resize(data.noise(2, 3, 3), (48, 32))
    PIL.Image.fromarray(smooth).save(tmp_path / "a.JPG", "jpeg", exif=exif, subsampling=0)
    expected = np.asarray(PIL.ImageOps.exif_transpose(PIL.Image.open(tmp_path / "a.JPG")))
    np.testing.assert_allclose(read_picture(tmp_path / "a.JPG").to_array()[..., ::-1], expected, atol=4)


def test_bad_pictures_are_named_and_twins_stay_apart(tmp_path):
    for name in "a.png", "a.jpg", "cut.jpg", "cut2.png":
        save(tmp_path / "in" / name, data.noise(64, 64, 3))
    for name in "cut.jpg", "cut2.png":
        (tmp_path / "in" / name).write_bytes((tmp_path / "in" / name).read_bytes()[:2000])
    save(tmp_path / "in/float.tiff", np.ones((4, 4), np.float32))
    (tmp_path / "in/empty.webp").touch()
    output = run("sobel", tmp_path / "in", "-o", tmp_path / "out", code=1)
    assert all(f"{name}: " in output for name in ("cut.jpg", "cut2.png", "empty.webp"))
    assert names(tmp_path / "out") == ["a.jpg.png", "a.png.png", "float.png"]


def test_a_video_gives_a_video_and_a_line_for_each_frame(tmp_path):
    writer = cv2.VideoWriter(str(tmp_path / "Vidéo 1.AVI"), cv2.VideoWriter_fourcc(*"MJPG"), 25, (64, 64))
    for frame in range(20):
        writer.write(cv2.resize(data.noise(8, 8, 3, seed=frame), (64, 64)))
    writer.release()
    run("pose", tmp_path / "Vidéo 1.AVI", "-o", tmp_path, "--track", *models.one_person(tmp_path))
    records = json_lines(tmp_path / "Vidéo 1_pose.jsonl")
    assert [(one["stamp"]["nanosec"], one["detections"][0]["id"]) for one in records] == [
        (frame * 4 * 10**7, 0) for frame in range(20)
    ]
    video = cv2.VideoCapture(str(tmp_path / "Vidéo 1_pose.mp4"))
    assert [video.get(cv2.CAP_PROP_FRAME_COUNT), video.get(cv2.CAP_PROP_FPS), video.read()[0]] == [
        20,
        25,
        True,
    ]

    whole = (tmp_path / "Vidéo 1.AVI").read_bytes()
    (tmp_path / "cut.avi").write_bytes(whole[: len(whole) // 2])
    assert "of its 20 frames" in run("sobel", tmp_path / "cut.avi", "-o", tmp_path, code=1)
    latin_1 = (tmp_path / "cut.avi").rename(tmp_path / "vid\udce9o.avi")
    assert "is not UTF-8; rename it" in run_installed("sobel", latin_1, "-o", tmp_path, code=2)
    (tmp_path / "text.mp4").write_text("?")
    assert "not a whole video" in run("sobel", tmp_path / "text.mp4", "-o", tmp_path, code=2)


def test_a_video_whose_frame_rate_varies_keeps_its_stamps(tmp_path):
    path = tmp_path / "phone.mp4"
    writer = cv2.VideoWriter(str(path), cv2.VideoWriter_fourcc(*"mp4v"), 25, (64, 64))
    for frame in range(20):
        writer.write(cv2.resize(data.noise(8, 8, 3, seed=frame), (64, 64)))
    writer.release()
    # The table of durations gets a second row, so it and the boxes around it grow.
    file = bytearray(path.read_bytes())
    for box in b"moov", b"trak", b"mdia", b"minf", b"stbl", b"stts":
        start = file.rindex(box) - 4
        struct.pack_into(">I", file, start, struct.unpack_from(">I", file, start)[0] + 8)
    (ticks,) = struct.unpack_from(">I", file, start + 20)
    file[start + 12 : start + 24] = struct.pack(">5I", 2, 10, ticks // 2, 10, ticks * 3 // 2)
    path.write_bytes(file)
    run("pose", path, "-o", tmp_path, *models.one_person(tmp_path))
    stamps = [round(one["stamp"]["nanosec"] / 1e6) for one in json_lines(tmp_path / "phone_pose.jsonl")]
    assert stamps == [*range(0, 200, 20), *range(200, 800, 60)]


def test_coco_keypoints(tmp_path):
    for name in "000000000785.png", "other.png":
        save(tmp_path / "in" / name, data.noise(128, 128, 3))
    run("pose", tmp_path / "in", "-o", tmp_path / "out", *models.one_person(tmp_path))
    assert names(tmp_path / "out") == ["000000000785.png", "in_pose.jsonl", "in_pose_coco.json", "other.png"]
    coco = json.loads((tmp_path / "out/in_pose_coco.json").read_text())
    assert coco["images"] == [
        {"id": 785, "file_name": "000000000785.png", "width": 128, "height": 128},
        {"id": 786, "file_name": "other.png", "width": 128, "height": 128},
    ]
    (category,), (first, second) = coco["categories"], coco["annotations"]
    assert (category["id"], category["name"], category["keypoints"][0]) == (1, "person", "nose")
    assert [14, 16] in category["skeleton"]
    assert (first["image_id"], second["image_id"], first["id"], second["id"]) == (785, 786, 1, 2)
    assert (first["bbox"], first["area"], first["score"]) == ([20, 16, 80, 100], 8000, 0.75)
    assert first["keypoints"][:6] == [40, 20, 1, 42, 24, 2]


def test_the_real_model_on_the_real_photos(network_device, assets, tmp_path):
    model = assets / "models/yolo11n-pose.onnx"
    run("pose", assets / "data/photos", "-o", tmp_path, "--model", model, "--device", network_device)
    assert [len(record["detections"]) for record in json_lines(tmp_path / "photos_pose.jsonl")] == [1, 4, 1]
    assert (load(tmp_path / "astronaut.png") != load(assets / "data/photos/astronaut.png")).any()


def test_detect_writes_pictures_json_and_coco_with_its_own_ids(network_device, tmp_path):
    rows = [[10, 8, 50, 58, 0.75, 11], [0, 0, 9, 9, 0.5, 0], [20, 20, 30, 30, 0.5, 2]]
    model = models.constant_model(tmp_path / "m.onnx", rows)
    save(tmp_path / "in/42.png", np.zeros((64, 64, 3), np.uint8))
    flags = "--model", model, "--classes", "stop sign,car", "--track", "--device", network_device
    run("detect", tmp_path / "in", "-o", tmp_path / "out", *flags)
    assert names(tmp_path / "out") == ["42.png", "in_detect.jsonl", "in_detect_coco.json"]
    assert json_lines(tmp_path / "out/in_detect.jsonl")[0]["detections"] == [
        {"id": 0, "class": "stop sign", "score": 0.75, "box": [10, 8, 50, 58]},
        {"id": 1, "class": "car", "score": 0.5, "box": [20, 20, 30, 30]},
    ]
    annotations = json.loads((tmp_path / "out/in_detect_coco.json").read_text())["annotations"]
    assert [(one["image_id"], one["category_id"]) for one in annotations] == [(42, 13), (42, 3)]
    assert [load(tmp_path / "out/42.png")[at].any() for at in ((40, 10), (50, 30))] == [True, False]
