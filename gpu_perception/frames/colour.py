"""Colour conversion on the CPU: the counterpart of image.cuh."""

import cv2
import numpy as np

from ..gpu.arrays import HostArray
from .encodings import Family
from .image import Image

# By family and `order`. OpenCV names a Bayer pattern from its second row and column.
_TO_BGR = {
    (Family.GREY, 0): cv2.COLOR_GRAY2BGR,
    (Family.COLOUR, 0): cv2.COLOR_RGB2BGR,
    (Family.COLOUR, 2): cv2.COLOR_BGRA2BGR,
    (Family.YUV422, 0): cv2.COLOR_YUV2BGR_YUY2,
    (Family.YUV422, 1): cv2.COLOR_YUV2BGR_UYVY,
    (Family.YUV420, 0): cv2.COLOR_YUV2BGR_NV12,
    (Family.YUV420, 1): cv2.COLOR_YUV2BGR_NV21,
    (Family.BAYER, 0): cv2.COLOR_BayerBG2BGR,
    (Family.BAYER, 1): cv2.COLOR_BayerGB2BGR,
    (Family.BAYER, 2): cv2.COLOR_BayerGR2BGR,
    (Family.BAYER, 3): cv2.COLOR_BayerRG2BGR,
}


def to_bgr(image: Image) -> HostArray:
    """A new uint8 (h, w, 3) array."""
    image.require_colour_or_grey()
    return cv2.cvtColor(_eight_bits(image), _TO_BGR[image.format.family, image.format.order])


def to_grey(image: Image) -> HostArray:
    """A uint8 (h, w) array."""
    if image.format.family is Family.GREY:
        return _eight_bits(image)[..., 0]
    return cv2.cvtColor(to_bgr(image), cv2.COLOR_BGR2GRAY)


def _eight_bits(image: Image) -> HostArray:
    samples = image.to_host().to_array()
    if image.format.depth == 2:
        samples = ((samples.astype(np.uint32) + 128) // 257).astype(np.uint8)
    return np.ascontiguousarray(samples)
