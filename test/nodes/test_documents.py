"""config/*.yaml and the manual, against the declared settings."""

import re
from pathlib import Path

import pytest
from support.tables import NODES, parameter_table

from gpu_perception.ros.launching.node_settings import LaunchSettings
from gpu_perception.settings import declarations

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]


@pytest.mark.parametrize("node", [name for name in NODES if name not in ("player", "common")])
def test_the_config_files_hold_every_default(node):
    path = ROOT / "config" / ("lidar.yaml" if re.match("lidar|euclidean", node) else "camera.yaml")
    values, known = (
        LaunchSettings({"params_file": str(path)}).of(node),
        declarations(NODES[node] + NODES["common"]),
    )
    assert values == {name: known[name].default for name in values}
    assert [name for name in known if name not in values and f"# {name}:" not in path.read_text()] == []


@pytest.mark.parametrize("node", [name for name in NODES if name != "lidar_pipeline"])
def test_each_nodes_page_lists_its_parameters(node):
    assert parameter_table(node) in (ROOT / "docs/nodes" / f"{node}.md").read_text("utf-8"), parameter_table(
        node
    )


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    links = re.findall(r"\]\((?!http)([^)#]+)", page.read_text("utf-8"))
    assert [link for link in links if not (page.parent / link).exists()] == []


def test_the_python_examples_run(assets, monkeypatch):
    monkeypatch.chdir(assets)
    names = {}
    for example in re.findall(
        r"```python\n(.*?)```", (ROOT / "docs/python.md").read_text("utf-8"), re.DOTALL
    ):
        exec(example, names)
    assert (len(names["poses"]), len(names["clusters"]) > 10) == (1, True)
