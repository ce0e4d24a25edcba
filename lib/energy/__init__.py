"""Energy-based networks of binary units: the Hopfield network and the Boltzmann machine."""

from lib.energy.boltzmann import ANNEALING, FREE, BoltzmannMachine
from lib.energy.hopfield import HopfieldNetwork

__all__ = ["ANNEALING", "FREE", "BoltzmannMachine", "HopfieldNetwork"]
