import pytest

from tests.server.office import office_servers


@pytest.fixture(scope="module")
def office():
    with office_servers() as started:
        yield started
