import pytest

from benchmarks import startup


@pytest.mark.parametrize("command", startup.COMMANDS)
def test_a_command_imports_no_library_that_it_does_not_need(command):
    assert startup.unwanted_imports(command) == []


def test_an_unwanted_import_is_found(monkeypatch):
    monkeypatch.setitem(startup.COMMANDS, "--help", (["--help"], ("argparse",)))
    assert startup.unwanted_imports("--help") == ["argparse"]
