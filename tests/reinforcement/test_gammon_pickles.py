"""A backgammon network gives the same outputs after moving to another processor."""

import pickle
import subprocess
import sys

import numpy as np

from lib._numerics.simd import LANES
from lib._paths import ROOT
from lib.games.backgammon import Position
from lib.reinforcement.gammon.network import ValueNetwork
from tests import vector_width

PROGRAM = """
import pickle, sys
from lib._numerics.simd import LANES
from lib.games.backgammon import Position
networks = pickle.load(sys.stdin.buffer)
pickle.dump((LANES, networks, [n.outputs(Position()) for n in networks]), sys.stdout.buffer)
"""


def test_pickles_are_portable_between_vector_widths():
    networks = [ValueNetwork(hidden, random_state=0) for hidden in (0, 2, 8, 40)]
    output = subprocess.check_output(
        [sys.executable, "-c", PROGRAM],
        input=pickle.dumps(networks),
        env=vector_width.make_environment(),
        cwd=ROOT,
    )
    other_lanes, round_tripped, other_outputs = pickle.loads(output)
    assert {LANES, other_lanes} == {8, 16}
    expected = [network.outputs(Position()) for network in networks]
    np.testing.assert_allclose(other_outputs, expected, atol=1e-5)
    np.testing.assert_array_equal(
        [network.outputs(Position()) for network in round_tripped], expected
    )
