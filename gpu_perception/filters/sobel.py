"""Edge strength from 3×3 Sobel gradients."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from ..frames import Image, as_image
from ..gpu.arrays import Array
from ..settings import setting
from ..stage import Stage, StageSettings, exclusive

if TYPE_CHECKING:
    from . import cpu, cuda


@dataclass(frozen=True)
class SobelSettings(StageSettings):
    norm: str = setting(
        "l1",
        "The edge strength: l1 is half the sum of the absolute gradients, l2 their Euclidean norm.",
        choices=("l1", "l2"),
        live=True,
    )
    threshold: int = setting(
        0, "Edges stronger than this become 255 and the rest 0; 0: no threshold.", between=(0, 255), live=True
    )


class SobelFilter(Stage[SobelSettings]):
    """Works on the grey image. The one-pixel border is 0."""

    settings_type = SobelSettings

    def _set_up(self) -> None:
        if self.device == "cuda":
            from .cuda import CudaSobel

            self._backend: cuda.CudaSobel | cpu.CpuSobel = CudaSobel()
        else:
            from .cpu import CpuSobel

            self._backend = CpuSobel()

    @exclusive
    def __call__(self, image: Any, encoding: str | None = None) -> Array:
        """The edge strength, saturating at 255, as a uint8 (h, w) array."""
        settings = self.settings
        return self._backend.edges(self._read(image, encoding), settings.norm == "l2", settings.threshold)

    @exclusive
    def gradients(self, image: Any, encoding: str | None = None) -> tuple[Array, Array]:
        """The signed gx and gy as int16 (h, w) arrays; positive where it gets brighter rightwards or down."""
        gx, gy = self._backend.gradients(self._read(image, encoding))
        return gx, gy

    def _read(self, image: Any, encoding: str | None) -> Image:
        frame = as_image(image, encoding)
        frame.require_colour_or_grey()
        self._check_place(frame.data)
        return frame
