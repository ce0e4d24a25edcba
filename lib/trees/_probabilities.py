"""The `predict_log_proba` method of this package's classifiers."""

from typing import Any

import numpy as np
from sklearn.base import ClassifierMixin


class ProbabilisticClassifierMixin(ClassifierMixin):
    """A classifier that defines `predict_proba`."""

    def predict_log_proba(self, X: Any) -> np.ndarray:
        """Return the natural logarithm of `predict_proba`, which may be minus infinity.

        Parameters
        ----------
        X : array-like, sparse matrix or data frame of shape (n_samples, n_features)
            The samples.

        Returns
        -------
        ndarray of shape (n_samples, n_classes)
        """
        with np.errstate(divide="ignore"):
            return np.log(self.predict_proba(X))
