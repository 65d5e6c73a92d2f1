"""The parameter tables of docs/nodes/, as they should read."""

from gpu_perception.core.settings import declarations
from gpu_perception.gpu.stage import LidarSettings, StageSettings
from gpu_perception.pipelines.parameters import DECLARED
from gpu_perception.pipelines.parameters.settings import NodeSettings, TfSettings
from gpu_perception.pipelines.settings import TargetSettings

_COMMON = declarations([StageSettings, NodeSettings, LidarSettings, TargetSettings, TfSettings])
PAGES = DECLARED | {"common": _COMMON}


def parameter_table(node):
    """Without what the common page says in the same words, or for poses the page of objects."""
    elsewhere = {"common": {}, "player": {}, "pose_detector": PAGES["object_detector"] | _COMMON}.get(
        node, _COMMON
    )
    rows = ["| Parameter | Default | Meaning |", "|---|---|---|"]
    for name, setting in PAGES[node].items():
        if elsewhere.get(name) != setting:
            default = list(setting.default) if setting.is_list else setting.default
            shown = "unset" if default is None else "`" + (str(default).lower() or '""') + "`"
            choices = f" One of {', '.join(setting.choices)}." if setting.choices else ""
            rows.append(f"| `{name}`{'*' * setting.live} | {shown} | {setting.description}{choices} |")
    return "\n".join(rows) + "\n"
