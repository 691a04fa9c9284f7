import logging

import pytest
from distributed import Client, LocalCluster

from tests.shards.workers import LOOPBACK, Workers


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    options = {"dashboard_address": f"{LOOPBACK}:0", "silence_logs": logging.CRITICAL}
    with (
        LocalCluster(n_workers=0, host=LOOPBACK, protocol="tcp://", **options) as scheduler,
        Client(scheduler, set_as_default=False) as client,
    ):
        workers = Workers(client, tmp_path_factory.mktemp("workers"))
        try:
            yield workers
        finally:
            for name in list(workers.processes):
                workers.kill(name)


@pytest.fixture
def workers(cluster):
    cluster.ensure("left", "right")
    return cluster
