"""Reinforcement learning: dynamic programming, temporal differences and actor-critic methods."""

from lib.reinforcement.actor_critic import Balancing, balance_pole
from lib.reinforcement.environments import grid_world
from lib.reinforcement.mdp import MDP, policy_values, value_iteration
from lib.reinforcement.neural_critic import adaptive_heuristic_critic, pole_trial
from lib.reinforcement.prediction import Episodes, td_fixed_point, td_lambda
from lib.reinforcement.q_learning import QLearner
from lib.reinforcement.residual import residual_descent

__all__ = [
    "MDP",
    "Balancing",
    "Episodes",
    "QLearner",
    "adaptive_heuristic_critic",
    "balance_pole",
    "grid_world",
    "pole_trial",
    "policy_values",
    "residual_descent",
    "td_fixed_point",
    "td_lambda",
    "value_iteration",
]
