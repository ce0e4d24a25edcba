"""Estimators that predict from stored training samples."""

from lib.neighbors.instance_based import InstanceBasedClassifier
from lib.neighbors.nearest import KNeighborsClassifier, KNeighborsRegressor
from lib.neighbors.tangent import TangentDistanceClassifier, tangent_vectors

__all__ = [
    "InstanceBasedClassifier",
    "KNeighborsClassifier",
    "KNeighborsRegressor",
    "TangentDistanceClassifier",
    "tangent_vectors",
]
