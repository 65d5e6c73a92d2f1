"""An image in the encoding that its camera chose."""

import functools
from typing import Any

import numpy as np

from ..core.errors import FrameError
from ..core.limits import MAX_PIXELS
from ..gpu.arrays import Array, as_array, as_bytes, bytes_of, library
from .encodings import ENCODINGS, Encoding, Family
from .frame import Frame


class Image(Frame):
    """Bytes and layout as in sensor_msgs/Image, checked against each other. `data` is not copied."""

    def __init__(
        self,
        data: Any,
        width: int,
        height: int,
        encoding: str,
        step: int | None = None,
        big_endian: bool = False,
    ) -> None:
        self._lay_out(width, height, encoding, step, big_endian)
        self.data = self._used_bytes(as_bytes(data))

    def _lay_out(self, width: int, height: int, encoding: str, step: int | None, big_endian: bool) -> None:
        self.width, self.height, self.encoding = int(width), int(height), encoding
        self.format = _look_up(encoding)
        self.step = self.row_size if step is None else int(step)
        self.big_endian = bool(big_endian)
        check_size(self.width, self.height)
        self._check_blocks()

    @classmethod
    def from_array(cls, pixels: Any, encoding: str | None = None) -> "Image":
        """From a uint8 or uint16 array (h, w) or (h, w, c): grey, BGR or BGRA unless told.

        Other types need their encoding, such as 32FC1.
        """
        pixels = as_array(pixels, "image")
        return _pattern(pixels.shape, pixels.dtype, encoding)._with(data=bytes_of(pixels))

    @property
    def rows(self) -> int:
        """The rows of data: for nv12 and nv21, the chroma plane's too."""
        return self.height * 3 // 2 if self.format.family is Family.YUV420 else self.height

    @property
    def row_size(self) -> int:
        """The bytes of a row without its padding."""
        return self.width * self.format.channels * self.format.depth

    def to_array(self) -> Array:
        """The samples as a (rows, width, channels) array in native byte order, wherever the data is."""
        xp = library(self.data)
        if self.step == self.row_size:
            samples = self.data
        else:
            samples = xp.lib.stride_tricks.as_strided(self.data, (self.rows, self.row_size), (self.step, 1))
        if self.format.dtype != np.uint8:
            samples = samples.reshape(self.rows, -1, self.format.depth)
            samples = (samples[..., ::-1] if self.big_endian else samples).copy().view(self.format.dtype)
        return samples.reshape(self.rows, self.width, self.format.channels)

    def require_colour_or_grey(self) -> None:
        if self.format.family is Family.PAIRS:
            raise FrameError(f"{self.encoding} is neither grey nor colour; name the encoding, such as yuyv")

    def _check_blocks(self) -> None:
        family, size = self.format.family, f"{self.width} × {self.height}"
        if family is Family.YUV422 and self.width % 2:
            raise FrameError(f"{self.encoding} needs an even width, not {size}")
        if family is Family.YUV420 and (self.width % 2 or self.height % 2):
            raise FrameError(f"{self.encoding} needs an even width and height, not {size}")
        if family is Family.BAYER and min(self.width, self.height) < 3:
            raise FrameError(f"{self.encoding} needs at least 3 × 3 pixels, not {size}")

    def _used_bytes(self, data: Array) -> Array:
        described = f"{self.width} × {self.height} {self.encoding}"
        if not self.row_size <= self.step < 2**32:
            raise FrameError(
                f"step {self.step} does not suit {described}, whose rows have {self.row_size} bytes"
            )
        needed = (self.rows - 1) * self.step + self.row_size
        if data.size < needed:
            raise FrameError(
                f"the data has {data.size} bytes, but {described} with step {self.step} needs {needed}"
            )
        return data[:needed] if data.size > needed else data


def as_image(image: Any, encoding: str | None = None) -> Image:
    if not isinstance(image, Image):
        return Image.from_array(image, encoding)
    if encoding not in (None, image.encoding):
        raise FrameError(f"the Image is {image.encoding}, not {encoding}")
    return image


def check_size(width: int, height: int) -> None:
    if min(width, height) < 1 or width * height > MAX_PIXELS:
        raise FrameError(f"an image holds 1 to {MAX_PIXELS:,} pixels, not {width} × {height}")


@functools.lru_cache(maxsize=64)
def _pattern(shape: tuple[int, ...], dtype: np.dtype[Any], encoding: str | None) -> Image:
    """An image without data, so that a camera's layout is checked only once."""
    named = ENCODINGS.get(encoding or "")
    if dtype.kind != (named.kind if named else "u") or (dtype.kind == "u" and dtype.itemsize > 2):
        raise FrameError(
            f"an image must be uint8 or uint16, not {dtype}, or have its encoding named, such as 32FC1"
        )
    if len(shape) not in (2, 3) or (len(shape) == 3 and not 1 <= shape[2] <= 4):
        raise FrameError(f"an image must have the shape (h, w) or (h, w, 1 to 4), not {shape}")
    height, width, channels = (*shape, 1)[:3]
    bits = 8 * dtype.itemsize
    encoding = encoding or (f"mono{bits}", f"{bits}UC2", f"bgr{bits}", f"bgra{bits}")[channels - 1]
    wanted = _look_up(encoding)
    if (wanted.channels, wanted.depth) != (channels, dtype.itemsize):
        raise FrameError(
            f"{encoding} has {wanted.channels} channel(s) of {8 * wanted.depth} bits, "
            f"but the array has {channels} of {bits}"
        )
    if wanted.family is Family.YUV420:
        if height % 3:
            raise FrameError(f"an {encoding} array has 1.5 × height rows, which {height} is not")
        height = height * 2 // 3
    image = object.__new__(Image)
    image._lay_out(width, height, encoding, None, dtype.byteorder == ">")
    return image


def _look_up(encoding: str) -> Encoding:
    if encoding not in ENCODINGS:
        raise FrameError(f"the encoding {encoding!r} is not supported")
    return ENCODINGS[encoding]
