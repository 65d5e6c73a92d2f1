"""Shows results in Rerun, or saves its recording."""

import contextlib
import importlib
import math
import os
import re
import sysconfig
from collections import deque
from typing import Any

import cv2
import numpy as np

from ...camera.pose import lift_keypoints
from ...core.errors import FrameError, SettingError
from ...core.log import logger
from ...frames import Camera, Cloud, Image, Transform
from ...frames.colour import to_bgr
from ...frames.compressed import CompressedImage
from ...frames.labels import PALETTE, UNKNOWN
from ...gpu.arrays import HostArray, to_host
from ...io.paths import as_text
from ...pipelines.inputs import CAMERA_INFO, DEPTH
from ...pipelines.matcher import Match
from ...pipelines.outputs.objects import Objects
from ...pipelines.outputs.obstacle_map import grid_picture
from ...pipelines.outputs.people import People
from ...wire.vision import poses_and_sizes
from .cameras import Shot
from .folder import OutputFolder
from .runner import Result

_SCENE, _FAR = "/", 1e6
_LONGEST_PATH = 1000  # frames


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
        self._path: deque[HostArray] = deque(maxlen=_LONGEST_PATH)
        self._panes, self._laid_out = set[str](), set[str]()

    def write(self, result: Result) -> None:
        if self._start is None:
            self._start = result.item.time
        self._stream.set_time("frame", sequence=result.item.number)
        self._stream.set_time("time", duration=(result.item.time - self._start) / 1e9)
        found = result.value("detections")
        if odometry := result.value("odometry"):
            pose = Transform.of(odometry.pose)
            self._show_cloud(result.value("points"), (result.to_target or Transform.identity()).then(pose))
            self._path.append(pose.translation)
            self._show("lidar/path", self._rerun.LineStrips3D([np.array(self._path)]))
        elif "points" in result.outputs:
            cloud = result.value("points")  # a map's points have no colours, and are in the target frame
            self._show_cloud(cloud, result.to_target if cloud.has("rgb") else None)
        if isinstance(found, Objects):
            self._show_objects(found)
            for shot in result.shots:
                self._show_shot(shot, found)
        elif isinstance(found, People) and found.joints is not None:
            self._show_people(found, result.match)
        for name in {"image", "range_image"} & set(result.outputs):
            self._show_picture(name, result.value(name))
        if grid := result.value("grid"):
            self._show("grid", self._rerun.Image(grid_picture(grid).to_array()), is_picture=True)
        self._lay_out()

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
        else:
            sensors = cloud.column("sensor").labels() if cloud.has("sensor") else np.zeros(len(cloud), int)
            colours = PALETTE[sensors]
        if to_target:
            points = to_target.apply(points)
        finite = np.isfinite(points).all(axis=1)
        self._show("lidar/points", self._rerun.Points3D(points[finite], colors=_opaque(colours[finite])))

    def _show_objects(self, found: Objects) -> None:
        shapes, colours = poses_and_sizes(found.boxes), _opaque(found.identities.colours)
        stands_out = np.array([name != UNKNOWN for name in found.names], bool) | (
            found.tracks.moving if found.tracks else np.False_
        )
        boxes = self._rerun.Boxes3D(
            centers=shapes[:, :3],
            quaternions=shapes[:, 3:7],
            sizes=shapes[:, 7:],
            colors=colours,
            labels=np.where(stands_out, found.captions, "").tolist(),
            radii=np.where(stands_out, 0.04, 0.01),
            show_labels=True,
        )
        self._show("lidar/boxes", boxes)
        if found.tracks:
            arrows = self._rerun.Arrows3D(
                origins=shapes[:, :3], vectors=found.tracks.velocities, colors=colours
            )
            self._show("lidar/tracks", arrows)

    def _show_shot(self, shot: Shot, objects: Objects) -> None:
        path = f"cameras/{re.sub(r'[^A-Za-z0-9]+', '_', shot.topic).strip('_')}"
        image = shot.image.decoded() if isinstance(shot.image, CompressedImage) else shot.image
        self._show_picture(path, shot.found.drawn_on(image))
        if shot.camera and shot.to_scene:
            self._place_camera(path, shot.camera, shot.to_scene, shot.found.image_size)
            if isinstance(shot.found, People):
                depth = _depth_of(objects, shot.camera, shot.to_scene, shot.found.image_size)
                shot.found.joints = lift_keypoints(shot.found.detections, depth, shot.camera)
                self._show_skeletons(f"skeletons/{path}", shot.found, shot.to_scene)

    def _show_people(self, found: People, match: Match) -> None:
        upright = (found.bodies and found.bodies.to_target) or _upright(found.detector.settings.rotation)
        self._show_skeletons("camera/skeletons", found, upright)
        if stamped := match.matcher.nearest(DEPTH, match.header, math.inf):
            depth = stamped[1]
            self._place_camera("camera/depth", match.matcher.latest(CAMERA_INFO), upright, depth.shape)
            self._show(
                "camera/depth", self._rerun.DepthImage(depth, meter=1 if depth.dtype.kind == "f" else 1000)
            )

    def _place_camera(self, path: str, camera: Camera, to_scene: Transform, size: tuple[int, int]) -> None:
        self._show(path, self._rerun.Transform3D(translation=to_scene.translation, mat3x3=to_scene.rotation))
        with contextlib.suppress(FrameError):  # the pipeline has warned of a blank calibration
            lens = self._rerun.Pinhole(
                image_from_camera=camera.matrix(size), resolution=size[::-1], image_plane_distance=1
            )
            self._show(path, lens)

    def _show_skeletons(self, path: str, found: People, to_scene: Transform) -> None:
        people, _ = found.skeletons()
        colours = np.repeat(_opaque(found.identities.colours), [len(ends) // 2 for ends in people])
        lines = [bone for ends in people for bone in to_scene.apply(ends).reshape(-1, 2, 3)]
        self._show(path, self._rerun.LineStrips3D(lines, colors=colours, radii=0.01))

    def _show_picture(self, path: str, image: Image) -> None:
        jpeg = cv2.imencode(".jpg", to_bgr(image))[1].tobytes()
        self._show(path, self._rerun.EncodedImage(contents=jpeg, media_type="image/jpeg"), is_picture=True)

    def _show(self, path: str, content: Any, is_picture: bool = False) -> None:
        self._stream.log(path, content)
        self._panes.add(path if is_picture else _SCENE)

    def _lay_out(self) -> None:
        """The 3D scene first and largest, and the pictures beside it."""
        if self._panes == self._laid_out:
            return
        blueprint, self._laid_out = importlib.import_module("rerun.blueprint"), set(self._panes)
        flat = [f"- /{name}" for name in ("image", "range_image", "grid")]
        columns = []
        if _SCENE in self._panes:
            columns.append(blueprint.Spatial3DView(name="scene", contents=["/**", *flat]))
        if pictures := sorted(self._panes - {_SCENE}):
            columns.append(
                blueprint.Grid(*(blueprint.Spatial2DView(origin=path, name=path) for path in pictures))
            )
        layout = blueprint.Horizontal(*columns, column_shares=[2, 1][: len(columns)])
        self._stream.send_blueprint(blueprint.Blueprint(layout, collapse_panels=True))


def _depth_of(objects: Objects, camera: Camera, to_scene: Transform, size: tuple[int, int]) -> HostArray:
    """The clusters' points as that camera's depth image, with the gaps between the beams closed."""
    assert objects.clusters.sweep
    sweep, depth = objects.clusters.sweep, np.full(size, _FAR, np.float32)
    points = to_host(sweep.xyz).T[to_host(objects.clusters.labels) >= 0] + sweep.viewpoint
    seen = to_scene.undo(points) @ camera.matrix(size).T
    seen = seen[seen[:, 2] > 0.1]
    rows, columns = pixels = (seen[:, 1::-1] / seen[:, 2:]).T
    inside = ((pixels >= 0) & (pixels < np.array(size)[:, None])).all(axis=0)
    np.minimum.at(depth, (rows[inside].astype(int), columns[inside].astype(int)), seen[inside, 2])
    depth = cv2.erode(depth, np.ones((size[0] // 60 + 1,) * 2, np.uint8))
    return np.where(depth < _FAR, depth, np.nan)


def _upright(degrees: int) -> Transform:
    """From a level camera's optical frame to one with x forward and z up."""
    cos, sin = np.cos(np.radians(degrees)), np.sin(np.radians(degrees))
    return Transform(np.array([[0, 0, 1], [-cos, sin, 0], [-sin, -cos, 0]]), np.zeros(3))


def _opaque(colours: Any) -> HostArray:
    """From 0xRRGGBB to 0xRRGGBBAA."""
    return np.array(colours, np.uint32) << 8 | 255
