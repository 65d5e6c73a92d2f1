import cv2
import numpy as np
import pytest
from support import references, sensors
from support.data import noise
from support.references import assert_identical

from gpu_perception import BrightnessFilter, SobelFilter

SIZES = [
    (1, 1),
    (1, 7),
    (7, 1),
    (2, 2),
    (3, 3),
    (17, 129),
    (33, 255),
    (1, 16),
    (3, 32),
    (41, 528),
    (427, 640),
]


@pytest.mark.parametrize("norm", ["l1", "l2"])
@pytest.mark.parametrize("size", SIZES)
def test_sobel_is_exact(device, size, norm):
    for grey in noise(*size), noise(*size) // 6:  # the first mostly saturates
        edges = SobelFilter(norm=norm, device=device)(grey)
        assert edges.dtype == np.uint8
        np.testing.assert_array_equal(edges, references.sobel(grey, norm))


def test_both_filters_are_exact_at_5000_by_5000(device):
    grey = noise(5000, 5000) // 3
    assert np.array_equal(SobelFilter(device=device)(grey), references.sobel(grey))
    assert np.array_equal(BrightnessFilter(gain=3.3, device=device)(grey), references.brightness(grey, 3.3))


@pytest.mark.parametrize("padding", [0, 3, 16])
@pytest.mark.parametrize("encoding", sensors.CAMERAS)
def test_sobel_reads_every_encoding_as_opencv_does(device, encoding, padding):
    samples, bgr = sensors.encode(noise(38, 144, 3) // 4 + 90, encoding)
    image = sensors.as_camera_writes(samples, encoding, padding, big_endian=padding == 3)
    expected = references.sobel_gradients(cv2.cvtColor(bgr, cv2.COLOR_BGR2GRAY))
    sobel = SobelFilter(device=device)
    np.testing.assert_array_equal(sobel.gradients(image), expected)
    np.testing.assert_array_equal(sobel(image), sobel(bgr))
    np.testing.assert_array_equal(sobel(samples, encoding=encoding), sobel(bgr))


def test_sobel_threshold(device):
    grey = noise(20, 32) // 4
    expected = np.where(references.sobel(grey) > 40, 255, 0)
    np.testing.assert_array_equal(SobelFilter(threshold=40, device=device)(grey), expected)


def test_arrays_may_have_any_strides(device):
    view = (noise(40, 50, 4) // 5)[::-2, 3:44, 2::-1].transpose(1, 0, 2)
    expected = references.sobel(cv2.cvtColor(view.copy(), cv2.COLOR_BGR2GRAY))
    np.testing.assert_array_equal(SobelFilter(device=device)(view), expected)
    np.testing.assert_array_equal(BrightnessFilter(device=device)(view), view // 2)


@pytest.mark.parametrize("dtype", [np.uint8, np.uint16])
def test_brightness_is_exact_for_every_value(device, dtype):
    values = np.arange(np.iinfo(dtype).max + 1, dtype=dtype).reshape(16, -1)
    brightness = BrightnessFilter(device=device)
    for gain in 0, 0.1, 0.29, 0.5, 0.7, 1, 1.1, 2.3, 1000:
        brightness.update(gain=gain)
        np.testing.assert_array_equal(brightness(values), references.brightness(values, gain))


@pytest.mark.parametrize("channels", [(), (1,), (2,), (3,), (4,)])
@pytest.mark.parametrize("size", [(1, 1), (5, 3), (33, 255)])
def test_brightness_keeps_shape_and_alpha(device, size, channels):
    pixels = noise(*size, *channels)
    expected = references.brightness(pixels, 1.7)
    if channels == (4,):
        expected[..., 3] = pixels[..., 3]
    assert_identical(BrightnessFilter(gain=1.7, device=device)(pixels), expected)


@pytest.mark.parametrize("encoding", sensors.CAMERAS)
def test_brightness_keeps_the_encoding_and_its_chroma(device, encoding):
    samples, _ = sensors.encode(noise(6, 10, 3), encoding)
    expected = references.brightness(samples, 0.6)
    kept = dict.fromkeys(("yuv422", "uyvy"), np.s_[..., 0]) | dict.fromkeys(
        ("yuv422_yuy2", "yuyv"), np.s_[..., 1]
    )
    kept |= dict.fromkeys(("nv12", "nv21"), np.s_[6:]) | dict.fromkeys(
        ("bgra8", "rgba8", "bgra16"), np.s_[..., 3]
    )
    if encoding in kept:
        expected[kept[encoding]] = samples[kept[encoding]]
    result = BrightnessFilter(gain=0.6, device=device)(
        sensors.as_camera_writes(samples, encoding, big_endian=True)
    )
    assert result.encoding == encoding
    np.testing.assert_array_equal(result.to_array().reshape(expected.shape), expected)
