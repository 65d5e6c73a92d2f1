"""config/*.yaml and the nodes' pages, against the declared settings."""

import re
from pathlib import Path

import pytest
from support.tables import NODES, parameter_table

from gpu_perception.ros.launching.node_settings import LaunchSettings
from gpu_perception.settings import declarations

ROOT = Path(__file__).parents[2]


@pytest.mark.parametrize("node", [name for name in NODES if name not in ("player", "common")])
def test_the_config_files_hold_every_default(node):
    path = ROOT / "config" / ("lidar.yaml" if re.match("lidar|euclidean", node) else "camera.yaml")
    values = LaunchSettings({"params_file": str(path)}).of(node)
    known = declarations(NODES[node] + NODES["common"])
    assert values == {name: known[name].default for name in values}
    assert [name for name in known if name not in values and f"# {name}:" not in path.read_text()] == []


@pytest.mark.parametrize("node", [name for name in NODES if name != "lidar_pipeline"])
def test_each_nodes_page_lists_its_parameters(node):
    assert parameter_table(node) in (ROOT / "docs/nodes" / f"{node}.md").read_text("utf-8"), parameter_table(
        node
    )
