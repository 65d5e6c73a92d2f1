"""The manual's links and examples, and what it says about imports."""

import ast
import os
import re
import shlex
import subprocess
from pathlib import Path

import click
import cv2
import numpy as np
import pytest
from support import data, models

from gpu_perception.cli.__main__ import main

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]


def examples(language):
    return [
        block
        for page in PAGES
        for block in re.findall(f"(?s)```{language}\n(.*?)```", page.read_text("utf-8"))
    ]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for path, heading in re.findall(r"\]\((?!http)([^)#]+)#?([^)]*)", page.read_text("utf-8")):
        assert (page.parent / path).exists()
        assert (
            not heading
            or f"# {heading.replace('-', ' ')}\n" in (page.parent / path).read_text("utf-8").lower()
        )


@pytest.fixture
def stand_ins(tmp_path):
    """Under the names that the examples use."""
    for folder in "models", "data/kitti/velodyne", "data/photos":
        (tmp_path / folder).mkdir(parents=True)
    for frame in range(2):
        data.small_street().tofile(tmp_path / f"data/kitti/velodyne/{frame:06}.bin")
    cv2.imwrite(str(tmp_path / "data/photos/astronaut.png"), data.noise(512, 512, 3))
    models.lidar_folder(tmp_path / "models/mininet")
    models.constant_model(tmp_path / "models/yolo11n-pose.onnx", np.full((56, 84), 9) * (np.arange(84) == 0))
    models.constant_model(tmp_path / "models/yolox_nano.onnx", [[1, 1, 9, 9, 0.5, 0]])
    return tmp_path


@pytest.mark.parametrize("folder", ["stand_ins", pytest.param("assets", marks=pytest.mark.long)])
def test_the_python_examples_run(request, monkeypatch, folder):
    monkeypatch.chdir(request.getfixturevalue(folder))
    names = {}
    for example in examples("python"):
        exec(example, names)
    assert (len(names["poses"]), len(names["clusters"]) > 10) == (1, True)


def test_the_command_has_the_flags_of_its_examples():
    lines = re.findall(r"(?m)^gpu-perception (.*)", "".join(examples("sh")).replace("\\\n", ""))
    assert len(lines) > 5
    for name, *words in (shlex.split(line, comments=True) for line in lines):
        flags = main.get_command(click.Context(main), name).params
        assert {word for word in words if re.match("-+[a-z]", word)} <= {
            opt for flag in flags for opt in flag.opts
        }


def imports_of(file):
    """The package's modules that a file imports, each as a tuple of names."""
    folder = file.relative_to(ROOT / "gpu_perception").parts[:-1]
    for node in ast.walk(ast.parse(file.read_text("utf-8"))):
        if isinstance(node, ast.ImportFrom) and node.level:
            base = folder[: len(folder) - node.level + 1] + tuple(
                node.module.split(".") if node.module else ()
            )
            yield from ((*base, alias.name) for alias in node.names)


@pytest.mark.long
def test_imports_point_down_the_house():
    """Packages in one row, such as the two wings, do not import each other."""
    house = re.search(r"(?s)```text\n(.*?)```", (ROOT / "docs/architecture.md").read_text("utf-8"))[1]
    level = {name: i for i, row in enumerate(house.splitlines()) for name in re.findall(r"(\w+)/", row)}
    wrong = [
        f"{file}: {other[0]}"
        for own in level
        for file in (ROOT / "gpu_perception" / own).rglob("*.py")
        for other in imports_of(file)
        if other[0] != own and level[other[0]] <= level[own]
    ]
    assert wrong == []
    assert set(level) == {file.parent.name for file in (ROOT / "gpu_perception").glob("*/__init__.py")}


def test_the_demos_help_installs_nothing(tmp_path):
    environment = os.environ | {"GPU_PERCEPTION_ENV": str(tmp_path / "env")}
    asked = subprocess.run([ROOT / "scripts/demo", "--help"], env=environment, capture_output=True, text=True)
    assert (asked.returncode, "--pose-model" in asked.stdout, list(tmp_path.iterdir())) == (0, True, [])
