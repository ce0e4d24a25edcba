"""The classic benchmark tables."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from lib._dependencies import read_toml
from lib._paths import DATA
from lib._suggestions import describe_unknown_name
from lib.datasets.catalog import CATALOG, read_frame, sources


@dataclass(frozen=True)
class Table:
    """A tabular data set.

    Attributes
    ----------
    X : DataFrame of shape (n_samples, n_features)
        The features. Categorical columns have pandas's category type, and missing values are NaN.
    y : ndarray of shape (n_samples,)
        The labels or targets.
    is_train : ndarray of bool or None
        The customary training rows, if there is such a split.

    Examples
    --------
    >>> load_table("weather").matrix.shape
    (14, 4)
    """

    X: pd.DataFrame
    y: np.ndarray
    is_train: np.ndarray | None

    @cached_property
    def categorical(self) -> np.ndarray:
        """A mask of the categorical columns. With `matrix`, pass it as ``categorical_features``."""
        return np.array([dtype == "category" for dtype in self.X.dtypes])

    @cached_property
    def matrix(self) -> np.ndarray:
        """`X` as floats, with categories numbered. Much faster to slice and fit repeatedly."""
        columns = [
            column.cat.codes.where(column.notna()) if is_category else column
            for (_, column), is_category in zip(self.X.items(), self.categorical, strict=True)
        ]
        return np.column_stack(columns).astype(float)


def load_table(name: str) -> Table:
    """Load a bundled table.

    Parameters
    ----------
    name : str
        Such as ``"sonar"``. The appendix on data lists them.

    Returns
    -------
    Table

    Examples
    --------
    >>> weather = load_table("weather")
    >>> weather.X.outlook[0], str(weather.y[0])
    ('sunny', 'no')
    """
    files = [f"tables/{name}.csv", f"tables/{name}.csv.gz"]
    file = next((file for file in files if (DATA / file).is_file()), None)
    if file is None:
        listed_files = {
            path.removeprefix("tables/").partition(".")[0]: path
            for path in sources()
            if path.startswith("tables/")
        }
        if name not in listed_files:
            raise ValueError(describe_unknown_name("table", name, listed_files))
        file = listed_files[name]  # it is listed but missing, as `read_frame` will say
    target, categorical, non_features = (
        read_toml(CATALOG, file, key) for key in ("target", "categorical", "not_features")
    )
    dtype = "category" if categorical == "all" else dict.fromkeys(categorical, "category")
    frame = read_frame(file, dtype)
    is_train = (frame.pop("split") == "train").to_numpy() if "split" in frame else None
    y = np.array(frame.pop(target).tolist())
    return Table(frame.drop(columns=non_features), y, is_train)
