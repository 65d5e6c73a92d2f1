"""What a model's classes are called, and which of them are wanted."""

import difflib
import os
import re
from pathlib import Path
from typing import Any

from ...core.errors import ModelError, SettingError
from ...core.log import logger
from ...core.text_file import decode_text
from ...core.yaml_file import read_yaml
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
_COCO_SPELLINGS = {name.replace(" ", ""): name for name in COCO_IDS}
_COCO_SPELLINGS |= {"aeroplane": "airplane", "motorbike": "motorcycle", "sofa": "couch", "tvmonitor": "tv"}
_COCO_SPELLINGS |= {"hairdryer": "hair drier", "doughnut": "donut", "mobilephone": "cell phone"}
_NUMBERED_LINE = re.compile(r"(\d{1,6})(?:\s*[:,;.)=-]\s*|\s+)(\S.*)")


def coco_name(name: str) -> str:
    """As COCO spells it, where Pascal VOC or Darknet does otherwise. Any other is only made plain."""
    plain = " ".join(name.casefold().replace("_", " ").split())
    return _COCO_SPELLINGS.get(plain.replace(" ", "").replace("-", ""), plain)


def find_class_names(file: str, metadata: Metadata, config: HubConfig, layout: Layout) -> dict[int, str]:
    """From the user's file, else the metadata, else the hub's config.json, else as stock models have them."""
    count = metadata.classes or layout.classes  # 0 if the rows give only a class id
    if file:
        names = _read(Path(os.path.expanduser(file)))  # noqa: PTH111 - Path.expanduser raises on an unknown user
        if min(names) == 1 and len(names) == max(names) and count != len(names) + 1:
            if not count:
                raise ModelError(
                    f"{file} counts from 1, and the model does not say whether it does; count from 0"
                )
            names = dict(enumerate(names.values()))
        if count and max(names) + 1 not in (count, count - metadata.spare_classes):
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
    if count:
        return _STOCK.get(count, {})
    guess = "are numbered" if metadata.layout else "get COCO's names"
    logger.warning("the model does not say what its classes are, so they %s; see class_names", guess)
    return {} if metadata.layout else _STOCK[80]


def choose_classes(names: dict[int, str], wanted: tuple[str, ...]) -> tuple[int, ...]:
    """The numbers of the classes with these names or numbers."""
    numbers = set()
    for one in wanted:
        matches = {number for number, name in names.items() if name.casefold() == one.casefold()}
        matches = matches or {number for number, name in names.items() if coco_name(name) == coco_name(one)}
        if not matches and (digits := one.removeprefix("class_")).isdecimal() and len(digits) < 7:
            matches = {int(digits)} & names.keys() if names else {int(digits)}
        if not matches:
            close = difflib.get_close_matches(one, names.values(), n=1)
            listed = ", ".join(list(names.values())[:100]) or "numbers, unless class_names names them"
            hint = f"did you mean {close[0]}?" if close else f"its classes are {listed}"
            raise SettingError(f"classes: the model has no class {one!r}; {hint}")
        numbers |= matches
    return tuple(sorted(numbers))


def _read(path: Path) -> dict[int, str]:
    if path.suffix.lower() in (".json", ".yaml", ".yml"):
        content = read_json(path) if path.suffix.lower() == ".json" else read_yaml(path, ModelError)
        if isinstance(content, dict):
            content = content.get("id2label") or content.get("names") or content
        return _numbered(content, f"names or id2label in {path}")
    try:
        lines = [line.strip() for line in decode_text(path.read_bytes()).strip().splitlines()]
    except (OSError, UnicodeError) as error:
        raise ModelError(f"cannot read the class names in {path} as UTF-8 text: {error}") from None
    # A name may start with a number too, as "30 km/h" does. Those of classes count up from 0 or 1.
    pairs = [(int(found[1]), found[2]) for line in lines if (found := _NUMBERED_LINE.fullmatch(line))]
    numbers = [number for number, _ in pairs]
    if (
        0 < len(pairs) == len(list(filter(None, lines)))
        and numbers[0] <= 1
        and numbers == sorted(set(numbers))
    ):
        return _numbered({number: _unquoted(name) for number, name in pairs}, str(path))
    if "" in lines:  # it may or may not stand for a class
        raise ModelError(f"line {lines.index('') + 1} of the names in {path} is empty; give a name a line")
    return _numbered(list(map(_unquoted, lines)), str(path))


def _unquoted(name: str) -> str:
    """As a spreadsheet saves a name with a comma."""
    return name[1:-1].replace('""', '"') if len(name) > 2 and name[0] == name[-1] == '"' else name


def _numbered(names: Any, where: str) -> dict[int, str]:
    pairs = list(
        enumerate(names) if isinstance(names, list) else names.items() if isinstance(names, dict) else ()
    )
    if not pairs or not all(str(number).isdecimal() and str(name).isprintable() for number, name in pairs):
        raise ModelError(f"{where} must list the names of the classes, in order or by number")
    if unnamed := [number for number, name in pairs if name is None]:
        raise ModelError(f"{where} gives class {unnamed[0]} no name")
    return {int(number): str(name).strip() for number, name in pairs}
