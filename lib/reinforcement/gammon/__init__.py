"""Backgammon value networks, trained by self-play or by comparison with an expert's moves."""

from lib.reinforcement.gammon.comparison import ComparisonNetwork, ExpertMoves
from lib.reinforcement.gammon.matches import TwoPly, choose, match
from lib.reinforcement.gammon.network import ValueNetwork
from lib.reinforcement.gammon.self_play import TDGammon, TrainingHistory

__all__ = [
    "ComparisonNetwork",
    "ExpertMoves",
    "TDGammon",
    "TrainingHistory",
    "TwoPly",
    "ValueNetwork",
    "choose",
    "match",
]
