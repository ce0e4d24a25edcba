"""The training rows that are most similar to a new row."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from lib.neighbors import KNeighborsRegressor
from lib.toolbox._selection.preprocessing import Preprocessor
from lib.toolbox._selection.samples import Features


@dataclass(frozen=True)
class SimilarityIndex:
    """Training rows in the robust view of `preprocessor`."""

    preprocessor: Preprocessor
    rows: np.ndarray

    @cached_property
    def _search(self) -> KNeighborsRegressor:
        return KNeighborsRegressor().fit(self.rows, np.zeros(len(self.rows)))

    def find_rows(self, features: Features, count: int) -> np.ndarray:
        """Return the indices of the `count` nearest rows, the nearest first."""
        queries = self.preprocessor.transform(features).robust.astype(np.float32)
        return self._search.kneighbors(queries, count, return_distance=False)


def build_similarity_index(preprocessor: Preprocessor, features: Features) -> SimilarityIndex:
    """Return the index of the training `features`."""
    return SimilarityIndex(preprocessor, preprocessor.transform(features).robust.astype(np.float32))
