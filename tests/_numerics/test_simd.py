import os
import subprocess
import sys

PROGRAM = """
import numpy as np
import pytest
from lib._jit import jit
from lib._numerics.simd import LANES, broadcast_element, load_vector, store_vector, extract_flags

@jit(inline=True)
def read_item(values, index):
    return values[index]

@jit
def access(values, flags, indices):
    vector = load_vector(values, indices[1]) + broadcast_element(values, indices[2])
    store_vector(values, indices[0], vector)
    return extract_flags(flags, indices[3]) + read_item(values, indices[4])

# Views into larger buffers, so that a missing check fails the test and corrupts nothing.
values, flags = np.zeros(64, np.float32)[8 : 8 + LANES], np.zeros(256, np.uint8)[8:72]
last_valid = np.array([0, 0, LANES - 1, 0, LANES - 1])
access(values, flags, last_valid)
steps = np.eye(5, dtype=int)
for indices in [*(last_valid + steps), *-steps[:4]]:
    with pytest.raises(IndexError):
        access(values, flags, indices)
"""


def test_bounds_checking_covers_vector_intrinsics_and_inlined_callees():
    environment = os.environ | {"NUMBA_BOUNDSCHECK": "1"}
    subprocess.run([sys.executable, "-c", PROGRAM], env=environment, check=True)
