"""The parameter tables of docs/nodes/, as they should read."""

from gpu_perception.core.settings import declarations
from gpu_perception.gpu.stage import StageSettings
from gpu_perception.pipelines.parameters import DECLARED
from gpu_perception.pipelines.parameters.settings import NodeSettings

PAGES = DECLARED | {"common": declarations([StageSettings, NodeSettings])}


def parameter_table(node):
    rows = ["| Parameter | Default | Live | Meaning |", "|---|---|---|---|"]
    for name, setting in PAGES[node].items():
        if node in ("common", "player") or name not in PAGES["common"]:
            default = list(setting.default) if setting.is_list else setting.default
            shown = "unset" if default is None else "`" + (str(default).lower() or '""') + "`"
            choices = f" One of {', '.join(setting.choices)}." if setting.choices else ""
            rows.append(f"| `{name}` | {shown} | {'yes' * setting.live} | {setting.description}{choices} |")
    return "\n".join(rows) + "\n"
