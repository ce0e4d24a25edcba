import os
import threading

import joblib
import numpy as np
import pytest
from distributed import Client, LocalCluster
from threadpoolctl import threadpool_info

from lib import parallel
from lib.datasets import make_waveform
from lib.trees import RandomForestClassifier


def multiply_matrices(rng):
    matrix = rng.normal(size=(300, 300))
    return (matrix @ matrix[::-1]).tobytes()


def blas_threads(_=None):
    return {pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas"}


def test_results_are_bitwise_the_same_on_any_workers_and_backend():
    serial = parallel.repeat(multiply_matrices, 4, 0, n_jobs=1)
    assert len(set(serial)) == 4
    assert parallel.repeat(multiply_matrices, 4, 0, n_jobs=3) == serial
    with joblib.parallel_config(backend="loky"):
        draws = parallel.repeat(np.random.Generator.random, 4, 0, n_jobs=2)
    assert draws == parallel.repeat(np.random.Generator.random, 4, 0)


def test_a_sweep_pairs_by_seed_and_more_repeats_extend_it():
    first, second = parallel.sweep(lambda shift, rng: shift + rng.integers(99), [0, 100], 5, 1)
    assert [value + 100 for value in first] == second
    assert parallel.repeat(lambda rng: rng.integers(99), 8, 1)[:5] == first


def test_nested_work_stays_on_its_thread():
    def task(_):
        with parallel.threads(4) as run:
            inner = run(lambda _: threading.get_ident(), range(8))
        inner += parallel.each(lambda _: threading.get_ident(), range(8))
        return set(inner) == {threading.get_ident()}

    assert all(parallel.each(task, range(4), n_jobs=2))


def test_threads_really_overlap():
    meeting = threading.Barrier(2, timeout=20)
    with parallel.threads(2) as run:
        assert sorted(run(lambda _: meeting.wait(), range(2))) == [0, 1]


def test_blas_is_limited_inside_and_restored_after_an_error():
    before = blas_threads()
    assert all(seen <= {1} for seen in parallel.each(blas_threads, range(3)))
    with pytest.raises(ZeroDivisionError), parallel.threads(2) as run:
        run(lambda n: 1 / n, [2, 1, 0, 1])
    assert blas_threads() == before


@pytest.mark.parametrize(("times", "seed", "message"), [(0, 0, "times"), (2, -1, "random_state")])
def test_bad_arguments_are_named(times, seed, message):
    with pytest.raises(ValueError, match=message):
        parallel.repeat(multiply_matrices, times, seed)


def test_a_sweep_is_the_same_on_one_thread_two_threads_and_a_cluster():
    def fit_forest(tried, rng):
        X, y = make_waveform(100, rng)
        model = RandomForestClassifier(5, max_features=tried, random_state=rng).fit(X, y)
        return model.predict_proba(X).tolist(), os.getpid()

    def sweep(n_jobs):
        runs = sum(parallel.sweep(fit_forest, [1, 4], 3, 0, n_jobs=n_jobs), [])  # noqa: RUF017
        return [votes for votes, _ in runs], {process for _, process in runs}

    one = sweep(1)
    two = sweep(2)
    options = {"host": "127.0.0.1", "dashboard_address": None, "threads_per_worker": 2}
    with (
        LocalCluster(n_workers=1, **options) as cluster,
        Client(cluster),
        joblib.parallel_config(backend="dask"),
    ):
        votes, processes = sweep(-1)
    assert one[0] == two[0] == votes
    assert os.getpid() not in processes
