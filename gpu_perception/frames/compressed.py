"""JPEG and PNG frames."""

import struct
import threading
from typing import NamedTuple

import cv2
import numpy as np

from ..core.errors import FrameError
from ..core.limits import MAX_PIXELS
from ..gpu.arrays import Array, HostArray, to_host
from . import jpeg
from .colour import to_bgr
from .encodings import ENCODINGS
from .image import Image, check_size

JPEG, PNG = b"\xff\xd8", b"\x89PNG"
"""How they start."""

_JPEG_FRAME_MARKERS = set(range(0xC0, 0xD0)) - {0xC4, 0xC8, 0xCC}


class _JpegHeader(NamedTuple):
    bits: int
    height: int
    width: int
    channels: int


class CompressedImage:
    """Only its header is read until somebody needs the pixels. Nodes on any threads decode it only once."""

    def __init__(self, data: bytes, described: str = "") -> None:
        """`described` is the message's `format`, such as "rgb8; jpeg compressed bgr8"."""
        self.data, self.described = data, described
        self._jpeg = check_header(data, self._name)
        self._lock, self._decoded = threading.Lock(), dict[bool, Image]()

    def decoded(self, on_gpu: jpeg.GpuJpeg | None = None) -> Image:
        """On the GPU if that can decode it, and else on the host."""
        with self._lock:
            if bool(on_gpu) not in self._decoded:
                self._decoded[bool(on_gpu)] = self._as_image(self._pixels(on_gpu)).shared()
            return self._decoded[bool(on_gpu)]

    @property
    def _name(self) -> str:
        return f"the compressed image ({self.described!r}, {len(self.data)} bytes)"

    def _pixels(self, on_gpu: jpeg.GpuJpeg | None) -> Array:
        pixels = None
        if on_gpu and self._jpeg and self._jpeg.bits == 8 and self._jpeg.channels in (1, 3):
            pixels = on_gpu.decode(self.data, self._jpeg.channels)
        if pixels is None and (pixels := decode_pixels(self.data, cv2.IMREAD_UNCHANGED)) is None:
            raise FrameError(f"{self._name} is damaged or cut short")
        return pixels

    def _as_image(self, pixels: Array) -> Image:
        # The first name is the camera's encoding. It describes the pixels only if they were not converted.
        original, _, how = self.described.partition(";")
        stored = ENCODINGS.get(name := how.partition("compressed")[2].strip() or original.strip())
        channels = pixels.shape[2] if pixels.ndim == 3 else 1
        trusted = name.startswith("bayer") or (name.startswith("rgb") and name in how)
        fits = stored and (stored.channels, stored.depth) == (channels, pixels.itemsize)
        return Image.from_array(pixels, name if trusted and fits else None)


def compress(image: Image, on_gpu: jpeg.GpuJpeg | None = None) -> CompressedImage:
    """As JPEG, and described as image_transport does it."""
    encoding = "mono8" if image.encoding == "mono8" else "bgr8"
    pixels = image.to_array() if image.encoding == encoding else to_bgr(image)
    if not (data := on_gpu.encode(pixels) if on_gpu else None):
        succeeded, encoded = cv2.imencode(".jpg", to_host(pixels), [cv2.IMWRITE_JPEG_QUALITY, jpeg.QUALITY])
        if not succeeded:
            raise FrameError(f"JPEG cannot hold {image.width} × {image.height} pixels")
        data = encoded.tobytes()
    return CompressedImage(data, f"{encoding}; jpeg compressed {encoding}")


def decode_pixels(data: bytes, flags: int) -> HostArray | None:
    """None if OpenCV cannot, which it says in two ways."""
    try:
        return cv2.imdecode(np.frombuffer(data, np.uint8), flags)
    except cv2.error as error:
        if "CV_IO_MAX_IMAGE" in str(error):
            raise FrameError(f"it is too large: an image holds at most {MAX_PIXELS:,} pixels") from None
        return None


def check_header(data: bytes, what: str) -> _JpegHeader | None:
    """Before decoding, since a few kilobytes can unpack to gigabytes. Returns it if it is a JPEG's."""
    if not data.startswith((JPEG, PNG)):
        raise FrameError(f"{what} is neither JPEG nor PNG")
    try:
        header = _jpeg_header(data) if data.startswith(JPEG) else None
        check_size(*((header.width, header.height) if header else struct.unpack_from(">II", data, 16)))
    except struct.error:
        raise FrameError(f"{what} is damaged or cut short") from None
    return header


def _jpeg_header(data: bytes) -> _JpegHeader:
    at = 2
    while True:
        marker, length = struct.unpack_from(">xBH", data, at)
        if marker in _JPEG_FRAME_MARKERS:
            if data.rfind(b"\xff\xd9", at) < 0:  # a decoder would fill the missing rows with grey
                raise struct.error
            return _JpegHeader(*struct.unpack_from(">BHHB", data, at + 4))
        at += 1 if marker == 0xFF else 2 + length
