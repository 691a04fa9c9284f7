"""The Dask client that a sharded store runs on."""

import logging
from contextlib import ExitStack
from typing import Any

from distributed import Client, LocalCluster
from distributed.comm.inproc import global_manager

from ctstore.errors import StoreError, UsageError
from ctstore.jit.threads import core_count

_CONNECT_SECONDS = 10
_LOOPBACK = "127.0.0.1"


def connect(stack: ExitStack, client: Any, scheduler: str | None, threads: int | None) -> Client:
    """The caller's client, or one that lasts as long as `stack`."""
    if client is not None:
        if not isinstance(client, Client) or client.asynchronous:
            raise UsageError(f"client must be a synchronous distributed.Client, not {client!r:.60}")
        return client
    try:
        address = scheduler or stack.enter_context(_local_cluster(threads))
        own = Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise StoreError(f"cannot reach the scheduler at {scheduler}: {error}") from None
    stack.callback(own.close)
    return own


def _local_cluster(threads: int | None) -> LocalCluster:
    """Threads serve, since kernels release the GIL, and no other process can send them work."""
    # Dask would otherwise name its in-process addresses after the route to a public host.
    global_manager._ip = global_manager._ip or _LOOPBACK
    return LocalCluster(
        n_workers=1,
        threads_per_worker=threads or core_count(),
        processes=False,
        protocol="inproc://",
        dashboard_address=f"{_LOOPBACK}:0",
        worker_dashboard_address=f"{_LOOPBACK}:0",
        scheduler_kwargs={"dashboard": False},
        memory_limit=0,
        silence_logs=logging.CRITICAL,
    )
