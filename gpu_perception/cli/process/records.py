"""Keeps results as text: a line of JSON or a pose for each frame, or COCO's format."""

import csv
import functools
import io
import itertools
import json
from decimal import Decimal
from pathlib import Path
from typing import Any

import numpy as np
import orjson

from ...camera.detection.class_names import COCO_IDS, coco_name
from ...camera.pose.depth import VISIBLE
from ...camera.pose.skeletons import bones
from ...frames import Transform
from ...gpu.arrays import HostArray
from ...pipelines.outputs.camera import Sightings
from ...pipelines.outputs.objects import Objects
from ...pipelines.outputs.people import People
from ...tracking import Tracks
from ..sources import FileSource, Source
from .folder import OutputFolder
from .runner import Result

_PARTS = {
    "centroid": ("centroid_x", "centroid_y", "centroid_z"),
    "box": ("x", "y", "z", "length", "width", "height", "yaw"),
    "position": ("x", "y", "z"),
    "velocity": ("vx", "vy", "vz"),
}
_OF_PEOPLE = *_PARTS["position"], *_PARTS["velocity"], "moving"  # the first frame may lack its depth


class _TextFile:
    SUFFIX: str

    def __init__(self, folder: OutputFolder, source: Source) -> None:
        self._folder, self._source, self._name = folder, source, folder.title + self.SUFFIX
        folder.claim([self._name])
        self._file = folder.draft(self._name).open("wb", buffering=0)

    def finish(self) -> None:
        self._file.close()
        self._folder.publish(self._name)

    def _append(self, text: str | bytes) -> None:
        """All of it or, on a full disk, none."""
        data = text.encode(errors="backslashreplace") if isinstance(text, str) else text
        start, left = self._file.tell(), memoryview(data)
        try:
            while left:
                left = left[self._file.write(left) :]
        except OSError:
            self._file.truncate(self._file.seek(start))
            raise

    def _file_name(self, result: Result) -> str:
        files = self._source.files
        return files[result.item.number].name if isinstance(self._source, FileSource) else result.item.name


class JsonLines(_TextFile):
    SUFFIX = ".jsonl"

    def write(self, result: Result) -> None:
        found: Objects | Sightings = result.value("detections")
        header, columns = found.header, _columns(found) | {"class": list(map(_text, found.names))}
        if isinstance(found, Objects) and found.with_footprints:
            columns["footprint"] = _outlines(found.footprints)
        pattern = "{" + ",".join(f'"{name}":%b' for name in columns) + "}"
        rows = map(pattern.encode().__mod__, zip(*map(_json_cells, columns.values()), strict=True))
        record = {
            "frame": result.item.number,
            "name": _text(self._file_name(result)),
            "stamp": {"sec": header.sec, "nanosec": header.nanosec},
            "frame_id": _text(header.frame_name),
            "detections": orjson.Fragment(b"[%b]" % b",".join(rows)),
        }
        self._append(orjson.dumps(record, option=orjson.OPT_APPEND_NEWLINE))


def _json_cells(column: HostArray | list[Any]) -> list[bytes]:
    """An array is written at once, and cut into its rows. NaN becomes null."""
    if not (isinstance(column, np.ndarray) and column.size):
        return [orjson.dumps(cell, option=orjson.OPT_SERIALIZE_NUMPY) for cell in column]
    text = orjson.dumps(np.ascontiguousarray(column), option=orjson.OPT_SERIALIZE_NUMPY)[1:-1]
    end, start = b"]" * (column.ndim - 1), b"[" * (column.ndim - 1)
    return text.replace(end + b"," + start, end + b"\n" + start).split(b"\n")


@functools.lru_cache(maxsize=1024)
def _text(text: str) -> orjson.Fragment:
    """In ASCII, which opens in any encoding, and holds even a file name that is not UTF-8."""
    return orjson.Fragment(json.dumps(text))


def _outlines(hulls: list[HostArray]) -> list[HostArray]:
    """Rounded all at once."""
    corners = _rounded(np.concatenate(hulls)) if hulls else np.empty(0)
    ends = itertools.accumulate(map(len, hulls), initial=0)
    return [corners[start:end] for start, end in itertools.pairwise(ends)]


class Csv(_TextFile):
    """A row for each object and frame. Shapes of varying length are only in the JSON."""

    SUFFIX = ".csv"

    def __init__(self, folder: OutputFolder, source: Source) -> None:
        super().__init__(folder, source)
        self._names: list[str] = []

    def write(self, result: Result) -> None:
        found = result.value("detections")
        columns, count = _columns(found), len(found.names)
        parts = _PARTS | ({} if isinstance(found, Objects) else {"box": ("left", "top", "right", "bottom")})
        cells: dict[str, list[Any]] = {
            "frame": [result.item.number] * count,
            "name": [self._file_name(result)] * count,
        }
        cells["stamp"] = [Decimal(found.header.nanoseconds).scaleb(-9)] * count
        for name, column in columns.items():
            values = _listed(column) if isinstance(column, np.ndarray) else column
            if name in parts:
                cells |= {part: [row and row[i] for row in values] for i, part in enumerate(parts[name])}
            elif name not in ("keypoints", "joints"):
                cells[name] = values
        writer = csv.writer(text := io.StringIO())
        if not self._names:
            self._names = list(dict.fromkeys([*cells, *(_OF_PEOPLE if isinstance(found, People) else ())]))
            writer.writerow(self._names)
        table = [map(_as_cell, cells.get(name, [None] * count)) for name in self._names]
        writer.writerows(zip(*table, strict=True))
        self._append(text.getvalue())


def _as_cell(value: Any) -> Any:
    """A spreadsheet would run text that starts like a formula."""
    is_a_formula = isinstance(value, str) and value.lstrip().startswith(("=", "+", "-", "@"))
    return f"'{value}" if is_a_formula else value


class Trajectory(_TextFile):
    """In TUM's format: stamp, x, y, z, qx, qy, qz, qw."""

    SUFFIX = "_poses.txt"

    def write(self, result: Result) -> None:
        pose = Transform.of(result.value("odometry").pose)
        stamp = Decimal(result.outputs["odometry"].header.nanoseconds).scaleb(-9)
        self._append(
            " ".join(f"{number:.9f}" for number in (stamp, *pose.translation, *pose.quaternion)) + "\n"
        )


class Coco(_TextFile):
    """The annotations are written as they come; they also serve as a list of results."""

    SUFFIX = "_coco.json"

    def __init__(self, folder: OutputFolder, source: Source) -> None:
        super().__init__(folder, source)
        self._image_ids = _coco_ids(source.files) if isinstance(source, FileSource) else None
        self._images: list[dict[str, Any]] = []
        self._categories: dict[int, dict[str, Any]] = {}
        self._count = 0
        self._append('{"info": {"description": "Found by gpu_perception"}, "annotations": [')

    def write(self, result: Result) -> None:
        found, number = result.value("detections"), result.item.number
        assert isinstance(found, Sightings)
        image_id = self._image_ids[number] if self._image_ids else number + 1
        height, width = found.image_size
        known = {0} if isinstance(found, People) else found.detector.class_names.keys()
        for category in {*known, *found.detections.classes.tolist()} - set(self._categories):
            self._categories[category] = _category(found, category)
        lines = []
        for i in range(len(found.detections)):
            self._count += 1
            annotation = {"id": self._count, "image_id": image_id} | _annotation(found, i)
            lines.append(("\n" if self._count == 1 else ",\n") + json.dumps(annotation))
        self._append("".join(lines))
        self._images.append(
            {"id": image_id, "file_name": self._file_name(result), "width": width, "height": height}
        )

    def finish(self) -> None:
        categories = [category for _, category in sorted(self._categories.items())]
        self._append(f'],\n"images": {json.dumps(self._images)},\n"categories": {json.dumps(categories)}}}\n')
        super().finish()


def _columns(found: Objects | Sightings) -> dict[str, Any]:
    """Arrays, or lists where a row may be None."""
    columns = _object_columns(found) if isinstance(found, Objects) else _picture_columns(found)
    ids = found.tracks.ids.tolist() if found.tracks else [-1] * len(found.names)
    return {"id": [one if one >= 0 else None for one in ids], "class": found.names} | columns


def _object_columns(found: Objects) -> dict[str, HostArray]:
    clusters = found.clusters
    columns = {"label": clusters.classes, "score": _rounded(found.scores), "points": clusters.sizes}
    columns |= {"centroid": _rounded(clusters.centroids), "box": _rounded(found.boxes)}
    return columns | (_track_columns(found.tracks) if found.tracks else {})


def _track_columns(tracks: Tracks) -> dict[str, HostArray]:
    columns = {"velocity": _rounded(tracks.velocities), "moving": tracks.moving}
    return columns | {name: _rounded(getattr(tracks, name)) for name in ("age", "velocity_stddev", "heading")}


def _picture_columns(found: Sightings) -> dict[str, Any]:
    detections = found.detections
    columns: dict[str, Any] = {"score": _rounded(detections.scores), "box": _rounded(detections.boxes)}
    if not isinstance(found, People):
        return columns
    columns["keypoints"] = _rounded(found.detections.keypoints)
    if found.joints is not None:
        columns["joints"] = _rounded(found.joints)
    if bodies := found.bodies:
        placed = {"position": _rounded(bodies.positions)} | (
            _track_columns(bodies.tracks) if bodies.tracks else {}
        )
        for name, values in placed.items():
            by_row = dict(zip(bodies.rows, _listed(values), strict=True))
            columns[name] = list(map(by_row.get, range(len(detections))))
    return columns


def _rounded(array: HostArray) -> HostArray:
    return array.astype(np.float64).round(4)


def _listed(array: HostArray) -> Any:
    """As nested lists. JSON has no NaN, so that becomes None."""
    is_finite = np.isfinite(array)
    return (array if is_finite.all() else np.where(is_finite, array, np.array(None))).tolist()


def _numbers(array: HostArray) -> Any:
    return _listed(_rounded(array))


def _coco_ids(files: list[Path]) -> list[int] | None:
    """COCO's own pictures are named by their ids, and its evaluation goes by those."""
    own = [int(file.stem) if file.stem.isdecimal() else None for file in files]
    numbers = [number for number in own if number is not None]
    if len(set(numbers)) < len(numbers):
        return None
    spare = itertools.count(max(numbers, default=0) + 1)
    return [next(spare) if number is None else number for number in own]


def _category_id(found: Sightings, number: int) -> int:
    """COCO's own for its 80 classes, since its evaluation goes by those."""
    names = found.detector.class_names
    is_coco = len(names) >= len(COCO_IDS) and _are_cocos(tuple(names.values()))
    return COCO_IDS.get(coco_name(names.get(number, "")), 1000 + number) if is_coco else number + 1


@functools.lru_cache(maxsize=4)
def _are_cocos(names: tuple[str, ...]) -> bool:
    """A list of all 91 ids has its own words for the unused ones."""
    return COCO_IDS.keys() <= set(map(coco_name, names)) and len(names) in (80, 90, 91, 92)


def _category(found: Sightings, number: int) -> dict[str, Any]:
    category = {"id": _category_id(found, number), "name": found.detector.class_name(number)}
    if not isinstance(found, People):
        return category
    names = found.detector.keypoint_names
    return category | {"keypoints": names, "skeleton": [[a + 1, b + 1] for a, b in bones(names)]}


def _annotation(found: Sightings, i: int) -> dict[str, Any]:
    detections = found.detections
    corner = detections.boxes[i, :2]
    size = detections.boxes[i, 2:] - corner
    annotation = {
        "category_id": _category_id(found, int(detections.classes[i])),
        "score": _numbers(detections.scores[i : i + 1])[0],
        "bbox": _numbers(np.concatenate([corner, size])),
        "area": round(float(size.prod()), 2),
        "iscrowd": 0,
    }
    if isinstance(found, People):
        keypoints = _numbers(found.detections.keypoints[i])
        annotation |= {
            "num_keypoints": len(keypoints),
            "keypoints": [part for x, y, score in keypoints for part in (x, y, 2 if score > VISIBLE else 1)],
            "keypoint_scores": [score for *_, score in keypoints],
        }
    return annotation | ({"track_id": int(found.tracks.ids[i])} if found.tracks else {})
