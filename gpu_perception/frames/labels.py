"""Names and colours of lidar labels."""

import colorsys
import functools
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from ..core.errors import ModelError
from ..gpu.arrays import HostArray

GROUND, NOT_GROUND = 49, 99
"""What the geometric segmenter gives."""

UNDERGROUND = 999
"""A return from well under the ground, such as a reflection: neither ground nor object. No data set's id."""

STRUCTURE, STRUCTURE_NAME = 998, "structure"
"""A cluster that is a piece of something too large to be a thing, such as a wall."""

MOVER_LABELS = {"person": 995, "cyclist": 996, "vehicle": 997}
"""What a track's size and speed may show it to be."""

UNKNOWN = "object"
"""The name where none is known."""

MAX_LABEL = 2**16 - 1

PALETTE: HostArray = np.array(
    [
        int.from_bytes(
            bytes(round(255 * part) for part in colorsys.hsv_to_rgb(i * 0.381966 % 1, 0.7, 1)), "big"
        )
        for i in range(89)
    ],
    np.uint32,
)
"""Colours as 0xRRGGBB, each a golden angle from the one before."""


@dataclass(frozen=True)
class LabelTable:
    names: dict[int, str]
    colours: dict[int, int]
    """0xRRGGBB."""

    def name(self, label: int) -> str:
        return self._known_names.get(label, UNKNOWN)

    @functools.cached_property
    def _known_names(self) -> dict[int, str]:
        own = {STRUCTURE: STRUCTURE_NAME} | {label: name for name, label in MOVER_LABELS.items()}
        return own | {
            label: name for label, name in self.names.items() if name not in ("unlabeled", "other-object")
        }

    @functools.cached_property
    def palette(self) -> HostArray:
        """The colour of each label, as a uint32 array."""
        palette = np.resize(PALETTE, max(self.names | self.colours, default=0) + 1)
        palette[list(self.colours)] = list(self.colours.values())
        return palette

    @classmethod
    def from_config(cls, config: dict[Any, Any], path: Path) -> "LabelTable":
        """From the `labels` and `color_map` of a data_cfg.yaml."""
        names, colours = (by_label(config, section, path) for section in ("labels", "color_map"))
        for label, bgr in colours.items():
            if not (isinstance(bgr, list) and len(bgr) == 3 and all(part in range(256) for part in bgr)):
                raise ModelError(
                    f"{path}: color_map {label} must be [blue, green, red] from 0 to 255, not {bgr!r}"
                )
        return cls(
            {label: str(name) for label, name in names.items() if name is not None},
            {label: int.from_bytes(bytes(map(int, bgr)), "little") for label, bgr in colours.items()},
        )


def by_label(config: dict[Any, Any], section: str, path: Path) -> dict[int, Any]:
    """A section of a data_cfg.yaml whose keys are labels or class numbers."""
    entries = config.get(section)
    if not isinstance(entries, dict):
        raise ModelError(f"{path} needs a section {section!r} of 'number: value' lines")
    numbered = {as_label(key, f"{path}: a key of {section}"): value for key, value in entries.items()}
    if len(numbered) < len(entries):
        raise ModelError(f"{path}: {section} has the same number twice")
    return numbered


def as_label(value: Any, what: str) -> int:
    digits = str(value).removesuffix(".0")
    if not (digits.isdecimal() and int(digits) <= MAX_LABEL):
        raise ModelError(f"{what} must be a whole number from 0 to {MAX_LABEL}, not {value!r}")
    return int(digits)


_SEMANTIC_KITTI_NAMES = {
    10: "car",
    11: "bicycle",
    13: "bus",
    15: "motorcycle",
    16: "on-rails",
    18: "truck",
    20: "other-vehicle",
    30: "person",
    31: "bicyclist",
    32: "motorcyclist",
    40: "road",
    44: "parking",
    48: "sidewalk",
    49: "other-ground",
    60: "lane-marking",
    72: "terrain",
    50: "building",
    51: "fence",
    52: "other-structure",
    70: "vegetation",
    71: "trunk",
    1: "outlier",
    80: "pole",
    81: "traffic-sign",
}
MOVING = {252: 10, 253: 31, 254: 30, 255: 32, 256: 16, 257: 13, 258: 18, 259: 20}
"""The label that each moving thing has at rest."""

SEMANTIC_KITTI = LabelTable(
    names=_SEMANTIC_KITTI_NAMES
    | {label: f"moving-{_SEMANTIC_KITTI_NAMES[at]}" for label, at in MOVING.items()},
    colours={0: 0x000000, GROUND: 0x5B7F95, NOT_GROUND: 0xFFB000, UNDERGROUND: 0x402060},
)
"""The ids of the SemanticKITTI data set, which hold wherever no model says otherwise."""

_KITTI_IDS = {name: label for label, name in _SEMANTIC_KITTI_NAMES.items() if label < 40}
_KITTI_IDS |= {"vehicle": 10, "van": 10, "lorry": 18, "train": 16, "tram": 16, "motorbike": 15, "bike": 11}
_KITTI_IDS |= {"pedestrian": 30, "cyclist": 31, "rider": 31, "outlier": 0}
_WHEN_MOVING = {at_rest: label for label, at_rest in MOVING.items()} | {11: 253, 15: 255}
_ANY_MOVER = 251  # as in its benchmark for moving objects


def semantic_kitti_id(name: str, moves: bool) -> int:
    """Of an object; 0 if it is still and the data set has no such thing."""
    at_rest = _KITTI_IDS.get(name.strip().casefold(), 0)
    return _WHEN_MOVING.get(at_rest, _ANY_MOVER) if moves else at_rest
