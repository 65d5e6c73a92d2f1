"""Which files make up a bag."""

import contextlib
import itertools
import re
from pathlib import Path, PureWindowsPath
from typing import NamedTuple

from ..core.errors import FrameError
from ..core.yaml_file import read_mapping

METADATA = "metadata.yaml"

_NAME = re.compile(r"(?is)(.+)\.(?:mcap|db3|bag)(?:\.zstd)?")
_PART = re.compile(r"(?s)(.+)_(\d{1,9})")
_BESIDE_A_BAG = re.compile(r"(?is)metadata\.yaml|.*\.db3-(wal|shm|journal)")


class BagFiles(NamedTuple):
    parts: list[Path]
    """In the order of their recording."""
    missing: list[str]
    left_out: list[Path]
    """Named like further parts, but perhaps bags of their own."""


def bag_stem(path: Path) -> str | None:
    """None unless it is named as a bag's file is."""
    name = _NAME.fullmatch(path.name)
    return name[1] if name else None


def belongs_to_a_bag(path: Path) -> bool:
    return bool(bag_stem(path) or _BESIDE_A_BAG.fullmatch(path.name))


def find_bag(path: Path) -> BagFiles | None:
    """The bag that the path names: by its folder, its metadata, or any of its files."""
    if path.is_dir() or path.name == METADATA:
        return _in_folder(path if path.is_dir() else path.parent)
    if not (stem := bag_stem(path)):
        return None
    folder = path.parent
    stored, listed = _stored_in(folder), _listed_in(folder)
    if stem in listed:
        return _in_folder(folder)
    others = {
        other: file for other, file in stored.items() if other != stem and _series(other) == _series(stem)
    }
    # rosbag2 names the parts after their folder.
    if _series(stem) == folder.resolve().name or _series(stem) in map(_series, listed):
        return _in_order(others | {stem: path}, listed if _series(stem) in map(_series, listed) else [])
    return BagFiles([path], [], list(others.values()))


def _in_folder(folder: Path) -> BagFiles | None:
    stored = _stored_in(folder)
    listed = _listed_in(folder) if stored else []
    if stored.keys() & listed:
        series = set(map(_series, listed))
        return _in_order({stem: file for stem, file in stored.items() if _series(stem) in series}, listed)
    is_alone = all(belongs_to_a_bag(file) for file in folder.glob("[!.]*") if file.is_file())
    is_rosbag2 = (folder / METADATA).exists() or any(
        _series(stem) == folder.resolve().name for stem in stored
    )
    return _in_order(stored, []) if len(set(map(_series, stored))) == 1 and (is_alone or is_rosbag2) else None


def _in_order(parts: dict[str, Path], listed: list[str]) -> BagFiles:
    stems = sorted(parts, key=lambda stem: (_number(stem), stem))
    missing = [stem for stem in listed if stem not in parts]
    for before, after in itertools.pairwise(stems):
        if not listed and _number(after) > _number(before) + 1:
            missing.append(f"{_series(before)}_{_number(before) + 1}")
    return BagFiles([parts[stem] for stem in stems], missing, [])


def _stored_in(folder: Path) -> dict[str, Path]:
    """By stem. A file that is still there beside its compressed form is the one that is whole."""
    files = sorted(
        (file for file in folder.glob("[!.]*") if bag_stem(file) and not file.is_dir()), reverse=True
    )
    return {str(bag_stem(file)): file for file in files}


def _listed_in(folder: Path) -> list[str]:
    """The stems that the metadata names. All else in it is in the files too, so it may be in any state."""
    with contextlib.suppress(FrameError, LookupError, TypeError):
        names = read_mapping(folder / METADATA, FrameError)["rosbag2_bagfile_information"][
            "relative_file_paths"
        ]
        return [stem for name in names if (stem := bag_stem(Path(PureWindowsPath(name).name)))]
    return []


def _series(stem: str) -> str:
    part = _PART.fullmatch(stem)
    return part[1] if part else stem


def _number(stem: str) -> int:
    part = _PART.fullmatch(stem)
    return int(part[2]) if part else 0
