"""Shows results in Rerun, or saves its recording."""

import os
import sysconfig
from typing import Any

import cv2
import numpy as np

from ...errors import SettingError
from ...frames import Cloud, Transform
from ...frames.colour import to_bgr
from ...gpu.arrays import HostArray
from ...io.paths import as_text
from ...labels import PALETTE
from ...log import logger
from ...outputs.objects import Objects
from ...outputs.obstacle_map import grid_picture
from ...outputs.people import People
from ...wire.vision import poses_and_sizes
from .folder import OutputFolder
from .runner import Result


class Viewer:
    def __init__(self, folder: OutputFolder, command: str, save: bool) -> None:
        try:
            import rerun
        except ImportError:
            raise SettingError("the viewer is not installed; pip install rerun-sdk") from None
        self._rerun, self._folder = rerun, folder
        self._name = f"{folder.title}.rrd"
        self._saving = save or not (os.environ.get("DISPLAY") or os.environ.get("WAYLAND_DISPLAY"))
        self._stream = rerun.RecordingStream(f"gpu-perception-{command}")
        if self._saving:
            folder.claim([self._name])
            self._stream.save(as_text(folder.draft(self._name)))
        else:
            self._open_window()
        self._stream.log("/", rerun.ViewCoordinates.RIGHT_HAND_Z_UP, static=True)
        self._start: int | None = None

    def write(self, result: Result) -> None:
        if self._start is None:
            self._start = result.item.time
        self._stream.set_time("frame", sequence=result.item.number)
        self._stream.set_time("time", duration=(result.item.time - self._start) / 1e9)
        if "points" in result.outputs:
            self._show_cloud(result.value("points"), result.to_target)
        for name in {"image", "range_image"} & set(result.outputs):
            jpeg = cv2.imencode(".jpg", to_bgr(result.value(name)))[1].tobytes()
            self._stream.log(name, self._rerun.EncodedImage(contents=jpeg, media_type="image/jpeg"))
        if grid := result.value("grid"):
            self._stream.log("grid", self._rerun.Image(grid_picture(grid).to_array()))
        found = result.value("detections")
        if isinstance(found, Objects):
            self._show_objects(found)
        elif isinstance(found, People) and found.joints is not None:
            self._show_skeletons(found)

    def finish(self) -> None:
        self._stream.disconnect()
        if self._saving:
            self._folder.publish(self._name)
            logger.info("to look at it: rerun %s", self._folder.path / self._name)

    def _open_window(self) -> None:
        # Rerun looks for its program on the path, where pipx or an environment that is not active has none.
        os.environ["PATH"] = os.pathsep.join([sysconfig.get_path("scripts"), *os.get_exec_path()])
        try:
            self._stream.spawn(hide_welcome_screen=True)
        except RuntimeError as error:
            raise SettingError(f"Rerun does not start, so try --save-view: {error}") from None

    def _show_cloud(self, cloud: Cloud, to_target: Transform | None) -> None:
        points = cloud.xyz().T
        if cloud.has("rgb"):
            colours = cloud.column("rgb").labels()
        else:  # a merged cloud or a map's points, which are in the target frame
            sensors = cloud.column("sensor").labels() if cloud.has("sensor") else np.zeros(len(cloud), int)
            colours, to_target = PALETTE[sensors], None
        if to_target:
            points = to_target.apply(points)
        finite = np.isfinite(points).all(axis=1)
        self._stream.log(
            "lidar/points", self._rerun.Points3D(points[finite], colors=_opaque(colours[finite]))
        )

    def _show_objects(self, found: Objects) -> None:
        shapes, colours = poses_and_sizes(found.boxes), _opaque(found.identities.colours)
        boxes = self._rerun.Boxes3D(
            centers=shapes[:, :3],
            quaternions=shapes[:, 3:7],
            sizes=shapes[:, 7:],
            colors=colours,
            labels=found.captions,
        )
        self._stream.log("lidar/boxes", boxes)
        if found.tracks:
            arrows = self._rerun.Arrows3D(
                origins=shapes[:, :3], vectors=found.tracks.velocities, colors=colours
            )
            self._stream.log("lidar/tracks", arrows)

    def _show_skeletons(self, found: People) -> None:
        people, _ = found.skeletons()
        colours = np.repeat(_opaque(found.identities.colours), [len(ends) // 2 for ends in people])
        upright = (found.bodies and found.bodies.to_target) or _upright(found.detector.settings.rotation)
        lines = [bone for ends in people for bone in upright.apply(ends).reshape(-1, 2, 3)]
        self._stream.log("camera/skeletons", self._rerun.LineStrips3D(lines, colors=colours, radii=0.01))


def _upright(degrees: int) -> Transform:
    """From a level camera's optical frame to one with x forward and z up."""
    cos, sin = np.cos(np.radians(degrees)), np.sin(np.radians(degrees))
    return Transform(np.array([[0, 0, 1], [-cos, sin, 0], [-sin, -cos, 0]]), np.zeros(3))


def _opaque(colours: Any) -> HostArray:
    """From 0xRRGGBB to 0xRRGGBBAA."""
    return np.array(colours, np.uint32) << 8 | 255
