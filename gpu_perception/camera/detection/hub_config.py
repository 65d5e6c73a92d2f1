"""The JSON files that a model of the Hugging Face hub has beside it."""

import functools
import json
from pathlib import Path
from typing import Any

from ...core.errors import ModelError
from ...inference.files import find_companion


class HubConfig:
    """Each file is looked for when it is first needed. Members are empty where it is missing or silent."""

    def __init__(self, model: str) -> None:
        self._model = model

    @property
    def model_type(self) -> str:
        return str(self._config.get("model_type", ""))

    @property
    def class_names(self) -> Any:
        return self._config.get("id2label") or {}

    @property
    def input_size(self) -> tuple[int, ...]:
        match self._preprocessing.get("size"):
            case {"height": int(height), "width": int(width)}:
                return height, width
        return ()

    @property
    def normalises(self) -> bool:
        return self._preprocessing.get("do_normalize") is True

    @functools.cached_property
    def _config(self) -> dict[str, Any]:
        return self._read("config.json")

    @functools.cached_property
    def _preprocessing(self) -> dict[str, Any]:
        return self._read("preprocessor_config.json")

    def _read(self, name: str) -> dict[str, Any]:
        content = read_json(path) if (path := find_companion(self._model, name)) else {}
        if not isinstance(content, dict):
            raise ModelError(f"{path} must hold a JSON object")
        return content


def read_json(path: Path) -> Any:
    try:
        return json.loads(path.read_bytes())
    except (OSError, ValueError, RecursionError) as error:
        raise ModelError(f"cannot read {path} as JSON: {error}") from None
