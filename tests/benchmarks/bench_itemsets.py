"""Frequent itemsets against mlxtend. The error is the relative difference between the counts."""

from collections.abc import Iterator
from functools import partial

import numpy as np
import pandas as pd
from mlxtend import frequent_patterns
from mlxtend.preprocessing import TransactionEncoder

from lib.datasets import load_groceries, load_table
from lib.symbolic import frequent_itemsets
from tests.benchmarks.timing import race

TITLE = "Itemsets"


def run_mlxtend(method, baskets, support):
    encoder = TransactionEncoder().fit(baskets)
    table = pd.DataFrame(encoder.transform(baskets), columns=encoder.columns_)
    return method(table, support, use_colnames=True)


def measure_count_error(find, expected):
    return abs(len(find()) / expected - 1)


def rows() -> Iterator[dict]:
    groceries = load_groceries()
    X = load_table("mushroom").X
    mushrooms = [[f"{n}={v}" for n, v in zip(X, row, strict=True)] for row in X.to_numpy()]
    rng = np.random.default_rng(0)
    generated = [np.unique(rng.zipf(1.3, 12) % 1000).tolist() for _ in range(200_000)]
    for workload, baskets, support, methods in [
        ("Groceries, 200 baskets, 2%", groceries[:200], 0.02, ("apriori", "fpgrowth")),
        ("Groceries, 1%", groceries, 0.01, ("apriori", "fpgrowth")),
        ("Groceries, 0.1%", groceries, 0.001, ("fpgrowth",)),
        ("Mushrooms, 20%", mushrooms, 0.2, ("fpgrowth",)),
        ("200,000 generated baskets, 1%", generated, 0.01, ("fpgrowth",)),
    ]:
        peers = {
            f"mlxtend {name}": partial(
                run_mlxtend, getattr(frequent_patterns, name), baskets, support
            )
            for name in methods
        }
        expected = len(peers["mlxtend fpgrowth"]())
        yield from race(
            workload,
            partial(measure_count_error, partial(frequent_itemsets, baskets, support), expected),
            {name: partial(measure_count_error, find, expected) for name, find in peers.items()},
            rounds=2,
        )
