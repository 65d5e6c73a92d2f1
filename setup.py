from glob import glob

from setuptools import find_packages, setup

NAME = "gpu_perception"
NODES = [
    "brightness_filter",
    "euclidean_clusterer",
    "lidar_pipeline",
    "lidar_segmenter",
    "player",
    "pose_detector",
    "sobel_filter",
]

setup(
    name=NAME,
    version="0.1.0",
    description="People and keypoints, lidar segmentation, clustering and image filters on the GPU.",
    license="Apache-2.0",
    packages=find_packages(include=[NAME, f"{NAME}.*"]),
    package_data={"": ["*.cu", "*.cuh", "py.typed"]},
    data_files=[
        ("share/ament_index/resource_index/packages", [f"resource/{NAME}"]),
        (f"share/{NAME}", ["package.xml"]),
        (f"share/{NAME}/config", glob("config/*")),
        (f"share/{NAME}/launch", glob("launch/*.launch.py")),
    ],
    install_requires=[
        "huggingface_hub",
        "mcap",
        "numpy",
        "onnx",
        "onnxruntime",
        "opencv-python-headless",
        "rosbags",
        "ruamel.yaml",
        "scipy",
    ],
    extras_require={"test": ["hypothesis", "pytest", "scikit-image"]},
    entry_points={"console_scripts": [f"{node} = {NAME}.ros.executables:{node}" for node in NODES]},
    zip_safe=False,
)
