import re
import sys

import cv2


def test_the_demo_finds_kittis_cars_and_the_people_with_both_real_networks(
    robot, assets, network_device, tmp_path
):
    recording = tmp_path / "recording"
    (recording / "image_2").mkdir(parents=True)
    (recording / "velodyne").symlink_to(assets / "data/kitti/velodyne")
    for number in range(6):
        (recording / f"image_2/{number}.jpg").symlink_to(assets / "data/photos/000000196141.jpg")
    models = ["--lidar-model", assets / "models/mininet", "--pose-model", assets / "models/yolo11n-pose.onnx"]
    models += ["--detector-model", ""]
    options = ["--folder", recording, "--device", network_device, "--rate", 0.12, "-o", tmp_path]
    demo = robot.start([sys.executable, "-m", "gpu_perception.demo", *models, *options])
    assert demo.wait() == 0
    assert re.search(rf"pose_detector +{network_device} .* 4 × person", demo.output)
    assert re.search(rf"euclidean_clusterer +{network_device} .* \d\d × car", demo.output)
    for name in "lidar", "range_image", "poses", "edges":
        assert cv2.imread(str(tmp_path / f"{name}.png")).std() > 10


def test_without_the_hub_the_demo_names_the_scenes_person_with_the_assets_model(robot, assets, tmp_path):
    offline = {"HF_HUB_OFFLINE": "1", "HF_HOME": str(tmp_path), "GPU_PERCEPTION_ASSETS": str(assets)}
    demo = robot.start(
        [sys.executable, "-m", "gpu_perception.demo", "--pose-model", "", "-o", tmp_path], offline
    )
    assert demo.wait() == 0
    assert re.search(r"euclidean_clusterer .* [1-4] × person.*; \d+ move", demo.output)
    assert cv2.imread(str(tmp_path / "objects.png")).std() > 10


def test_the_demo_runs_without_a_pose_model_and_says_how_to_give_one(robot, tmp_path):
    offline = {"HF_HUB_OFFLINE": "1", "HF_HOME": str(tmp_path), "GPU_PERCEPTION_ASSETS": str(tmp_path)}
    demo = robot.start([sys.executable, "-m", "gpu_perception.demo", "--rate", 1, "-o", tmp_path], offline)
    assert demo.wait() == 0
    assert "--pose-model FILE.onnx" in demo.output
    assert "pose_detector is not started" in demo.output
    assert re.search(r"lidar_segmenter .* points are ground", demo.output)
    assert re.search(r"euclidean_clusterer .* \d+ × object", demo.output)
    assert cv2.VideoCapture(str(tmp_path / "demo.mp4")).read()[1].std() > 10
    assert sorted(path.name for path in tmp_path.glob("*.png")) == [
        "edges.png",
        "lidar.png",
        "range_image.png",
    ]
