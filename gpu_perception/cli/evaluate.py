"""The evaluate command: our labels against true ones."""

import contextlib
import dataclasses
import json
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import click

from ..core.errors import FrameError, SettingError
from ..core.log import logger
from ..core.settings import Settings, Values, setting
from ..frames.labels import GROUND, MAX_LABEL, SEMANTIC_KITTI
from ..gpu.arrays import HostArray
from ..io.bin_scans import BinSettings
from ..io.files import stem
from ..io.scans import read_labels
from ..lidar.segmentation import LidarSegmenter, SegmenterSettings
from ..lidar.segmentation.scores import Scores, Truth, foreign_labels
from .flags import EXISTING_PATH, flags_for, given
from .progress import EXIT_SKIPPED, for_each
from .sources import SCANS, FileSource, Item

_FOLDER = click.Path(exists=True, file_okay=False, path_type=Path)
_ROWS = {"mean_iou": "mean IoU", "accuracy": "accuracy", "ground_f1": "ground F1", "lost": "lost"}


@dataclass(frozen=True)
class _TruthSettings(Settings):
    truth_ground: tuple[int, ...] = setting(
        (), "The true labels that are ground; by default those of --ground-labels.", between=(0, MAX_LABEL)
    )
    truth_ignored: tuple[int, ...] = setting(
        (), "The true labels that do not count; by default SemanticKITTI's, or none.", between=(0, MAX_LABEL)
    )
    truth_objects: tuple[int, ...] = setting(
        (),
        "The true labels that count for lost; by default SemanticKITTI's road users, or all the rest.",
        between=(0, MAX_LABEL),
    )


@click.command()
@click.argument("inputs", type=EXISTING_PATH, nargs=-1, required=True, metavar="INPUT…")
@click.option(
    "--labels",
    type=_FOLDER,
    help="The true .label files.  [default: ../labels from the scans, or beside them]",
)
@click.option("--predictions", type=_FOLDER, help="Score these .label files, and do not segment.")
@click.option("--json", "as_json", is_flag=True, help="Print JSON, with each scan's scores too.")
def evaluate(
    inputs: tuple[Path, ...], labels: Path | None, predictions: Path | None, as_json: bool, **flags: Any
) -> None:
    """Score the segmentation of scans against true labels.

    INPUT is scans, or a folder such as sequences/08. Scans that have no labels are left out.
    The ground gets an F1, and lost: the share of the objects' points that were taken for ground.
    Classes are scored if there is a --model and the truth is SemanticKITTI's.
    """
    values = Values(given(flags))
    source = FileSource(inputs, SCANS, 10, values.get(BinSettings))
    settings = values.given(SegmenterSettings)
    truths = [_find_labels(scan, labels) for scan in source.files]
    if not any(truths):
        raise SettingError(f"found no {stem(source.files[0])}.label for {source.files[0]}; give --labels")
    if predictions and "model" in settings:
        raise SettingError("--model and --predictions contradict each other")
    ground_labels, geometric = (
        SegmenterSettings(**settings).ground_labels,
        not (predictions or settings.get("model")),
    )
    if geometric and GROUND not in ground_labels:
        raise SettingError(
            f"--ground-labels names our own labels, and without a model the ground gets {GROUND}; "
            "give the truth's ground as --truth-ground"
        )
    foreign = _foreign_labels(truths)
    meaning, has_classes = _meaning(flags, foreign), not (geometric or foreign)
    segmenter: Any = None if predictions else LidarSegmenter(**settings)
    total, each = Scores(), []

    def score(item: Item) -> None:
        if not (path := truths[item.number]):
            return
        truth = _read(path)
        found = _read(predictions / path.name) if predictions else segmenter(item.load()[1]).labels
        if len(found) != len(truth):
            raise FrameError(f"it has {len(found):,} points, but {path} has {len(truth):,}")
        scores = Scores.of(found, ground_labels, truth, meaning)
        total.add(scores)
        each.append({"name": source.files[item.number].name} | _summary(scores, has_classes))

    skipped = for_each(source, source.length, score)
    if each:
        _check_for_ground(total, meaning, ground_labels, has_classes)
        report = _summary(total, has_classes) | {"scans": each, "without_labels": truths.count(None)}
        click.echo(json.dumps(report, indent=1) if as_json else _table(report))
    sys.exit(EXIT_SKIPPED if skipped else 0)


evaluate.params += flags_for([_TruthSettings, BinSettings, SegmenterSettings])


def _find_labels(scan: Path, folder: Path | None) -> Path | None:
    folders = [folder] if folder else [scan.absolute().parent.parent / "labels", scan.parent]
    return next((path for folder in folders if (path := folder / f"{stem(scan)}.label").exists()), None)


def _read(path: Path) -> HostArray:
    try:
        return read_labels(path)
    except OSError as error:
        raise FrameError(f"{path}: {error.strerror}") from None


def _foreign_labels(truths: list[Path | None]) -> list[int]:
    """Going by the first file that can be read. The others are named when their turn comes."""
    for path in filter(None, truths):
        with contextlib.suppress(FrameError):
            return foreign_labels(_read(path))
    return []


def _meaning(flags: dict[str, Any], foreign: list[int]) -> Truth:
    told = {
        name.removeprefix("truth_"): labels
        for name, labels in Values(given(flags)).given(_TruthSettings).items()
    }
    if flags["ground_labels"] is not None:
        told.setdefault("ground", flags["ground_labels"])
    if foreign and "ground" not in told:
        raise SettingError(
            f"the true labels are not SemanticKITTI's, which has no {', '.join(map(str, foreign[:10]))}; "
            "say what they mean with --truth-ground, and perhaps --truth-ignored and --truth-objects"
        )
    return dataclasses.replace(Truth(ignored=(), objects=None) if foreign else Truth(), **told)


def _check_for_ground(
    total: Scores, meaning: Truth, ground_labels: tuple[int, ...], has_classes: bool
) -> None:
    """An F1 of 0 mostly means that the labels were misunderstood."""
    if not total.ground[1].any():
        message = f"no point has one of the true ground labels {list(meaning.ground)}; give --truth-ground"
        if not has_classes:
            raise SettingError(message)
        logger.warning(message)
    elif not total.ground[:, 1].any():
        logger.warning("no point was given one of the labels %s; see --ground-labels", list(ground_labels))


def _summary(scores: Scores, has_classes: bool) -> dict[str, Any]:
    ground = {"ground_f1": scores.ground_f1, "lost": scores.lost}
    if not has_classes:
        return ground
    ious = {SEMANTIC_KITTI.name(label): iou for label, iou in scores.ious.items()}
    mean = sum(ious.values()) / len(ious) if ious else None
    return {"accuracy": scores.accuracy, "mean_iou": mean, **ground, "iou": ious}


def _table(report: dict[str, Any]) -> str:
    def row(name: str, share: float | None) -> str:
        return f"{name:<22}{'-' if share is None else f'{share:.1%}':>7}"

    rows = [row(f"IoU {name}", iou) for name, iou in report.get("iou", {}).items()]
    rows += [row(name, report[key]) for key, name in _ROWS.items() if key in report]
    return "\n".join(
        [*rows, f"scans: {len(report['scans']):,} scored, {report['without_labels']:,} without labels"]
    )
