import gc
from typing import NamedTuple

import numba
import numpy as np
import pytest
from numba.core.errors import TypingError

from lib._jit import jit


class Pair(NamedTuple):
    values: np.ndarray
    is_negated: bool


class LibraryPair(Pair):
    __module__ = "lib"


def sum_pair(pair):
    total = 0.0
    for i in range(len(pair.values)):
        if pair.values[i] < 0:
            raise ValueError("a value is negative")
        total += -pair.values[i] if pair.is_negated else pair.values[i]
    return total


def compile_uncached(function, **options):
    function.__module__ = "__main__"
    return jit(function, **options)


compile_uncached(sum_pair, callee=True)


@pytest.mark.parametrize("pair_class", [Pair, LibraryPair])
@pytest.mark.parametrize("allocates", [False, True])
def test_a_callee_returns_and_raises_through_a_kernel(pair_class, allocates):
    kernel = compile_uncached(lambda pair: 2 * sum_pair(pair), allocates=allocates)
    assert kernel(pair_class(np.arange(5.0), True)) == -20
    with pytest.raises(ValueError, match="a value is negative"):
        kernel(pair_class(-np.ones(1), False))


@pytest.mark.parametrize("pair_class", [Pair, LibraryPair])
def test_plain_numba_functions_can_call_kernels_and_callees(pair_class):
    kernel = compile_uncached(lambda pair: sum_pair(pair))
    pair = pair_class(np.arange(5.0), False)
    assert kernel(pair) == 10
    assert numba.njit(lambda pair: kernel(pair) + sum_pair(pair))(pair) == 20


def test_a_callee_is_compiled_once_for_inlined_and_other_callers():
    def add_one(x):
        return x + 1

    compile_uncached(add_one, callee=True)
    inlined_caller = compile_uncached(lambda x: add_one(x), inline=True)
    kernel = compile_uncached(lambda x: add_one(x) + inlined_caller(x))
    with numba.core.event.install_recorder("numba:compile") as recorder:
        assert kernel(1) == 4
    compiled = [event.data["dispatcher"].py_func for _, event in recorder.buffer if event.is_start]
    assert compiled.count(add_one) == 1


def test_a_failed_compilation_restores_numba_and_the_garbage_collector():
    with pytest.raises(TypingError):
        compile_uncached(lambda x: x.no_such_attribute)(1)
    assert gc.isenabled()
    assert numba.cfunc("int64(int64)")(lambda x: x + 1).ctypes(1) == 2
