"""Forked workers."""

import multiprocessing
import os
import sys

import pytest

from lib._forking import allow_forking, can_fork, map_in_forks

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="only Linux forks")


def test_forking_is_allowed_only_inside_the_block(monkeypatch):
    monkeypatch.setattr("joblib.cpu_count", lambda: 2)
    assert not can_fork()
    with allow_forking():
        assert can_fork()
    assert not can_fork()


def test_closure_runs_in_other_processes_and_keeps_the_order():
    offset = 10

    def add_offset(item, serial_map):
        return serial_map(lambda value: value + offset, [item])[0], os.getpid()

    values, process_ids = zip(*map_in_forks(add_offset, range(5)), strict=True)
    assert values == (10, 11, 12, 13, 14)
    assert os.getpid() not in process_ids


def test_worker_error_reaches_the_caller_and_ends_the_workers():
    children = set(multiprocessing.active_children())
    with pytest.raises(ZeroDivisionError):
        list(map_in_forks(lambda item, _: 1 / item, [1, 0, 2]))
    assert set(multiprocessing.active_children()) <= children


def test_killed_worker_raises_and_does_not_hang():
    with pytest.raises(ChildProcessError, match="worker process was killed"):
        list(map_in_forks(lambda item, _: os._exit(1), [0, 1]))
