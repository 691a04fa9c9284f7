import pytest

import ctstore
from ctstore.storage import log
from tests.durability.children import contents, points


@pytest.fixture(scope="package", autouse=True)
def warm(tmp_path_factory):
    """Load the kernels once, so that no child has to."""
    for round in range(2):
        with ctstore.open(tmp_path_factory.getbasetemp() / "warm", cache_mb=0.1) as store:
            store.insert(points(3000, round), [f"p{i}" for i in range(3000)])
            store.delete([f"p{i}" for i in range(900)])
            store.sample(3)
            store.check()
            contents(store)


@pytest.fixture(params=["logged first", "logged meanwhile"])
def either_logging(request, monkeypatch):
    """Large records are applied while another thread logs them. This makes small ones large."""
    if request.param == "logged meanwhile":
        monkeypatch.setattr(log, "_LARGE", 0)
