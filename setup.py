from glob import glob

from setuptools import find_packages, setup

NAME = "gpu_perception"


def for_cuda(major):
    # A Jetson's TensorRT comes with JetPack. TensorRT for RTX 1.4 also takes Hopper GPUs, but no Python 3.14.
    return [
        f"cupy-cuda{major}x[ctk]>=14",
        "scikit-image>=0.19.2",  # new engines are checked on its photo
        # With JPEG alone, it would complain of the other codecs at each start.
        f"nvidia-nvimgcodec-cu{major}[all]>=0.9; platform_machine == 'x86_64'",
        f"tensorrt-rtx-cu{major}~=1.4.0; platform_machine == 'x86_64' and python_version < '3.14'",
        f"tensorrt-rtx-cu{major}>=1.6; platform_machine == 'x86_64' and python_version >= '3.14'",
    ]


setup(
    name=NAME,
    version="0.1.0",
    description="People and keypoints, lidar segmentation, clustering and image filters on the GPU.",
    license="Apache-2.0",
    python_requires=">=3.10",
    packages=find_packages(include=[NAME, f"{NAME}.*"]),
    package_data={"": ["*.cu", "*.cuh", "py.typed", "presets/*.yaml"]},
    data_files=[
        ("share/ament_index/resource_index/packages", [f"resource/{NAME}"]),
        (f"share/{NAME}", ["package.xml"]),
        (f"share/{NAME}/config", glob("config/*")),
        (f"share/{NAME}/launch", glob("launch/*.launch.py")),
        # Not entry points: pip would put those in bin/, where ROS does not look.
        (f"lib/{NAME}", glob("nodes/*")),
    ],
    entry_points={"console_scripts": [f"gpu-perception = {NAME}.cli.__main__:main"]},
    # scripts/test runs on exactly these oldest versions too.
    install_requires=[
        "click>=8.0.3",
        "huggingface_hub>=0.23",
        "laspy>=2.5",
        "lz4>=4",
        "numpy>=1.22",
        "onnx>=1.14",
        "onnxruntime>=1.16.3",
        "opencv-python-headless>=4.5.4.60",
        "orjson>=3.9",
        "python-neo-lzf>=0.3.5",
        "rosbags>=0.11",
        "ruamel.yaml>=0.17.16",
        "scipy>=1.8",
        "tqdm>=4.57",
        "trimesh>=4.4",
        "zstandard>=0.18",
    ],
    extras_require={
        "cuda12": for_cuda(12),
        "cuda13": for_cuda(13),
        "view": ["rerun-sdk>=0.23"],
        "test": [
            "hypothesis>=6.36",
            "lazrs>=0.5",
            "mcap>=1.1",
            "pypcd4>=1.4",
            "pytest>=7",
            "pytest-xdist>=3",
            "scikit-image>=0.19.2",
        ],
    },
    zip_safe=False,
)
