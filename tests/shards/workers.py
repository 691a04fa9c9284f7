"""Worker processes on loopback, each with a folder of its own."""

import os
import subprocess
import sys
import time

LOOPBACK = "127.0.0.1"


def wait_until(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


class Workers:
    def __init__(self, client, root):
        self.client, self.root, self.processes = client, root, {}
        self.address = client.scheduler.address

    def _names(self):
        return {facts["name"] for facts in self.client.scheduler_info()["workers"].values()}

    def start(self, name):
        command = [sys.executable, "-m", "distributed.cli.dask_worker", self.address, "--no-nanny"]
        command += ["--name", name, "--nthreads", "1", "--host", LOOPBACK, "--no-dashboard"]
        command += ["--dashboard-address", f"{LOOPBACK}:0", "--local-directory", self.root / "dask"]
        environment = os.environ | {"CTSTORE_SHARDS": str(self.root / name)}
        with open(self.root / f"{name}.log", "ab") as log:
            self.processes[name] = subprocess.Popen(command, env=environment, stderr=log)

    def ensure(self, *names):
        for name in set(names) - self.processes.keys():
            self.start(name)
        wait_until(lambda: self._names() >= set(names))

    def kill(self, name):
        process = self.processes.pop(name)
        process.kill()
        process.wait()
        wait_until(lambda: name not in self._names())
