"""The pose stage."""

from typing import TYPE_CHECKING, Any

from ..errors import ModelError
from ..frames import as_image
from ..gpu.device import Device, choose_device
from ..inference import find_model, load_network, missing_cuda_runtime
from ..inference.network import DeviceNetwork, HostNetwork, Shape
from ..stage import Stage, exclusive
from .layout import find_layout
from .letterbox import Letterbox
from .metadata import Metadata
from .skeletons import keypoint_names
from .types import Poses, PoseSettings

if TYPE_CHECKING:
    from . import cpu, cuda


class PoseDetector(Stage[PoseSettings]):
    """Runs a YOLO pose or face model."""

    settings_type = PoseSettings

    def _choose_device(self) -> Device:
        return choose_device(self.settings.device, missing_cuda_runtime)

    def _set_up(self) -> None:
        path = find_model(self.settings.model)
        network = load_network(path, self.device, self.settings, self._fit_input)
        metadata, self._size = Metadata(network.metadata), network.input_shape[2:]
        try:
            layout = find_layout(self._size, network.output_shapes, metadata, self.settings)
        except ModelError as error:
            raise ModelError(f"cannot use the model {path}: {error}") from None

        named = len(metadata.keypoint_names) == layout.keypoints
        self.keypoint_names = metadata.keypoint_names if named else keypoint_names(layout.keypoints)
        usual = {17: "person", 5: "face"}.get(layout.keypoints) if layout.classes <= 1 else None
        self._class_names = metadata.class_names or ({0: usual} if usual else {})
        if self.device == "cuda":
            from .cuda import CudaPose

            assert isinstance(network, DeviceNetwork)
            self._backend: cuda.CudaPose | cpu.CpuPose = CudaPose(network, layout)
        else:
            from .cpu import CpuPose

            assert isinstance(network, HostNetwork)
            self._backend = CpuPose(network, layout)

    @exclusive
    def __call__(self, image: Any, encoding: str | None = None) -> Poses:
        """Detect in an `Image`, or in an array that is grey, BGR or BGRA unless `encoding` says otherwise."""
        frame = as_image(image, encoding)
        frame.require_colour_or_grey()
        self._check_place(frame.data)
        letterbox = Letterbox.fit(frame.width, frame.height, self._size[1], self._size[0])
        poses, not_finite = self._backend.detect(frame, letterbox, self.settings)
        overflow = "the network's output is not finite, so detections are lost; in FP16, try precision:=fp32"
        self.warnings.set("output", overflow if not_finite else None)
        return poses

    def class_name(self, class_number: int) -> str:
        return self._class_names.get(class_number, "object")

    def _fit_input(self, declared: Shape, metadata: dict[str, str]) -> Shape:
        if len(declared) != 4 or declared[0] not in (1, -1) or declared[1] not in (3, -1):
            raise ModelError(f"expected the input [1, 3, height, width], found {list(declared)}")
        wanted = self.settings.input_size or Metadata(metadata).input_size or (640,)
        height, width = (
            side if side > 0 else given
            for side, given in zip(declared[2:], (wanted[0], wanted[-1]), strict=True)
        )
        if self.settings.input_size and (height, width) != (wanted[0], wanted[-1]):
            raise ModelError(
                f"its input is fixed at {list(declared[2:])}, so input_size cannot be {list(wanted)}"
            )
        return 1, 3, height, width
