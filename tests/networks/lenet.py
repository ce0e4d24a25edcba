"""LeNet-5, for the tests and benchmarks."""

import numpy as np

from lib.networks import Convolution, Dense, OutputCodes, Sequential, Subsampling

# The input maps of each map of layer C3.
C3_INPUTS = "012 123 234 345 045 015 0123 1234 2345 0345 0145 0125 0134 1245 0235 012345"
CODES = np.random.default_rng(0).choice([-1.0, 1.0], (10, 84)).astype(np.float32)


def build_lenet5(random_state, init="fan_in"):
    connection_table = [list(map(int, maps)) for maps in C3_INPUTS.split()]
    layers = [
        Convolution(6, 5, padding=2, padding_value=-0.1),
        Subsampling(),
        Convolution(16, 5, connection_table=connection_table),
        Subsampling(),
        Convolution(120, 5),
        Dense(84),
        OutputCodes(CODES),
    ]
    return Sequential((28, 28), layers, init=init, random_state=random_state)
