"""Pictures whose values fill only a part of their type, such as thermal ones, or 12 bits in 16."""

import numpy as np

from ..gpu.arrays import library, to_host
from .encodings import in_eight_bits_name
from .image import Image

_SAMPLED_ROWS = 64
_OUTLIERS = 0.001  # at each end: dead and hot pixels
_SLIVER = 2**16 // 8


def find_range(image: Image, fixed: tuple[float, ...], automatic: bool) -> tuple[float, ...]:
    """The values of black and white. None are given where the kernels can read the picture as it is."""
    if image.format.dtype == np.uint8:
        return ()
    return fixed or (_used_range(image) if automatic or not image.format.is_native else ())


def describe_sliver(image: Image) -> str | None:
    """A warning, if its 16 bits will come out as hardly any grey levels."""
    if image.format.depth == 1:
        return None
    low, high = _used_range(image)
    if not 1 < high - low < _SLIVER:
        return None
    return (
        f"the {image.encoding} picture uses only {low:.0f} to {high:.0f} of 0 to 65535, "
        "so little is seen in it; set auto_range, or value_range to its black and white"
    )


def in_eight_bits(image: Image, black: float, white: float) -> Image:
    """Wherever the picture is. NaN is black."""
    xp = library(image.data)
    with np.errstate(all="ignore"):
        levels = (image.to_array().astype(np.float32) - np.float32(black)) * np.float32(255 / (white - black))
        levels = xp.rint(xp.fmin(xp.fmax(levels, 0), 255)).astype(np.uint8)
    return Image(levels, image.width, image.height, in_eight_bits_name(image.format))


def _used_range(image: Image) -> tuple[float, float]:
    """From a few thousand samples."""
    stride = (
        min(image.height, image.width) // _SAMPLED_ROWS | 1
    )  # odd, to meet each colour of a Bayer pattern
    rows = -(-image.height // stride)
    thinned = Image(image.data, image.width, rows, image.encoding, stride * image.step, image.big_endian)
    values = to_host(thinned.to_array()[:, ::stride, :3])
    values = np.sort(values[np.isfinite(values)])
    skipped = int(_OUTLIERS * len(values))
    low, high = (float(values[skipped]), float(values[-1 - skipped])) if len(values) else (0, 0)
    return low, high if high > low else low + max(1, abs(low) * 1e-6)
