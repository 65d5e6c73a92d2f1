"""Scales an image's brightness."""

import functools
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from ...core.errors import FrameError
from ...core.settings import setting
from ...frames import Image, as_image
from ...frames.encodings import Family
from ...gpu.arrays import HostArray, as_array
from ...gpu.stage import Stage, StageSettings, exclusive

if TYPE_CHECKING:
    from . import cpu, cuda


@dataclass(frozen=True)
class BrightnessSettings(StageSettings):
    gain: float = setting(
        0.5, "The factor that each pixel's brightness is multiplied by.", between=(0, 1_000_000), live=True
    )


class BrightnessFilter(Stage[BrightnessSettings]):
    """⌊value × gain⌋, clamped to the type's maximum. Alpha and chroma stay as they are."""

    settings_type = BrightnessSettings

    def _set_up(self) -> None:
        if self.device == "cuda":
            from .cuda import CudaBrightness

            self._backend: cuda.CudaBrightness | cpu.CpuBrightness = CudaBrightness()
        else:
            from .cpu import CpuBrightness

            self._backend = CpuBrightness()

    @exclusive
    def __call__(self, image: Any, encoding: str | None = None) -> Any:
        """An array of the input's shape and type or, for an `Image`, an `Image` in its encoding."""
        image = image if isinstance(image, Image) else as_array(image, "image")
        frame = as_image(image, encoding)
        self._check_place(frame.data)
        if not frame.format.is_native:
            raise FrameError(f"the encoding {frame.encoding!r} is not supported: it has no range to clamp to")
        table = _table(self.settings.gain, frame.format.depth)
        samples = self._backend.look_up(frame, table, _kept_channel(frame))
        if isinstance(image, Image):
            return Image(samples, frame.width, frame.height, frame.encoding)
        return samples.reshape(image.shape)


@functools.lru_cache(maxsize=8)
def _table(gain: float, depth: int) -> HostArray:
    """The result for every value: exact as in float64, at the cost of one look-up."""
    top = 256**depth - 1
    return np.minimum(np.arange(top + 1) * gain, top).astype(f"u{depth}")


def _kept_channel(image: Image) -> int | None:
    if image.format.family is Family.YUV422:
        return 1 - image.format.order
    return 3 if image.format.channels == 4 else None
