from concurrent.futures import ThreadPoolExecutor

import pytest
from threadpoolctl import threadpool_info, threadpool_limits

from lib._numerics.blas import limit_blas_threads


def get_thread_counts():
    return {pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas"}


def get_guarded_thread_counts():
    with limit_blas_threads():
        return get_thread_counts()


def get_user_limited_thread_counts():
    with threadpool_limits(1):
        return get_thread_counts()


@pytest.fixture(autouse=True)
def require_controllable_blas():
    if not get_thread_counts():
        pytest.skip("threadpoolctl cannot control this BLAS")


def test_the_guard_holds_in_a_thread_while_another_thread_has_set_a_limit():
    with threadpool_limits(2), ThreadPoolExecutor(1) as executor:
        assert get_guarded_thread_counts() == {1}
        assert executor.submit(get_guarded_thread_counts).result() == {1}
        assert get_thread_counts() == {2}


def test_a_users_limit_works_in_any_thread_after_the_guard():
    expected = get_thread_counts()
    get_guarded_thread_counts()
    with ThreadPoolExecutor(1) as executor:
        assert executor.submit(get_user_limited_thread_counts).result() == {1}
        executor.submit(get_guarded_thread_counts).result()
        assert get_user_limited_thread_counts() == {1}
    assert get_thread_counts() == expected


def test_overlapping_guards_restore_the_limit_when_the_last_exits():
    first = limit_blas_threads()
    second = limit_blas_threads()
    with threadpool_limits(2), ThreadPoolExecutor(1) as executor:
        first.__enter__()
        executor.submit(second.__enter__).result()
        first.__exit__(None, None, None)
        assert get_thread_counts() == {1}
        executor.submit(second.__exit__, None, None, None).result()
        assert get_thread_counts() == {2}
