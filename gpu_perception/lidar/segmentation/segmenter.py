"""The segmentation stage."""

import functools
from typing import TYPE_CHECKING, Any

from ...core.errors import SettingError
from ...frames import as_cloud, as_transform
from ...frames.labels import GROUND, NOT_GROUND, SEMANTIC_KITTI
from ...gpu.arrays import Array
from ...gpu.device import Device, choose_device
from ...gpu.stage import Stage, exclusive
from ...inference import missing_cuda_runtime
from .ground.assumptions import Findings, broken_assumption, floor_below_sensor
from .ground.floor_memory import FloorMemory
from .range_image import RangeImagePainter
from .rangenet.projection import Projection
from .rangenet.rangenet import RangeNet
from .types import Segmentation, SegmenterSettings

if TYPE_CHECKING:
    from .ground import cpu, cuda

_ANY_LIDAR = Projection(height=64, width=1024, up=25, down=-25)


class LidarSegmenter(Stage[SegmenterSettings]):
    """With a model, semantic labels. Without one, 49 for the ground, 999 well under it, and 99 for the rest.

    Either way, each point gets its height above the ground.
    """

    settings_type = SegmenterSettings

    def _choose_device(self) -> Device:
        return choose_device(self.settings.device, missing_cuda_runtime if self.settings.model else None)

    def _set_up(self) -> None:
        self._network = RangeNet(self.settings, self.device, self.warnings) if self.settings.model else None
        if self._network:
            folder = self._network.folder
            self.label_table = folder.table
            self.class_labels = folder.class_labels
            projection = self._network.projection
        else:
            self.label_table, self.class_labels, projection = SEMANTIC_KITTI, (GROUND, NOT_GROUND), _ANY_LIDAR
        if self.device == "cuda":
            from .ground.cuda import CudaGround

            self._ground: cuda.CudaGround | cpu.CpuGround = CudaGround()
        else:
            from .ground.cpu import CpuGround

            self._ground = CpuGround()
        self._floor = FloorMemory()
        self._painter = RangeImagePainter(projection, self.label_table.palette, self.device)
        self._check_ground_labels()

    @exclusive
    def update(self, **changes: Any) -> None:
        super().update(**changes)
        self._check_ground_labels()

    @exclusive
    def __call__(self, points: Any, probabilities: bool = False, transform: Any = None) -> Segmentation:
        """Label a `Cloud` or an (n, 3) or (n, 4) array.

        `transform`, 4 × 4, leads to a frame whose z is up. It levels the cloud for the ground and the
        heights; a network sees the scan as the sensor took it.
        """
        cloud, given = as_cloud(points), as_transform(transform)
        level = cloud.transform_from_sensor(given)
        self._check_place(cloud.data)
        if probabilities and not self._network:
            raise SettingError("probabilities need a model")
        settings, resident = self.settings, cloud.start_upload() if self.device == "cuda" else cloud

        def segment(floor_height: float | None) -> tuple[Segmentation, Findings]:
            inputs = resident, level, floor_below_sensor(floor_height, level), settings, cloud.on_device
            if not self._network:
                return self._ground.segment(*inputs)
            label = functools.partial(
                self._network.segment, resident, settings, probabilities, cloud.on_device
            )
            return self._ground.measure(*inputs, label)

        remembers = settings.remember_floor and settings.floor_height is None
        floor = self._floor.height if remembers else settings.floor_height
        result, findings = segment(floor)
        if remembers:
            self._floor.learn(findings, level)
            if (floor is None) != (self._floor.height is None):
                result, findings = segment(self._floor.height)
        # A cloud that does not suit the network has its one warning already.
        is_explained = "input" in self.warnings or (remembers and self._floor.height is not None)
        problem = None if is_explained else broken_assumption(findings, settings, level, bool(given))
        self.warnings.set("ground", problem)
        return result

    @exclusive
    def range_image(self, points: Any, segmentation: Segmentation) -> Array:
        """The scan as the network sees it, coloured by label: a uint8 (h, w, 3) BGR array."""
        cloud = as_cloud(points)
        self._check_place(cloud.data)
        return self._painter.paint(cloud, segmentation.labels, self.settings.min_range)

    def _check_ground_labels(self) -> None:
        wanted, message = list(self.settings.ground_labels), None
        if self._network:
            if set(wanted).isdisjoint(self.class_labels):
                message = (
                    f"none of the labels {list(self.class_labels)} is in ground_labels {wanted}, "
                    "so the ground counts as an obstacle; set ground_labels"
                )
        elif GROUND not in wanted or NOT_GROUND in wanted:
            effect = (
                "obstacles count as ground"
                if NOT_GROUND in wanted
                else "the ground counts as one large object"
            )
            message = (
                f"without a model the ground gets the label {GROUND} and the rest {NOT_GROUND}, so with "
                f"ground_labels {wanted} {effect}; leave ground_labels as it is, or make it [{GROUND}]"
            )
        self.warnings.set("ground_labels", message)
