"""Sending a page's repeats to a Dask cluster."""

from typing import Any

import joblib

DASK = "PREGPU_DASK"
_clients: list[Any] = []  # Dask forgets a client that nobody holds


def connect_client(address: str) -> Any:
    """Return a client of the scheduler at `address`."""
    try:
        from distributed import Client
    except ImportError:
        raise ImportError("it is not installed; install this package's `dask` extra") from None
    return Client(address, timeout=10)


def use_cluster(address: str) -> None:
    """Run this process's later repeats and sweeps on the cluster at `address`."""
    _clients.append(connect_client(address))
    joblib.parallel_config(backend="dask")
