"""Compressed pictures, as the pipelines decode and encode them on each device."""

import cv2
import numpy as np
import pytest
from skimage.data import astronaut

from gpu_perception import FrameError, Image
from gpu_perception.core.settings import Values
from gpu_perception.frames import jpeg
from gpu_perception.frames.compressed import CompressedImage
from gpu_perception.gpu.arrays import to_host
from gpu_perception.pipelines import Parts

PHOTO = np.ascontiguousarray(astronaut()[..., ::-1])


@pytest.fixture(scope="module")
def parts(device):
    if device == "cuda" and not jpeg.library():
        pytest.skip("needs nvImageCodec")
    return Parts(Values({"device": device}))


def encoded(pixels, *options):
    return cv2.imencode(".jpg", pixels, options)[1].tobytes()


def by_opencv(data):
    return np.atleast_3d(cv2.imdecode(np.frombuffer(data, np.uint8), cv2.IMREAD_UNCHANGED))


KINDS = {
    "colour": encoded(PHOTO),
    "grey": encoded(PHOTO[..., 1]),
    "odd sides": encoded(PHOTO[:333, :257]),
    "progressive": encoded(PHOTO, cv2.IMWRITE_JPEG_PROGRESSIVE, 1),
    "restarts": encoded(PHOTO, cv2.IMWRITE_JPEG_RST_INTERVAL, 4),
    "a camera's padding": encoded(PHOTO) + bytes(999),
    "one pixel": encoded(PHOTO[:1, :1]),
}


@pytest.mark.parametrize("data", KINDS.values(), ids=KINDS)
def test_a_jpeg_is_decoded_where_the_stages_run_as_opencv_does_it(parts, data):
    image, expected = parts.picture(CompressedImage(data, "jpeg")), by_opencv(data)
    difference = np.abs(to_host(image.to_array()).astype(int) - expected)
    assert (image.encoding, difference.shape) == (
        "bgr8" if expected.shape[2] == 3 else "mono8",
        expected.shape,
    )
    assert (difference.mean() < 0.7, np.percentile(difference, 99) <= 3) == (True, True)
    assert image.on_device == (parts.device == "cuda") or expected.size == 3


def test_pictures_last_while_others_are_decoded(parts):
    levels = range(0, 250, 10)
    images = [parts.picture(CompressedImage(encoded(np.full_like(PHOTO, level)))) for level in levels]
    assert [round(float(image.to_array().mean())) for image in images] == list(levels)


def test_a_damaged_jpeg_costs_only_itself(parts):
    rng, whole, refused = np.random.default_rng(0), KINDS["colour"], 0
    for trial in range(60):
        damaged = np.frombuffer(whole, np.uint8).copy()
        damaged[rng.integers(2, 700 if trial % 2 else len(whole), 5)] = rng.integers(0, 256, 5)
        try:
            parts.picture(CompressedImage(damaged.tobytes()[: None if trial % 10 else 9000]))
        except FrameError:
            refused += 1
    assert refused >= 6
    assert np.abs(to_host(parts.picture(CompressedImage(whole)).to_array()).astype(int) - PHOTO).mean() < 3


@pytest.mark.parametrize(
    ("pixels", "encoding", "expected"),
    [(PHOTO, "bgr8", PHOTO), (PHOTO[..., ::-1], "rgb8", PHOTO), (PHOTO[..., :1], "mono8", PHOTO[..., :1])],
)
def test_what_we_compress_opencv_reads(parts, pixels, encoding, expected):
    compressed = parts.compress(parts.resident(Image.from_array(pixels, encoding)))
    stored = "mono8" if encoding == "mono8" else "bgr8"
    assert compressed.described == f"{stored}; jpeg compressed {stored}"
    assert np.abs(by_opencv(compressed.data).astype(int) - expected).mean() < 4
