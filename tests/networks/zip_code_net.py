"""The network of LeCun et al. (1989), for the tests and benchmarks."""

from lib.networks import Convolution, Dense, Sequential


def build_zip_code_net(random_state):
    options = {"stride": 2, "padding": 2, "padding_value": -1, "share_biases": False}
    connection_table = [[(index + offset) % 12 for offset in range(8)] for index in range(12)]
    layers = [
        Convolution(12, 5, **options),
        Convolution(12, 5, connection_table=connection_table, **options),
        Dense(30),
        Dense(10),
    ]
    return Sequential((16, 16), layers, init="fan_in", random_state=random_state)
