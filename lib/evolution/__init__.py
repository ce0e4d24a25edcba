"""Gradient-free optimization: evolutionary algorithms, neuroevolution and swarm intelligence."""

from lib.evolution.ants import ant_colony_system, ant_system, max_min_ant_system
from lib.evolution.augmenting import neat
from lib.evolution.genetic import genetic_algorithm, genetic_hill_climber
from lib.evolution.mutating import epnet
from lib.evolution.phenotypes import Phenotype, PhenotypeBatch, activate
from lib.evolution.programs import Formula, genetic_programming
from lib.evolution.structured import structured_ga
from lib.evolution.subpopulations import esp
from lib.evolution.swarm import particle_swarm

__all__ = [
    "Formula",
    "Phenotype",
    "PhenotypeBatch",
    "activate",
    "ant_colony_system",
    "ant_system",
    "epnet",
    "esp",
    "genetic_algorithm",
    "genetic_hill_climber",
    "genetic_programming",
    "max_min_ant_system",
    "neat",
    "particle_swarm",
    "structured_ga",
]
