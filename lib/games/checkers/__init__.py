"""English draughts: move generation, Samuel's evaluation terms, and alpha-beta players."""

from lib.games.checkers.player import Game, Player, match, play
from lib.games.checkers.position import START, Position, openings, perft
from lib.games.checkers.terms import PRODUCTS, TERMS, advantages

__all__ = [
    "PRODUCTS",
    "START",
    "TERMS",
    "Game",
    "Player",
    "Position",
    "advantages",
    "match",
    "openings",
    "perft",
    "play",
]
