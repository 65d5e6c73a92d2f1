"""Paints a labelled scan as a range image."""

from typing import TYPE_CHECKING

import numpy as np

from ...core.errors import FrameError
from ...frames import Cloud, Column
from ...frames.cloud import valid_points
from ...frames.views import cloud_view, column_view
from ...gpu.arrays import Array, HostArray, address, to_device, to_host
from .rangenet.projection import Projection

if TYPE_CHECKING:
    from ...gpu.program import Program


class RangeImagePainter:
    def __init__(self, projection: Projection, palette: HostArray, device: str) -> None:
        self._projection, self._palette = projection, palette
        if device == "cuda":
            self._program = self._make_program()

    def paint(self, cloud: Cloud, labels: Array, min_range: float) -> Array:
        """On whichever device the cloud is."""
        if len(labels) != len(cloud):
            raise FrameError(f"the segmentation has {len(labels)} points and the cloud {len(cloud)}")
        return (self._on_device if cloud.on_device else self._on_host)(cloud, labels, min_range)

    def _on_host(self, cloud: Cloud, labels: Array, min_range: float) -> HostArray:
        xyz = cloud.xyz_from_sensor()
        valid = valid_points(xyz, min_range)
        projected = self._projection.project(xyz[:, valid])
        colours = np.zeros(self._projection.pixels, "<u4")
        shown = to_host(labels)[valid][projected.nearest]
        colours[projected.pixels[projected.nearest]] = self._palette[shown % len(self._palette)]
        return colours.view(np.uint8).reshape(*self._projection.shape, 4)[..., :3].copy()

    def _on_device(self, cloud: Cloud, labels: Array, min_range: float) -> Array:
        program, column = self._program, Column.of(to_device(labels))
        program.job.cloud = cloud_view(cloud, min_range)
        program.job.labels = column_view(column)
        image = program.output("bgr", (*self._projection.shape, 3), np.uint8, device=True)
        program.run()
        return image

    def _make_program(self) -> "Program":
        from ...gpu.program import Kernel, Program

        program = Program(
            "lidar/segmentation/range_image.cu", [Kernel("clear"), Kernel("project"), Kernel("paint")]
        )
        self._projection.fill(program.job.projection)
        self._resident_palette = to_device(self._palette)
        program.job.palette, program.job.palette_size = address(self._resident_palette), len(self._palette)
        program.reserve(nearest=self._projection.pixels)
        return program
