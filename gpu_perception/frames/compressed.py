"""Decodes JPEG and PNG frames."""

import struct

import cv2
import numpy as np

from ..errors import FrameError
from ..gpu.arrays import HostArray
from ..limits import MAX_PIXELS
from .encodings import ENCODINGS
from .image import Image, check_size

JPEG, PNG = b"\xff\xd8", b"\x89PNG"
"""How they start."""

_JPEG_FRAME_MARKERS = set(range(0xC0, 0xD0)) - {0xC4, 0xC8, 0xCC}


def decompress(data: bytes, described: str = "") -> Image:
    """`described` is CompressedImage's `format`, such as "rgb8; jpeg compressed bgr8"."""
    what = f"the compressed image ({described!r}, {len(data)} bytes)"
    check_header(data, what)
    pixels = decode_pixels(data, cv2.IMREAD_UNCHANGED)
    if pixels is None:
        raise FrameError(f"{what} is damaged or cut short")

    # The first name is the camera's encoding. It describes the pixels only if they were not converted.
    original, _, how = described.partition(";")
    stored = ENCODINGS.get(name := how.partition("compressed")[2].strip() or original.strip())
    channels = pixels.shape[2] if pixels.ndim == 3 else 1
    trusted = name.startswith("bayer") or (name.startswith("rgb") and name in how)
    fits = stored and (stored.channels, stored.depth) == (channels, pixels.itemsize)
    return Image.from_array(pixels, name if trusted and fits else None)


def decode_pixels(data: bytes, flags: int) -> HostArray | None:
    """None if OpenCV cannot, which it says in two ways."""
    try:
        return cv2.imdecode(np.frombuffer(data, np.uint8), flags)
    except cv2.error as error:
        if "CV_IO_MAX_IMAGE" in str(error):
            raise FrameError(f"it is too large: an image holds at most {MAX_PIXELS:,} pixels") from None
        return None


def check_header(data: bytes, what: str) -> None:
    """Before decoding, since a few kilobytes can unpack to gigabytes."""
    if not data.startswith((JPEG, PNG)):
        raise FrameError(f"{what} is neither JPEG nor PNG")
    try:
        check_size(*(struct.unpack_from(">II", data, 16) if data.startswith(PNG) else _jpeg_size(data)))
    except struct.error:
        raise FrameError(f"{what} is damaged or cut short") from None


def _jpeg_size(data: bytes) -> tuple[int, int]:
    at = 2
    while True:
        marker, length = struct.unpack_from(">xBH", data, at)
        if marker in _JPEG_FRAME_MARKERS:
            if data.find(b"\xff\xd9", at) < 0:  # OpenCV would fill the missing rows with grey
                raise struct.error
            return struct.unpack_from(">HH", data, at + 5)[::-1]
        at += 1 if marker == 0xFF else 2 + length
