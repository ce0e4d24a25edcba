"""Collaborative filtering: neighborhood methods, latent classes and matrix factorization."""

from lib.recommend.factorization import Factorization, PreferenceFactorization
from lib.recommend.latent_classes import LatentClasses
from lib.recommend.neighbors import Baseline, ItemNeighbors, UserNeighbors

__all__ = [
    "Baseline",
    "Factorization",
    "ItemNeighbors",
    "LatentClasses",
    "PreferenceFactorization",
    "UserNeighbors",
]
