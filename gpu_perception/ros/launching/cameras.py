"""Gives each of several cameras a namespace for its nodes, and its depth and camera info."""

import posixpath
from typing import NamedTuple

from ...core.errors import SettingError
from ...pipelines.inputs import camera_info_of


class CameraTopics(NamedTuple):
    namespace: str
    """Within the launch's; empty for a single camera."""
    image: str
    depth: str
    camera_info: str


def several_cameras(
    images: list[str], depths: list[str], infos: list[str], namespace: str
) -> list[CameraTopics]:
    """`namespace` is the launch's, and absolute. So are the topics that come out."""
    for name, topics in ("depth", depths), ("camera_info", infos):
        if len(topics) > len(images):
            raise SettingError(f"{name}:= has {len(topics)} topics, but image:= only {len(images)}")
    images, depths, infos = (
        [one and posixpath.join(namespace, one) for one in topics] for topics in (images, depths, infos)
    )
    bases = [image.removesuffix("/compressed") for image in images]
    if len(set(bases)) < len(bases):
        raise SettingError(f"image:= names a camera twice: {', '.join(images)}")
    folders, cameras = list(map(posixpath.dirname, bases)), []
    for i, (image, base, folder) in enumerate(zip(images, bases, folders, strict=True)):
        is_its_own = folders.count(folder) == 1 and folder not in (namespace, "/", *bases)
        own = (folder if is_its_own else base).removeprefix(namespace.rstrip("/") + "/").strip("/")
        depth, info = ("".join(topics[i : i + 1]) for topics in (depths, infos))
        cameras.append(CameraTopics(own, image, depth or "depth", info or camera_info_of(image)))
    return cameras
