"""A small decision tree, as rules that sketch the table."""

import re
from collections.abc import Iterator

import pandas as pd

from lib import trees
from lib.toolbox._reporting.formatting import format_number, format_score

_BOUND = re.compile(r"(?<=[≤>] )-?\d+(\.\d+)?(e[-+]\d+)?$")
_MAX_LEVELS = 40


def list_rules(X: pd.DataFrame, y: pd.Series, has_classes: bool) -> Iterator[tuple[str, str, int]]:
    """Yield the conditions, outcome and number of rows of each of at most six leaves."""
    columns = {
        name: _convert_to_years(column) if column.dtype.kind == "M" else column
        for name, column in X.items()
        if column.dtype.kind in "fM" or column.nunique() <= _MAX_LEVELS
    }
    if not columns:
        return
    tree_class = trees.DecisionTreeClassifier if has_classes else trees.DecisionTreeRegressor
    model = tree_class(
        max_depth=3,
        max_leaf_nodes=6,
        min_samples_leaf=max(3, len(y) // 50),
        max_bins=255,  # as the candidates have, so that no other kernel is compiled
        random_state=0,
    )
    tree = model.fit(pd.DataFrame(columns), y.to_numpy()).tree_
    rules = model.rules()
    pending = [0]
    while pending:  # the order in which `rules` visits the leaves
        node = pending.pop()
        pending += reversed(tree.children(node))
        if tree.is_leaf[node]:
            conditions, outcome = next(rules)
            # A later bound on the same side of a column is the tighter one.
            tightest = {_BOUND.sub("", condition): condition for condition in conditions}
            shortened = [
                _BOUND.sub(lambda m: format_number(float(m[0])), c) for c in tightest.values()
            ]
            fraction = tree.values[node].max()
            verdict = f"{outcome} ({fraction:.0%})" if has_classes else format_score(outcome)
            yield " and ".join(shortened) or "always", verdict, round(tree.nodes["weight"][node])


def _convert_to_years(dates: pd.Series) -> pd.Series:
    return dates.dt.year + (dates.dt.day_of_year - 1) / 366
