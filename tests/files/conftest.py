import pytest

from staffroom.services import mail
from tests.mail.samples import mail as message


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    (path := tmp_path / "files").mkdir()
    monkeypatch.setenv("STAFFROOM_FILES", str(path))
    return path


@pytest.fixture
def receive(tmp_path):
    """Puts a mail in the inbox, with files that are labelled as nothing in particular."""

    def put(subject, files, **headers):
        attached = [(name, "application/octet-stream", data) for name, data in files.items()]
        (tmp_path / "one.eml").write_bytes(message(subject, "See attached.", files=attached, **headers))
        mail.import_file(tmp_path / "one.eml")

    return put
