import pytest

import ctstore


def pytest_addoption(parser):
    parser.addoption("--thoroughness", type=int, default=1, help="multiplies the random cases")


@pytest.fixture
def thoroughness(request):
    return request.config.getoption("--thoroughness")


@pytest.fixture
def path(tmp_path):
    """Where a test's store goes. If it makes one, that must pass `check` afterwards."""
    path = tmp_path / "points.ctstore"
    yield path
    if (path / "CURRENT").exists():
        with ctstore.open(path, readonly=True) as store:
            store.check()
