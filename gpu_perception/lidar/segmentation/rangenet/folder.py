"""Reads a RangeNet++ model folder: model.onnx, arch_cfg.yaml and data_cfg.yaml."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from ....core.errors import ModelError, SettingError
from ....core.settings import Setting, declared
from ....core.yaml_file import read_mapping
from ....frames.labels import LabelTable, as_label, by_label
from ....gpu.arrays import HostArray
from ....inference import find_model
from ..types import SegmenterSettings

CHANNELS = 5  # range, x, y, z, intensity


@dataclass(frozen=True)
class Knn:
    knn: int
    search: int
    sigma: float
    cutoff: float

    @property
    def weights(self) -> HostArray:
        """1 − g for each pixel of the window, row by row."""
        steps = np.arange(self.search) - self.search // 2
        gaussian = np.exp(-(steps[:, None] ** 2 + steps**2) / (2 * self.sigma**2)).ravel()
        return (1 - gaussian / gaussian.sum()).astype(np.float32)

    @property
    def reach(self) -> float:
        """The greatest distance of a voter. It is finite, so that empty pixels never vote."""
        return self.cutoff or 1e38


class ModelFolder:
    def __init__(self, settings: SegmenterSettings) -> None:
        self.network = find_model(settings.model, "model.onnx")
        self._arch_path = find_model(settings.model, "arch_cfg.yaml")
        self._arch = read_mapping(self._arch_path, ModelError)
        self._read_sensor()
        self.knn = self._read_knn(settings)
        self._read_classes(find_model(settings.model, "data_cfg.yaml"))

    def _read_sensor(self) -> None:
        self.up, self.down = (
            self._numbers(f"dataset.sensor.fov_{end}", (-90, 90))[0] for end in ("up", "down")
        )
        if self.up - self.down < 0.01:
            raise ModelError(f"{self._arch_path}: fov_up ({self.up}) must be above fov_down ({self.down})")
        self.size = tuple(
            self._numbers(f"dataset.sensor.img_prop.{side}", (1, 2**14), kind=int)[0]
            for side in ("height", "width")
        )
        self.means = self._numbers("dataset.sensor.img_means", (-1e6, 1e6), CHANNELS)
        self.stds = self._numbers("dataset.sensor.img_stds", (1e-6, 1e6), CHANNELS)

    def _read_knn(self, settings: SegmenterSettings) -> Knn | None:
        def choose(name: str, key: str) -> Any:
            given = getattr(settings, name)
            return self._check(key, declared(SegmenterSettings)[name]) if given is None else given

        if "post" not in self._arch and settings.use_knn is None:
            return None
        if not choose("use_knn", "post.KNN.use"):
            return None
        knn = Knn(*(choose(name, f"post.KNN.params.{name}") for name in ("knn", "search", "sigma", "cutoff")))
        if knn.search % 2 == 0:
            raise ModelError(f"{self._arch_path}: post.KNN.params.search must be odd, not {knn.search}")
        return knn

    def _read_classes(self, path: Path) -> None:
        config = read_mapping(path, ModelError)
        self.table = LabelTable.from_config(config, path)
        labels = by_label(config, "learning_map_inv", path)
        if not labels or sorted(labels) != list(range(len(labels))):
            raise ModelError(f"{path}: learning_map_inv must number the classes from 0, not {sorted(labels)}")
        self.class_labels = tuple(
            as_label(labels[i], f"{path}: learning_map_inv {i}") for i in range(len(labels))
        )

    def _numbers(self, key: str, between: tuple[float, float], count: int = 1, kind: type = float) -> Any:
        numbers = self._check(key, Setting(key, kind, is_list=count > 1, between=between))
        if count > 1 and len(numbers) != count:
            raise ModelError(f"{self._arch_path}: {key} must hold {count} numbers, not {len(numbers)}")
        return numbers if count > 1 else (numbers,)

    def _check(self, key: str, declaration: Setting) -> Any:
        value: Any = self._arch
        for part in key.split("."):
            if not isinstance(value, dict) or value.get(part) is None:
                raise ModelError(f"{self._arch_path} has no {key}")
            value = value[part]
        try:
            return declaration.check(value)
        except SettingError as error:
            raise ModelError(f"{self._arch_path}: {error}") from None
