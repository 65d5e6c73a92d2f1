"""config/*.yaml and the nodes' pages, against the declared settings."""

import re
from pathlib import Path

import pytest
from support.tables import PAGES, parameter_table

from gpu_perception.pipelines import PIPELINES
from gpu_perception.pipelines.inputs import IMAGE
from gpu_perception.ros.launching.node_settings import LaunchSettings

ROOT = Path(__file__).parents[2]


def test_each_pipeline_has_an_executable():
    executables = {path.name: path.read_text() for path in (ROOT / "nodes").iterdir()}
    assert executables.keys() == {*PIPELINES, "container", "player"}
    assert [name for name, text in executables.items() if f'start("{name}")' not in text] == []


@pytest.mark.parametrize("node", PIPELINES)
def test_the_config_files_hold_every_default(node, tmp_path):
    path = ROOT / "config" / ("camera.yaml" if PIPELINES[node].INPUT is IMAGE else "lidar.yaml")
    values = LaunchSettings({"params_file": str(path)}).of(node)
    known = PAGES[node]
    assert values == {name: known[name].default for name in values}
    assert [name for name in known if name not in values and f"# {name}:" not in path.read_text()] == []

    (copy := tmp_path / "copy.yaml").write_text(re.sub(r"(?m)^( *)# (?=\w+:)", r"\1", path.read_text()))
    spelt_out = LaunchSettings({"params_file": str(copy)}).of(node)
    with_defaults = [name for name in spelt_out if known[name].default not in (None, "", ())]
    assert [name for name in with_defaults if spelt_out[name] != known[name].default] == []


@pytest.mark.parametrize("node", [name for name in PAGES if name != "lidar_pipeline"])
def test_each_nodes_page_lists_its_parameters(node):
    assert parameter_table(node) in (ROOT / "docs/nodes" / f"{node}.md").read_text("utf-8"), parameter_table(
        node
    )
