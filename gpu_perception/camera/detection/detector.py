"""The stage for objects, and all that it shares with the one for poses."""

import contextlib
import functools
from typing import TYPE_CHECKING, Any

from ...core.errors import ModelError
from ...frames import Image, as_image
from ...gpu.arrays import to_device
from ...gpu.device import Device, choose_device
from ...gpu.stage import exclusive
from ...inference import find_model, load_network, missing_cuda_runtime
from ...inference.network import DeviceNetwork, HostNetwork
from ..stage import PictureStage
from . import rotation, tiles
from .class_names import choose_classes, find_class_names
from .hub_config import HubConfig
from .layout import find_layout
from .letterbox import Letterbox, Window, fit_input
from .metadata import Metadata
from .types import Detections, DetectorSettings, Poses

if TYPE_CHECKING:
    from . import cpu, cuda


class Detector(PictureStage[DetectorSettings]):
    settings_type = DetectorSettings
    _needs_keypoints = False

    def _choose_device(self) -> Device:
        return choose_device(self.settings.device, missing_cuda_runtime)

    def _set_up(self) -> None:
        from .families import adapt

        settings = self.settings
        path, config = find_model(settings.model), HubConfig(settings.model)
        network = load_network(
            path,
            self.device,
            settings,
            lambda declared, entries: fit_input(declared, settings.input_size, Metadata(entries).input_size),
            self._compare,
            functools.partial(adapt, settings=settings, config=config),
        )
        self._size = network.input_shape[2:]
        try:
            self._metadata = metadata = Metadata(network.metadata)
            self._layout = find_layout(
                self._size, network.output_shapes, metadata, settings, self._needs_keypoints
            )
        except ModelError as error:
            raise type(error)(f"cannot use the model {path}: {error}") from None
        self.class_names = find_class_names(settings.class_names, metadata, config, self._layout)
        """By number, as far as they are known."""
        self._numbers_of = functools.cache(functools.partial(choose_classes, self.class_names))
        self._numbers_of(settings.classes)

        if self.device == "cuda":
            from .cuda import CudaDetection

            assert isinstance(network, DeviceNetwork)
            self._backend: cuda.CudaDetection | cpu.CpuDetection = CudaDetection(network, self._layout)
        else:
            from .cpu import CpuDetection

            assert isinstance(network, HostNetwork)
            self._backend = CpuDetection(network, self._layout)

    def _compare(self, network: HostNetwork, reference: HostNetwork) -> str | None:
        from .comparison import difference

        metadata, settings = Metadata(reference.metadata), self.settings
        # The engine serves both kinds of detector.
        for needs_keypoints in self._needs_keypoints, not self._needs_keypoints:
            with contextlib.suppress(ModelError):
                size, shapes = reference.input_shape[2:], reference.output_shapes
                layout = find_layout(size, shapes, metadata, settings, needs_keypoints)
                return difference(network, reference, layout, metadata.placement, settings)
        return None  # and the model is refused next

    def class_name(self, class_number: int) -> str:
        return self.class_names.get(class_number, f"class_{class_number}")

    def settings_with(self, **changes: Any) -> DetectorSettings:
        changed = super().settings_with(**changes)
        self._numbers_of(changed.classes)
        return changed

    def _detect(self, image: Any, encoding: str | None, on_host: bool) -> Poses:
        settings, given = self.settings, as_image(image, encoding)
        frame, for_device = self._read(given), given.on_device and not on_host
        whole = Window(0, 0, *rotation.upright_size(frame.width, frame.height, settings.rotation))
        if not (settings.tiles or settings.rotation):
            return self._search(frame, whole, for_device)

        windows = [whole, *tiles.cut(whole, settings.tiles, self._size[1] / self._size[0])]
        resident = frame.start_upload() if self.device == "cuda" else frame
        found = [self._search(resident, window, for_device=False) for window in windows]
        poses = tiles.merge(found, windows, settings) if len(found) > 1 else found[0]
        if settings.rotation:
            poses = rotation.turn_back(poses, frame.width, frame.height, settings.rotation)
        return Poses(*map(to_device, vars(poses).values())) if for_device else poses

    def _search(self, frame: Image, window: Window, for_device: bool) -> Poses:
        """In the window's own pixels."""
        settings, (height, width) = self.settings, self._size
        letterbox = Letterbox.fit(window.width, window.height, width, height, self._metadata.placement)
        poses, not_finite = self._backend.detect(
            frame, window, letterbox, settings, self._numbers_of(settings.classes), for_device
        )
        overflow = "the network's output is not finite, so detections are lost; in FP16, try precision:=fp32"
        self.warnings.set("output", overflow if not_finite else None)
        return poses


class ObjectDetector(Detector):
    """Runs a YOLO, YOLOX or DETR model. Of a model with keypoints, it gives the boxes."""

    @exclusive
    def __call__(self, image: Any, encoding: str | None = None, *, on_host: bool = False) -> Detections:
        """Detect in an `Image`, or in an array that is grey, BGR or BGRA unless `encoding` says otherwise.

        The results are where the image is, unless `on_host`.
        """
        found = self._detect(image, encoding, on_host)
        return Detections(found.boxes, found.scores, found.classes)
