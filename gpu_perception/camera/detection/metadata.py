"""What an export says about itself, in the keys that Ultralytics writes and those that families/ adds."""

import ast
import json
import re
from typing import Any

from ...core.errors import ModelError
from .letterbox import Placement


class Metadata:
    """Each member is empty, 0 or False where the export is silent."""

    def __init__(self, entries: dict[str, str]) -> None:
        self._entries = entries
        try:
            of_rf_detr = json.loads(entries.get("rfdetr_inference", "{}"))
            names = self._literal(
                "names", of_rf_detr.get("class_id_to_name") or of_rf_detr.get("class_names", {})
            )
            numbered = names.items() if isinstance(names, dict) else enumerate(names)
            self.class_names = {int(number): str(name) for number, name in numbered}
            self.keypoints, self.keypoint_size = map(int, self._literal("kpt_shape", (0, 0)))
            size = self._literal("imgsz", ())
            self.input_size = (size,) if isinstance(size, int) else tuple(map(int, size))
            by_class = self._literal("kpt_names", {})
            self.keypoint_names = tuple(map(str, next(iter(by_class.values()), ())))
            self.end2end = bool(self._literal("end2end", False) or self._literal("args", {}).get("nms"))
            self.placement = Placement(*self._literal("gpu_perception.placement", ()))
            self.classes = int(self._literal("gpu_perception.classes", 0))
            self.spare_classes = int(self._literal("gpu_perception.spare_classes", 0))
        except (TypeError, ValueError, AttributeError) as error:
            raise ModelError(f"its metadata cannot be understood: {error}") from None
        self.task = entries.get("task", "")
        self.layout = entries.get("gpu_perception.layout", "")
        said = " ".join(entries.get(key, "") for key in ("head", "description"))
        self.names_rt_detr = bool(re.search("rt-?detr", said, re.IGNORECASE))

    def _literal(self, key: str, default: Any) -> Any:
        try:
            return ast.literal_eval(self._entries[key]) or default
        except (KeyError, ValueError, SyntaxError):
            return default  # absent, or another tool's use of the key
