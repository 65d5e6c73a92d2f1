"""What was released keeps working. Add to the interface freely; these fail when something is taken away."""

from support import interface


def test_exports_arguments_and_defaults(tmp_path):
    assert interface.missing("python", interface.python_facts(tmp_path)) == []


def test_commands_and_flags(tmp_path):
    assert interface.missing("flag", interface.flag_facts(tmp_path)) == []


def test_files_and_their_members(tmp_path):
    assert interface.missing("file", interface.file_facts(tmp_path)) == []
