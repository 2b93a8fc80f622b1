import pytest

from tests.server.office import office_servers


def pytest_addoption(parser):
    parser.addoption("--kills", type=int, default=3, help="how often the crash test kills the server")
    parser.addoption("--seed", type=int, default=1, help="the seed of the crash test")


@pytest.fixture(scope="module")
def office():
    with office_servers() as started:
        yield started
