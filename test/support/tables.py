"""The parameter tables of docs/nodes/, as they should read."""

from gpu_perception.core.settings import declarations
from gpu_perception.gpu.stage import LidarSettings, StageSettings
from gpu_perception.pipelines.parameters import DECLARED
from gpu_perception.pipelines.parameters.settings import NodeSettings, TfSettings
from gpu_perception.pipelines.settings import TargetSettings

_COMMON = declarations([StageSettings, NodeSettings, LidarSettings, TargetSettings, TfSettings])
PAGES = DECLARED | {"common": _COMMON}


_OWN_PAGES = [
    DECLARED[node] for node in DECLARED if node not in ("pose_detector", "lidar_pipeline", "player")
]
_SHARED = {
    name: setting
    for page in _OWN_PAGES
    for name, setting in page.items()
    if name not in _COMMON and sum(other.get(name) == setting for other in _OWN_PAGES) > 1
}


def parameter_table(node):
    """Without what the common page says in the same words, or for poses the page of objects."""
    if node in ("common", "player"):
        return _table(_COMMON | _SHARED if node == "common" else PAGES[node])
    elsewhere = _COMMON | (PAGES["object_detector"] if node == "pose_detector" else {})
    own = {name: setting for name, setting in PAGES[node].items() if elsewhere.get(name) != setting}
    shared = [name for name, setting in own.items() if _SHARED.get(name) == setting]
    table = _table({name: setting for name, setting in own.items() if name not in shared})
    listed = ", ".join(f"`{name}`" for name in shared)
    return (
        f"{table}\nIt also has these [shared parameters](common.md#shared-parameters): {listed}.\n"
        if shared
        else table
    )


def _table(settings):
    rows = ["| Parameter | Default | Meaning |", "|---|---|---|"]
    for name, setting in settings.items():
        default = list(setting.default) if setting.is_list else setting.default
        shown = "unset" if default is None else "`" + (str(default).lower() or '""') + "`"
        choices = f" One of {', '.join(setting.choices)}." if setting.choices else ""
        rows.append(f"| `{name}`{'*' * setting.live} | {shown} | {setting.description}{choices} |")
    return "\n".join(rows) + "\n"
