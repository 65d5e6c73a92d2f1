"""What a model's classes are called, and which of them are wanted."""

import difflib
import os
from pathlib import Path
from typing import Any

from ...core.errors import ModelError, SettingError
from ...core.yaml_file import read_mapping
from .hub_config import HubConfig, read_json
from .layout import Layout
from .metadata import Metadata

_COCO_BY_ID = """
    person, bicycle, car, motorcycle, airplane, bus, train, truck, boat, traffic light, fire hydrant, ,
    stop sign, parking meter, bench, bird, cat, dog, horse, sheep, cow, elephant, bear, zebra, giraffe, ,
    backpack, umbrella, , , handbag, tie, suitcase, frisbee, skis, snowboard, sports ball, kite, baseball bat,
    baseball glove, skateboard, surfboard, tennis racket, bottle, , wine glass, cup, fork, knife, spoon, bowl,
    banana, apple, sandwich, orange, broccoli, carrot, hot dog, pizza, donut, cake, chair, couch,
    potted plant, bed, , dining table, , , toilet, , tv, laptop, mouse, remote, keyboard, cell phone,
    microwave, oven, toaster, sink, refrigerator, , book, clock, vase, scissors, teddy bear, hair drier,
    toothbrush"""

COCO_IDS = {name.strip(): number for number, name in enumerate(_COCO_BY_ID.split(","), 1) if name.strip()}
"""Eleven of the 91 ids are unused. DETR's classes are these ids; most models count the 80 names from 0."""

_STOCK = {80: dict(enumerate(COCO_IDS)), 91: {number: name for name, number in COCO_IDS.items()}}


def find_class_names(file: str, metadata: Metadata, config: HubConfig, layout: Layout) -> dict[int, str]:
    """From the user's file, else the metadata, else the hub's config.json, else as stock models have them."""
    count = metadata.classes or layout.classes  # 0 if the rows give only a class id
    if file:
        names = _read(Path(os.path.expanduser(file)))  # noqa: PTH111 - Path.expanduser raises on an unknown user
        if count and max(names) + 1 != count:
            raise ModelError(f"{file} names {max(names) + 1} classes, but the model has {count}")
        return names
    if metadata.class_names:
        return metadata.class_names
    if layout.keypoints:
        usual = {17: "person", 5: "face"}.get(layout.keypoints) if count <= 1 else None
        return {0: usual} if usual else {}
    if config.class_names:
        names = _numbered(config.class_names, "its config.json")
        # LABEL_0 is what transformers writes when it knows none.
        if count in (0, max(names) + 1) and names.get(0) != "LABEL_0":
            return names
    return _STOCK.get(count or 80, {})


def choose_classes(names: dict[int, str], wanted: tuple[str, ...]) -> tuple[int, ...]:
    """The numbers of the classes with these names or numbers."""
    numbers, known = set(), {number: _plain(name) for number, name in names.items()}
    for one in wanted:
        matches = {number for number, name in known.items() if name == _plain(one)}
        if not matches and (digits := one.removeprefix("class_")).isdecimal() and len(digits) < 7:
            matches = {int(digits)} & names.keys() if names else {int(digits)}
        if not matches:
            close = difflib.get_close_matches(one, names.values(), n=1)
            listed = ", ".join(list(names.values())[:100]) or "numbers, unless class_names names them"
            hint = f"did you mean {close[0]}?" if close else f"its classes are {listed}"
            raise SettingError(f"classes: the model has no class {one!r}; {hint}")
        numbers |= matches
    return tuple(sorted(numbers))


def _plain(name: str) -> str:
    return " ".join(name.casefold().replace("_", " ").split())


def _read(path: Path) -> dict[int, str]:
    if path.suffix.lower() == ".json":
        return _numbered(read_json(path).get("id2label"), f"id2label in {path}")
    if path.suffix.lower() in (".yaml", ".yml"):
        return _numbered(read_mapping(path, ModelError).get("names"), f"names in {path}")
    try:
        lines = [line.strip() for line in path.read_text("utf-8-sig").strip().splitlines()]
    except (OSError, UnicodeError) as error:
        raise ModelError(f"cannot read the class names in {path} as UTF-8 text: {error}") from None
    if "" in lines:  # it may or may not stand for a class
        raise ModelError(f"line {lines.index('') + 1} of the names in {path} is empty; give a name a line")
    return _numbered(lines, str(path))


def _numbered(names: Any, where: str) -> dict[int, str]:
    pairs = list(
        enumerate(names) if isinstance(names, list) else names.items() if isinstance(names, dict) else ()
    )
    if not pairs or not all(str(number).isdecimal() and str(name).isprintable() for number, name in pairs):
        raise ModelError(f"{where} must list the names of the classes, in order or by number")
    if unnamed := [number for number, name in pairs if name is None]:
        raise ModelError(f"{where} gives class {unnamed[0]} no name")
    return {int(number): str(name).strip() for number, name in pairs}
