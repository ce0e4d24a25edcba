import functools
import multiprocessing
import time

import joblib
import numba
import pytest

from lib.cli._precompile import run_on_first_compilation

SLEEP = functools.partial(time.sleep, 600)


def list_new_children(previous_children):
    return set(multiprocessing.active_children()) - set(previous_children)


@pytest.mark.parametrize(("cpu_count", "expected_count"), [(1, 0), (2, 1)])
def test_compiling_starts_one_process_that_ends_with_the_block(
    monkeypatch, cpu_count, expected_count
):
    monkeypatch.setattr(joblib, "cpu_count", lambda: cpu_count)
    previous_children = multiprocessing.active_children()
    increment = numba.njit(lambda x: x + 1)
    increment(1)
    with run_on_first_compilation(SLEEP):
        increment(2)  # already compiled
        assert not list_new_children(previous_children)
        increment(1.0)
        increment(1j)
        assert len(list_new_children(previous_children)) == expected_count
    assert not list_new_children(previous_children)
