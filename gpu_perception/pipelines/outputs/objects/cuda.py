"""Detections and markers on the GPU. In Python they would take longer than all the stages."""

import numpy as np

from ....core.errors import FrameError
from ....frames.labels import PALETTE, STRUCTURE, STRUCTURE_NAME, UNKNOWN, LabelTable
from ....gpu.arrays import BYTE, HostArray, address, start_upload, to_device
from ....gpu.program import Kernel, Program
from ....wire import Bytes
from ....wire.cdr import characters, words
from . import style
from .objects import Objects

_STEPS = Kernel("place_rows", blocks=1), Kernel("write_rows"), Kernel("hand_over")
_ROW_WORDS = 128  # no row has more, beside its header and its class name
_MOST_NAMES = 1000  # from cameras, that are kept


class CudaPacker:
    def __init__(self) -> None:
        self._program = Program("pipelines/outputs/objects/messages.cu", _STEPS, **style.CONSTANTS)
        self._palette = to_device(PALETTE)
        self._program.job.palette, self._program.job.palette_size = address(self._palette), len(PALETTE)
        self._label_table: LabelTable | None = None
        self._places: dict[str, int] = {}
        self._objects: Objects | None = None  # that are on the GPU, for both messages

    def detections(self, objects: Objects) -> Bytes:
        return self._pack(objects, len(objects.clusters), markers=False)

    def markers(self, objects: Objects, count: int) -> Bytes:
        """Of the first `count` objects."""
        return self._pack(objects, count, markers=True)

    def _pack(self, objects: Objects, shown: int, markers: bool) -> Bytes:
        program, job = self._program, self._program.job
        if objects is not self._objects:
            self._classes = self._number_classes(objects)
        header, rows = words(objects.header), 1 + 3 * shown if markers else shown
        most_words = (rows + 1) * (_ROW_WORDS + (len(header) + self._longest_name) // 4)
        if most_words >= 2**29:
            raise FrameError(f"{shown:,} objects are too many for one message; raise min_points")

        if objects is not self._objects:
            self._upload(objects, header)
        job.markers, job.shown = markers, shown
        program.reserve(rows=rows, words=most_words)
        message = program.output("message", (4 * most_words,), BYTE, device=False)
        program.run()
        return message.data[: 4 * program.counters.words]

    def _upload(self, objects: Objects, header: bytes) -> None:
        job, found, tracks = self._program.job, objects.clusters, objects.tracks
        columns = [objects.boxes, found.centroids, objects.scores, self._classes]
        columns += [tracks.ids, tracks.velocities] if tracks else []
        self._given = start_upload(np.frombuffer(b"".join([header, *columns]), BYTE))
        job.given, job.header_words = address(self._given), len(header) // 4
        job.count, job.tracked, self._objects = len(found), tracks is not None, objects

    def _number_classes(self, objects: Objects) -> HostArray:
        """Each object's place in the table of names on the GPU, which this brings up to date."""
        seen = objects.named.names if objects.named else []
        rows = objects.named.scores.nonzero()[0].tolist() if objects.named else []
        if objects.label_table is not self._label_table or any(seen[row] not in self._places for row in rows):
            known = list(self._places) if len(self._places) < _MOST_NAMES else []
            self._upload_names(objects.label_table, list({*known, *filter(None, seen)}))
        if not objects.named:
            return objects.classes
        classes = np.minimum(objects.classes, self._unknown_label)
        classes[rows] = [self._places[seen[row]] for row in rows]
        return classes

    def _upload_names(self, table: LabelTable, of_cameras: list[str]) -> None:
        """By label, and then the cameras'. The last stands for all higher labels."""
        self._unknown_label = unknown = np.uint32(max(*table.names, STRUCTURE, 0) + 1)
        self._places = {name: place for place, name in enumerate(of_cameras, start=int(unknown) + 1)}
        names = [*map(table.name, range(unknown + 1)), *of_cameras, UNKNOWN]
        texts = list(map(characters, names))
        lengths = np.array(list(map(len, texts)))
        flags = [(name != UNKNOWN, name == STRUCTURE_NAME) for name in names]
        entries = np.column_stack([lengths.cumsum() - lengths, lengths, flags])
        self._names = to_device(entries.astype(np.int32))
        self._characters = to_device(np.frombuffer(b"".join(texts), BYTE))
        job = self._program.job
        job.names, job.name_count, job.characters = (
            address(self._names),
            len(names),
            address(self._characters),
        )
        self._label_table, self._longest_name = table, int(lengths.max())
