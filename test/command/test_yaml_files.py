"""YAML that would exhaust or trip the parser."""

import pytest

from gpu_perception.core.errors import SettingError
from gpu_perception.core.yaml_file import read_mapping, refuse_repeated_keys


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        ("a: &a [*a]", "an anchor holds itself"),
        ("a: " + "[" * 600, "nested too deeply"),
        ("a0: &a0 1\n" + "".join(f"a{n + 1}: &a{n + 1} [{f'*a{n}, ' * 9}]\n" for n in range(9)), "spelt out"),
    ],
    ids=["cyclic", "deep", "nested anchors"],
)
def test_yaml_without_end_is_refused(tmp_path, text, complaint):
    (tmp_path / "a.yaml").write_text(text)
    with pytest.raises(SettingError, match=complaint):
        read_mapping(tmp_path / "a.yaml", SettingError)


@pytest.mark.parametrize(
    "text",
    [
        "a: !!bool maybe",
        "a: !!int ''",
        "a: !!omap [{b: 1}, {b: 2}]",
        r'a: "\UFFFFFFFF"',
        r'a: "\U00110000"',
        "a: 9999-12-31 23:59:59.9999999",
        "? [[1]]\n: 1",
        "%YAML 1.3\n---\na: 1",
    ],
)
def test_yaml_that_trips_the_parser_is_refused_by_name(tmp_path, text):
    (tmp_path / "a.yaml").write_text(text)
    refuse_repeated_keys(tmp_path / "a.yaml", SettingError)  # leaves these faults to ROS
    with pytest.raises(SettingError, match=r"a\.yaml is not valid YAML"):
        read_mapping(tmp_path / "a.yaml", SettingError)
