"""The JavaScript benches compute what the library computes."""

import base64

import numpy as np
import pytest

from lib._paths import PACKAGE
from lib.datasets import load_usps
from lib.networks import Convolution, Dense, Sequential
from tests.networks.zip_code_net import build_zip_code_net

OTHER = [
    Convolution(3, (2, 4), (3, 1), (0, 1), share_weights=False, activation="relu"),
    Dense(4, "logistic"),
]


@pytest.mark.parametrize(
    "network", [build_zip_code_net(0), Sequential((16, 16), OTHER, random_state=0)]
)
def test_draw_digit_runs_the_same_network(tab, network):
    network.parameters *= 0.5 / np.abs(network.parameters).mean() / 3
    source = base64.b64encode((PACKAGE / "book/modules/draw-digit.js").read_bytes()).decode()
    digits = load_usps().X_test[:5]
    outputs = tab.evaluate(
        """async ([url, layers, digits]) => {
            const { forward } = await import(url);
            return digits.map((digit) => forward(layers, digit).at(-1));
        }""",
        [f"data:text/javascript;base64,{source}", network.to_dict(), digits.tolist()],
    )
    np.testing.assert_allclose(outputs, network.outputs(digits), atol=1e-3)
