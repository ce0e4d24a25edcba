"""Decision trees, and the ensembles built from them."""

from lib.trees.bagging import BaggingClassifier, BaggingRegressor
from lib.trees.boosting import AdaBoostClassifier
from lib.trees.decision_tree import DecisionTreeClassifier, DecisionTreeRegressor
from lib.trees.forests import (
    ExtraTreesClassifier,
    ExtraTreesRegressor,
    RandomForestClassifier,
    RandomForestRegressor,
)
from lib.trees.gradient_boosting import GradientBoostingClassifier, GradientBoostingRegressor
from lib.trees.tree import Tree

__all__ = [
    "AdaBoostClassifier",
    "BaggingClassifier",
    "BaggingRegressor",
    "DecisionTreeClassifier",
    "DecisionTreeRegressor",
    "ExtraTreesClassifier",
    "ExtraTreesRegressor",
    "GradientBoostingClassifier",
    "GradientBoostingRegressor",
    "RandomForestClassifier",
    "RandomForestRegressor",
    "Tree",
]
