"""Linear classifiers and regressors, and probability calibration."""

from lib.linear.calibration import isotonic_regression, platt_scaling, reliability
from lib.linear.discriminant import LinearDiscriminantAnalysis
from lib.linear.logistic import LogisticRegression
from lib.linear.ridge import Ridge
from lib.linear.svm import LinearSVC
from lib.linear.transductive import transductive_svm

__all__ = [
    "LinearDiscriminantAnalysis",
    "LinearSVC",
    "LogisticRegression",
    "Ridge",
    "isotonic_regression",
    "platt_scaling",
    "reliability",
    "transductive_svm",
]
