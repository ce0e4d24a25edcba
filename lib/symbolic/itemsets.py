"""Frequent itemsets and association rules."""

import itertools
import math
from collections import Counter
from collections.abc import Collection, Hashable, Iterable
from typing import TYPE_CHECKING

import numpy as np
from scipy import sparse

from lib._jit import jit
from lib._validation.parameters import check_fraction, check_integer
from lib.symbolic._bitsets import count_intersection
from lib.symbolic.search import SearchLimitError

if TYPE_CHECKING:
    import pandas as pd

Baskets = Iterable[Collection[Hashable]]

# One bitset of baskets for each item is fastest, but sparse data would leave them nearly empty.
_MAX_WORDS_PER_ENTRY = 4


def frequent_itemsets(
    baskets: Baskets, support: float, max_length: int | None = None, limit: int = 1_000_000
) -> dict[frozenset[Hashable], float]:
    """Find every itemset that occurs in at least a fraction `support` of the baskets.

    Memory is proportional to the total size of the baskets, plus that of the result.

    Parameters
    ----------
    baskets : iterable of lists or sets of items
        The transactions. An item listed twice counts once.
    support : float
        The minimum fraction of baskets that contain an itemset.
    max_length : int, optional
        The maximum number of items in an itemset.
    limit : int
        More itemsets than this raise `SearchLimitError`.

    Returns
    -------
    dict of frozenset to float
        The support of each frequent itemset.

    Examples
    --------
    >>> baskets = [["tea", "milk"], ["tea"], ["tea", "milk", "jam"], []]
    >>> supports = frequent_itemsets(baskets, 0.5)
    >>> len(supports), supports[frozenset({"tea", "milk"})]
    (3, 0.5)
    """
    transactions = _check_baskets(baskets)
    min_count = max(1, math.ceil(check_fraction("support", support) * len(transactions) - 1e-9))
    entries = list(itertools.chain.from_iterable(transactions))
    # Rare items first, so that the sets of baskets shrink soonest.
    items = [item for item, count in Counter(entries).most_common()[::-1] if count >= min_count]
    if any(item is None or item != item for item in items):
        raise ValueError("baskets hold missing values; leave them out")
    item_codes = {item: code for code, item in enumerate(items)}
    codes = np.fromiter(map(item_codes.get, entries, itertools.repeat(-1)), np.int64, len(entries))
    basket_indices = np.repeat(np.arange(len(transactions)), list(map(len, transactions)))
    depth = len(items) if max_length is None else check_integer("max_length", max_length)
    # Every subset of a frequent set is frequent too, so a set this long is past the limit.
    depth = min(depth, check_integer("limit", limit).bit_length() + 1)
    if len(items) * (len(transactions) // 64) <= _MAX_WORDS_PER_ENTRY * len(codes):
        itemset_rows = _search_itemsets(
            codes, basket_indices, len(items), len(transactions), min_count, depth, limit
        )
    else:
        coordinates = basket_indices[codes >= 0], codes[codes >= 0]
        table = sparse.csr_array((np.ones(len(coordinates[0]), bool), coordinates))
        by_basket, by_item = (
            (part.indptr.astype(np.int64), part.indices.astype(np.int64))
            for part in (table, table.tocsc())
        )
        itemset_rows = _search_by_item(*by_basket, *by_item, min_count, depth, limit)
    if len(itemset_rows) > limit:
        raise SearchLimitError(
            f"More than {limit:,} itemsets are frequent. Raise support, or lower max_length."
        )
    singletons = [frozenset([item]) for item in items]
    itemsets: list[frozenset[Hashable]] = []
    for parent, item in itemset_rows[:, :2].tolist():
        itemsets.append(singletons[item] if parent < 0 else itemsets[parent] | singletons[item])
    return dict(zip(itemsets, (itemset_rows[:, 2] / len(transactions)).tolist(), strict=True))


def association_rules(
    baskets: Baskets, support: float, confidence: float, max_length: int | None = None
) -> "pd.DataFrame":
    """Find association rules with one item as the consequent, highest lift first.

    The rules are derived from `frequent_itemsets`.

    Parameters
    ----------
    baskets : iterable of lists or sets of items
        The transactions. An item listed twice counts once.
    support : float
        The minimum fraction of baskets that contain an itemset.
    confidence : float
        The minimum confidence of a rule.
    max_length : int, optional
        The maximum number of items in an itemset.

    Returns
    -------
    pandas.DataFrame
        The columns are ``given`` (a frozenset), ``then`` (an item), ``support`` (the fraction of
        baskets with both), ``confidence`` (the fraction of those with ``given`` that have ``then``)
        and ``lift`` (the confidence over the support of ``then``).

    Examples
    --------
    >>> association_rules([["tea", "milk"], ["tea"], ["jam"]], support=0.3, confidence=0.9).round(2)
                   given then  support  confidence  lift
    0  frozenset({milk})  tea     0.33         1.0   1.5
    """
    import pandas as pd

    min_confidence = check_fraction("confidence", confidence) * (1 - 1e-12)
    supports = frequent_itemsets(baskets, support, max_length)
    rules = []
    for itemset, itemset_support in supports.items():
        if len(itemset) == 1:
            continue
        for consequent in sorted(itemset, key=repr):
            antecedent = itemset - {consequent}
            rule_confidence = itemset_support / supports[antecedent]
            if rule_confidence >= min_confidence:
                lift = rule_confidence / supports[frozenset([consequent])]
                rules.append((antecedent, consequent, itemset_support, rule_confidence, lift))
    rules.sort(key=lambda rule: rule[-1], reverse=True)  # by lift
    return pd.DataFrame(rules, columns=["given", "then", "support", "confidence", "lift"])


def _check_baskets(baskets: Baskets) -> list[Collection[Hashable]]:
    is_table = hasattr(baskets, "columns") or getattr(baskets, "dtype", None) == np.bool_
    transactions = [] if is_table else list(baskets)
    basket_types = set(map(type, transactions))
    if not transactions or any(
        issubclass(k, str) or not issubclass(k, Collection) for k in basket_types
    ):
        raise ValueError("baskets must be one or more lists of items, such as [['tea', 'milk']]")
    return transactions


@jit(allocates=True)
def _search_itemsets(
    codes: np.ndarray,
    basket_indices: np.ndarray,
    n_items: int,
    n_baskets: int,
    min_count: int,
    max_length: int,
    limit: int,
) -> np.ndarray:
    """Search depth first. Return a row per itemset: its parent row, last item and count.

    The layout is vertical, as in Eclat: each item has a bitset of baskets, so counting an extension
    is one AND and popcount per 64 baskets.
    """
    n_words = -(-n_baskets // 64)
    item_bitsets = np.zeros((n_items, n_words), np.uint64)
    for entry, item in enumerate(codes):
        if item >= 0:
            item_bitsets[item, basket_indices[entry] // 64] |= np.uint64(1) << np.uint64(
                basket_indices[entry] % 64
            )
    # For each length of itemset: its baskets, its row, and the items that may still follow it.
    baskets = np.full((max_length + 1, n_words), ~np.uint64(0))
    rows = np.full(max_length + 1, -1)
    n_remaining = np.zeros(max_length + 1, np.int64)
    candidates = np.empty((max_length + 1, n_items), np.int64)
    for item in range(n_items - 1, -1, -1):
        if count_intersection(item_bitsets[item], item_bitsets[item]) >= min_count:
            candidates[0, n_remaining[0]] = item
            n_remaining[0] += 1
    itemset_rows = np.empty((1024, 3), np.int64)
    count = 0
    length = 0
    while length >= 0 and count <= limit:
        if n_remaining[length] == 0:
            length -= 1
            continue
        n_remaining[length] -= 1
        item = candidates[length, n_remaining[length]]
        intersection = baskets[length + 1]
        for word in range(n_words):
            intersection[word] = baskets[length, word] & item_bitsets[item, word]
        if count == len(itemset_rows):
            itemset_rows = np.concatenate((itemset_rows, itemset_rows))
        itemset_rows[count, 0] = rows[length]
        itemset_rows[count, 1] = item
        itemset_rows[count, 2] = count_intersection(intersection, intersection)
        length += 1
        rows[length] = count
        count += 1
        for k in range(n_remaining[length - 1] if length < max_length else 0):
            if (
                count_intersection(intersection, item_bitsets[candidates[length - 1, k]])
                >= min_count
            ):
                candidates[length, n_remaining[length]] = candidates[length - 1, k]
                n_remaining[length] += 1
    return itemset_rows[:count]


@jit(allocates=True)
def _search_by_item(
    basket_starts: np.ndarray,
    basket_items: np.ndarray,
    item_starts: np.ndarray,
    item_baskets: np.ndarray,
    min_count: int,
    max_length: int,
    limit: int,
) -> np.ndarray:
    """Run `_search_itemsets` on the baskets of one item at a time, and join the results.

    An item is extended only by later ones, which occur at least as often. So the bitsets for one
    item never have more bits than the baskets have entries.
    """
    n_items = len(item_starts) - 1
    codes = np.empty_like(basket_items)
    basket_indices = np.empty_like(basket_items)
    result = np.empty((1024, 3), np.int64)
    n_rows = 0
    for item in range(n_items):
        baskets = item_baskets[item_starts[item] : item_starts[item + 1]]
        if len(baskets) < min_count or n_rows > limit:
            continue
        n_entries = 0
        for basket_index in range(len(baskets) if max_length > 1 else 0):
            for entry in range(
                basket_starts[baskets[basket_index]], basket_starts[baskets[basket_index] + 1]
            ):
                if basket_items[entry] > item:
                    codes[n_entries] = basket_items[entry]
                    basket_indices[n_entries] = basket_index
                    n_entries += 1
        later_items = np.unique(codes[:n_entries])
        local_codes = np.searchsorted(later_items, codes[:n_entries])
        extensions = _search_itemsets(
            local_codes,
            basket_indices,
            len(later_items),
            len(baskets),
            min_count,
            max_length - 1,
            limit,
        )
        while n_rows + len(extensions) >= len(result):
            result = np.concatenate((result, result))
        result[n_rows, 0] = -1
        result[n_rows, 1] = item
        result[n_rows, 2] = len(baskets)
        n_rows += 1
        for index in range(len(extensions)):
            row = result[n_rows + index]
            row[0] = n_rows + extensions[index, 0]  # a parent of -1 becomes the item's own row
            row[1] = later_items[extensions[index, 1]]
            row[2] = extensions[index, 2]
        n_rows += len(extensions)
    return result[:n_rows]
