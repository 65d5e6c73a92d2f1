"""What lies around the scans in KITTI's downloads: stamps, the left colour pictures, and calibration.

raw:       DATE/DRIVE/velodyne_points/data/*.bin, with image_02/data, timestamps.txt and DATE/calib_*.txt
odometry:  SEQUENCE/velodyne/*.bin, with image_2, times.txt and calib.txt
tracking:  training/velodyne/SEQUENCE/*.bin, with image_02/SEQUENCE and calib/SEQUENCE.txt
"""

import contextlib
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import numpy as np

from ..core.errors import FrameError
from ..core.text_file import decode_text
from ..frames import Transform
from ..gpu.arrays import HostArray
from .recording import START

# Each download has its own names for the same matrices.
_PROJECTION = "P2", "P_rect_02"
_RECTIFICATION = "R_rect", "R0_rect", "R_rect_00"
_TO_CAMERA = "Tr", "Tr_velo_cam", "Tr_velo_to_cam"


class Calibration(NamedTuple):
    matrix: HostArray
    """3 × 3, of the rectified pictures."""
    mount: Transform
    """From the camera's optical frame to the lidar's."""


class Layout(NamedTuple):
    """Any of these may be missing."""

    pictures: Path
    calibrations: list[Path]
    scan_times: Path | None = None
    picture_times: Path | None = None

    @classmethod
    def around(cls, scans: Path) -> "Layout | None":
        """From the folder of the scans."""
        scans = scans.absolute()
        above, root = scans.parent, scans.parent.parent
        if above.name == "velodyne_points":
            calibrations = [
                folder / f"calib_{name}.txt"
                for folder in (root.parent, root)
                for name in ("cam_to_cam", "velo_to_cam")
            ]
            times = above / "timestamps.txt", root / "image_02/timestamps.txt"
            return cls(root / "image_02/data", calibrations, *times)
        if scans.name == "velodyne":
            return cls(above / "image_2", [above / "calib.txt"], above / "times.txt", above / "times.txt")
        if above.name == "velodyne":
            return cls(root / "image_02" / scans.name, [root / "calib" / f"{scans.name}.txt"])
        return None

    def calibration(self) -> Calibration | None:
        rows: dict[str, HostArray] = {}
        paths = [path for path in self.calibrations if path.is_file()]
        for words in (line.replace(":", " ").split() for path in paths for line in _lines(path)):
            with contextlib.suppress(ValueError):  # such as the date
                rows[words[0]] = np.array(words[1:], float)
        if "R" in rows and "T" in rows and (rows["R"].size, rows["T"].size) == (9, 3):
            rows["Tr"] = np.column_stack([rows["R"].reshape(3, 3), rows["T"]]).ravel()
        projection, rectification, to_camera = (
            next((rows[name] for name in names if name in rows), default)
            for names, default in ((_PROJECTION, None), (_RECTIFICATION, np.eye(3)), (_TO_CAMERA, None))
        )
        if projection is None or to_camera is None or rectification is None:
            return None  # the calibration that comes with odometry's pictures lacks the lidar
        try:
            matrix, shift = np.hsplit(projection.reshape(3, 4), [3])
            rotation, offset = np.hsplit(rectification.reshape(3, 3) @ to_camera.reshape(3, 4), [3])
            offset = offset + np.linalg.solve(matrix, shift)
        except ValueError:
            raise FrameError(f"the calibration in {paths[-1]} is incomplete") from None
        return Calibration(matrix, Transform(rotation, offset.ravel()).inverse())


def stamps_of(files: list[Path], times: Path | None, period: int) -> list[int] | None:
    """Nanoseconds. Frames may be missing, so a file's name tells its line in `times`, or its period."""
    if not all(file.stem.isdecimal() and len(file.stem) <= 10 for file in files):
        return None
    numbers = [int(file.stem) for file in files]
    if not (times and times.is_file()):
        return None if times else [START + number * period for number in numbers]
    lines = _lines(times, keep_blanks=True)
    parse: Callable[[str], int] = _of_date if ":" in "".join(lines[:9]) else _of_seconds
    stamps = []
    for file, number in zip(files, numbers, strict=True):
        try:
            stamps.append(parse(lines[number]))
        except (IndexError, ValueError, OverflowError):
            raise FrameError(f"line {number + 1} of {times} is not the time of {file.name}") from None
    return stamps


def _of_date(text: str) -> int:
    if np.isnat(date := np.datetime64(text, "ns")):
        raise ValueError
    return int(date.astype(np.int64))


def _of_seconds(text: str) -> int:
    return START + round(1e9 * float(text))


def _lines(path: Path, keep_blanks: bool = False) -> list[str]:
    lines = map(str.strip, decode_text(path.read_bytes(), "replace").splitlines())
    return [line for line in lines if line or keep_blanks]
