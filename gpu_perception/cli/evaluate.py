"""The evaluate command: labels against SemanticKITTI's."""

import json
import sys
from pathlib import Path
from typing import Any

import click

from ..errors import FrameError, SettingError
from ..gpu.arrays import HostArray
from ..io.files import stem
from ..io.scans import read_labels
from ..labels import SEMANTIC_KITTI
from ..segmentation import LidarSegmenter, SegmenterSettings
from ..segmentation.scores import Scores
from .flags import EXISTING_PATH, flags_for, given
from .progress import EXIT_SKIPPED, for_each
from .sources import SCANS, FileSource, Item

_FOLDER = click.Path(exists=True, file_okay=False, path_type=Path)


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
    """Score the segmentation of scans against SemanticKITTI labels.

    INPUT is scans, or a folder such as sequences/08. Without --model there are no classes,
    and only the ground is scored. Scans that have no labels are left out.
    """
    source, settings = FileSource(inputs, SCANS, fps=10), given(SegmenterSettings, flags)
    truths = [_find_labels(scan, labels) for scan in source.files]
    if not any(truths):
        raise SettingError(f"found no {stem(source.files[0])}.label for {source.files[0]}; give --labels")
    if predictions and "model" in settings:
        raise SettingError("--model and --predictions contradict each other")
    segmenter: Any = None if predictions else LidarSegmenter(**settings)
    ground_labels = SegmenterSettings(**settings).ground_labels
    total, each = Scores(), []

    def score(item: Item) -> None:
        if not (path := truths[item.number]):
            return
        truth = _read(path)
        found = _read(predictions / path.name) if predictions else segmenter(item.load()[1]).labels
        if len(found) != len(truth):
            raise FrameError(f"it has {len(found):,} points, but {path} has {len(truth):,}")
        scores = Scores.of(found, truth, ground_labels)
        total.add(scores)
        each.append({"name": source.files[item.number].name} | _summary(scores, has_classes))

    has_classes = bool(predictions or settings.get("model"))
    skipped = for_each(source, source.length, score)
    if each:
        report = _summary(total, has_classes) | {"scans": each, "without_labels": truths.count(None)}
        click.echo(json.dumps(report, indent=1) if as_json else _table(report))
    sys.exit(EXIT_SKIPPED if skipped else 0)


evaluate.params += flags_for([SegmenterSettings])


def _find_labels(scan: Path, folder: Path | None) -> Path | None:
    folders = [folder] if folder else [scan.absolute().parent.parent / "labels", scan.parent]
    return next((path for folder in folders if (path := folder / f"{stem(scan)}.label").exists()), None)


def _read(path: Path) -> HostArray:
    try:
        return read_labels(path)
    except OSError as error:
        raise FrameError(f"{path}: {error.strerror}") from None


def _summary(scores: Scores, has_classes: bool) -> dict[str, Any]:
    if not has_classes:
        return {"ground_f1": scores.ground_f1}
    ious = {SEMANTIC_KITTI.name(label): iou for label, iou in scores.ious.items()}
    mean = sum(ious.values()) / len(ious) if ious else None
    return {"accuracy": scores.accuracy, "mean_iou": mean, "ground_f1": scores.ground_f1, "iou": ious}


def _table(report: dict[str, Any]) -> str:
    def row(name: str, share: float | None) -> str:
        return f"{name:<22}{'-' if share is None else f'{share:.1%}':>7}"

    rows = [row(f"IoU {name}", iou) for name, iou in report.get("iou", {}).items()]
    names = {"mean_iou": "mean IoU", "accuracy": "accuracy", "ground_f1": "ground F1"}
    rows += [row(name, report[key]) for key, name in names.items() if key in report]
    return "\n".join(
        [*rows, f"scans: {len(report['scans']):,} scored, {report['without_labels']:,} without labels"]
    )
