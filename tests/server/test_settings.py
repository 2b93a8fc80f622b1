import os
import subprocess
import sys

import pytest
from dotenv import dotenv_values

from staffroom import env_file
from staffroom.errors import ServiceError
from tests.servers.loopback import free_port

FILE = "# 我的设置\r\nSTAFFROOM_TIMEZONE=Asia/Tokyo\r\nSTAFFROOM_MAIL_PASSWORD=secret # 密码\r\n"


@pytest.fixture
def load(tmp_path, monkeypatch):
    def loaded(data, **environment):
        (tmp_path / ".env").write_bytes(data)
        with monkeypatch.context() as patch:
            patch.setattr(os, "environ", environment)
            env_file.load(tmp_path / ".env")
        return environment

    return loaded


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "gbk", "big5hkscs"])
def test_a_file_reads_the_same_however_it_was_saved(load, encoding):
    expected = {"STAFFROOM_TIMEZONE": "Asia/Tokyo", "STAFFROOM_MAIL_PASSWORD": "secret"}
    assert load(FILE.encode(encoding, "ignore")) == expected


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_byte_order_mark_is_not_part_of_the_first_name(load, encoding):
    assert load("NAME=林梅".encode(encoding)) == {"NAME": "林梅"}


@pytest.mark.parametrize(
    ("data", "words"),
    [
        ("NAME=林梅".encode("gbk"), "NAME in"),
        ("NAME=José".encode("cp1252"), "NAME in"),
        ("A=1".encode("utf-16-le"), ""),
    ],
)
def test_text_that_would_have_to_be_guessed_is_refused(load, data, words):
    with pytest.raises(ServiceError, match=f"{words}.*not UTF-8"):
        load(data)


@pytest.mark.parametrize(
    ("written", "value"),
    [
        ("'ab${c}d'", "ab${c}d"),
        ('"ab${c}d"', "ab${c}d"),
        ("ab${c}d", "ab${c}d"),
        ("'ab${HOME}d'", "ab${HOME}d"),
        ("'a${}b${c:-x} #$d'", "a${}b${c:-x} #$d"),
        ("${HOME}/${FIRST}${c:-x}", "/home/mei/1x"),
    ],
)
def test_only_a_reference_to_a_known_name_outside_single_quotes_is_expanded(load, written, value):
    assert load(f"FIRST=1\n\n# a=b\nexport VALUE = {written}".encode(), HOME="/home/mei")["VALUE"] == value


def test_the_shell_wins_but_not_what_langgraph_dev_has_misread(load, tmp_path):
    data = b"PASSWORD='ab${c}d'"
    assert load(data, PASSWORD="from the shell") == {"PASSWORD": "from the shell"}
    assert load(data, **dotenv_values(tmp_path / ".env")) == {"PASSWORD": "ab${c}d"}


def test_a_folder_called_env_is_passed_over(tmp_path, monkeypatch):
    monkeypatch.delenv("PYTHON_DOTENV_DISABLED")
    before = dict(os.environ)
    env_file.load(tmp_path)
    assert os.environ == before


@pytest.mark.parametrize("command", [["ask", "hello"], ["serve", "--no-browser"]])
@pytest.mark.parametrize("fault", ["UTF-8", "STAFFROOM_HOME"])
def test_a_command_stops_with_one_line(tmp_path, command, fault):
    (tmp_path / ".env").write_bytes("NAME=林梅".encode("gbk" if fault == "UTF-8" else "utf-8"))
    env = os.environ | {"PYTHON_DOTENV_DISABLED": "0", "STAFFROOM_HOME": str(tmp_path / ".env/home")}
    port = ["--port", str(free_port())] if "serve" in command else []
    arguments = [sys.executable, "-m", "staffroom", *command, *port]
    ended = subprocess.run(arguments, cwd=tmp_path, env=env, capture_output=True, text=True, timeout=120)
    [line] = ended.stderr.splitlines()
    assert ended.returncode == 1 and fault in line
