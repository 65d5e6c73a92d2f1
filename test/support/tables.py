"""The parameter tables of docs/nodes/, as they should read."""

import importlib

from gpu_perception.parameters.settings import NodeSettings, PlayerSettings
from gpu_perception.settings import declarations
from gpu_perception.stage import StageSettings

_NAMES = (
    "pose_detector",
    "lidar_segmenter",
    "euclidean_clusterer",
    "lidar_pipeline",
    "sobel_filter",
    "brightness_filter",
)
NODES = {
    name: importlib.import_module(f"gpu_perception.ros.{name}").main.__self__.settings_classes()
    for name in _NAMES
}
NODES |= {"player": [PlayerSettings], "common": [StageSettings, NodeSettings]}


def parameter_table(node):
    rows = ["| Parameter | Default | Live | Meaning |", "|---|---|---|---|"]
    for name, setting in declarations(NODES[node]).items():
        if node in ("common", "player") or name not in declarations(NODES["common"]):
            default = list(setting.default) if setting.is_list else setting.default
            shown = "unset" if default is None else "`" + (str(default).lower() or '""') + "`"
            choices = f" One of {', '.join(setting.choices)}." if setting.choices else ""
            rows.append(f"| `{name}` | {shown} | {'yes' * setting.live} | {setting.description}{choices} |")
    return "\n".join(rows) + "\n"
