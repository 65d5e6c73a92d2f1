"""Edge strength from 3×3 Sobel gradients."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from ...core.settings import setting
from ...frames import as_image
from ...gpu.arrays import Array, to_host
from ...gpu.stage import exclusive
from ..stage import PictureSettings, PictureStage

if TYPE_CHECKING:
    from . import cpu, cuda


@dataclass(frozen=True)
class SobelSettings(PictureSettings):
    norm: str = setting(
        "l1",
        "The edge strength: l1 is half the sum of the absolute gradients, l2 their Euclidean norm.",
        choices=("l1", "l2"),
        live=True,
    )
    threshold: int = setting(
        0, "Edges stronger than this become 255 and the rest 0; 0: no threshold.", between=(0, 255), live=True
    )


class SobelFilter(PictureStage[SobelSettings]):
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
        settings, given = self.settings, as_image(image, encoding)
        edges = self._backend.edges(self._read(given), settings.norm == "l2", settings.threshold)
        return edges if given.on_device else to_host(edges)

    @exclusive
    def gradients(self, image: Any, encoding: str | None = None) -> tuple[Array, Array]:
        """The signed gx and gy as int16 (h, w) arrays; positive where it gets brighter rightwards or down."""
        given = as_image(image, encoding)
        gx, gy = self._backend.gradients(self._read(given))
        return (gx, gy) if given.on_device else (to_host(gx), to_host(gy))
