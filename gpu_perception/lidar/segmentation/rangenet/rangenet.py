"""Segmentation with a network: what both devices share."""

import functools
from typing import TYPE_CHECKING

from ....core.errors import ModelError
from ....core.log import Warnings
from ....frames import Cloud
from ....inference import load_network
from ....inference.network import DeviceNetwork, HostNetwork, Shape
from ..types import Segmentation, SegmenterSettings
from .folder import CHANNELS, ModelFolder
from .intensity import Intensity, IntensityChooser
from .projection import Projection

if TYPE_CHECKING:
    from . import cpu, cuda

_MOST_OTHER_LABELS = 0.05


class RangeNet:
    def __init__(self, settings: SegmenterSettings, device: str, warnings: Warnings) -> None:
        self.folder = ModelFolder(settings)
        network = load_network(
            self.folder.network, device, settings, self._fit_input, functools.partial(self._compare, settings)
        )
        height, width = network.input_shape[2:]
        expected = (1, len(self.folder.class_labels), height, width)
        if network.output_shapes[0] != expected:
            raise ModelError(
                f"expected {self.folder.network} to give {list(expected)}, a score for each class of "
                f"learning_map_inv at each pixel, found {list(network.output_shapes[0])}"
            )
        self.projection = Projection(height, width, self.folder.up, self.folder.down)
        if device == "cuda":
            from .cuda import CudaRangeNet

            assert isinstance(network, DeviceNetwork)
            self._backend: cuda.CudaRangeNet | cpu.CpuRangeNet = CudaRangeNet(
                network, self.folder, self.projection
            )
        else:
            from .cpu import CpuRangeNet

            assert isinstance(network, HostNetwork)
            self._backend = CpuRangeNet(network, self.folder, self.projection)
        self._intensity, self._warnings = IntensityChooser(), warnings

    def segment(
        self, cloud: Cloud, settings: SegmenterSettings, probabilities: bool, on_device: bool
    ) -> Segmentation:
        """The cloud is where the network runs. `on_device` says where the results go."""
        intensity = self._intensity.current(cloud, settings)
        segmentation, statistics = self._backend.segment(cloud, intensity, settings, probabilities, on_device)
        if self._intensity.reconsider(cloud, settings, statistics):
            intensity = self._intensity.current(cloud, settings)
            segmentation, statistics = self._backend.segment(
                cloud, intensity, settings, probabilities, on_device
            )
            self._report_scale(intensity.field, intensity.scale)

        self._warnings.set("input", statistics.mismatch(self.projection))
        overflow = "the network's scores are not finite, so points get label 0; in FP16, try precision:=fp32"
        self._warnings.set("output", overflow if statistics.not_finite else None)
        return segmentation

    def _report_scale(self, field: str | None, scale: float) -> None:
        message = (
            f"the model expects intensity from 0 to 1, so the field {field!r} is divided by {1 / scale:.0f}; "
            "set intensity_scale or intensity_field to choose otherwise"
        )
        if scale != 1:
            self._warnings.set("intensity", message)
        self._warnings.set("intensity", None)  # said once, and no lasting fault

    def _compare(
        self, settings: SegmenterSettings, network: HostNetwork, reference: HostNetwork
    ) -> str | None:
        from ....io.scene import cast
        from .cpu import CpuRangeNet

        height, width = reference.input_shape[2:]
        if reference.output_shapes[0] != (1, len(self.folder.class_labels), height, width):
            return None  # and the model is refused next
        street, projection = (
            Cloud.from_array(cast(0).points),
            Projection(height, width, self.folder.up, self.folder.down),
        )
        found, expected = (
            CpuRangeNet(one, self.folder, projection).segment(
                street, Intensity("intensity", 1), settings, False, False
            )[0]
            for one in (network, reference)
        )
        share = (found.labels != expected.labels).mean()
        return f"{share:.0%} of a sample scan's labels are others" if share > _MOST_OTHER_LABELS else None

    def _fit_input(self, declared: Shape, _metadata: dict[str, str]) -> Shape:
        if len(declared) != 4 or declared[0] not in (1, -1) or declared[1] not in (CHANNELS, -1):
            raise ModelError(f"expected the input [1, {CHANNELS}, height, width], found {list(declared)}")
        height, width = (
            side if side > 0 else given for side, given in zip(declared[2:], self.folder.size, strict=True)
        )
        return 1, CHANNELS, height, width
