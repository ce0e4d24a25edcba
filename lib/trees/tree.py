"""The array representation of a fitted decision tree."""

import functools
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from scipy import sparse

from lib._validation.parameters import check_integer
from lib.trees import _traversal
from lib.trees._batches import get_dense_rows, split_rows
from lib.trees._structures import NODE

_MIN_TYPICAL_DEPTH = 4
_ARRAY_DTYPES: dict[str, Any] = {
    "nodes": NODE,
    "_routes": np.dtype(np.uint8),
    "_labels": np.dtype(np.uint32),
    "_values": np.dtype(np.float64),
}


@dataclass(frozen=True, eq=False)
class Tree:
    """The structure behind a fitted tree's ``tree_``. Node 0 is the root.

    Attributes
    ----------
    nodes : record array of shape (n_nodes,)
        Each node's ``feature``, ``threshold``, training ``weight``, first ``child`` and
        ``n_children``. A leaf has no children. The array is read-only. To change a tree, edit a
        copy and assign ``dataclasses.replace(tree, nodes=copy)``, which validates it, to ``tree_``.
    n_outputs : int
        The number of classes, or 1 for regression.
    is_regression : bool
        Whether a leaf holds a mean target, and not class fractions.

    Examples
    --------
    >>> from lib.trees import DecisionTreeRegressor
    >>> tree = DecisionTreeRegressor(max_depth=1).fit([[0], [1], [5]], [1, 2, 9]).tree_
    >>> tree.values[tree.children(0)].tolist()
    [[1.5], [9.0]]
    """

    nodes: np.ndarray
    _routes: np.ndarray
    _labels: np.ndarray
    _values: np.ndarray
    n_outputs: int
    is_regression: bool
    _min_feature_count: int = field(init=False, repr=False)

    def __post_init__(self) -> None:
        if getattr(self.nodes, "dtype", None) != NODE or not self.nodes.size:
            raise ValueError("nodes must be a non-empty array with the dtype of tree_.nodes")
        self._freeze_arrays([getattr(self, name) for name in _ARRAY_DTYPES])
        if len(self._labels) != len(self._values):
            raise ValueError("a tree needs one label for each leaf value")
        n_outputs = check_integer("n_outputs", self.n_outputs)
        invalid_node = _traversal.validate_nodes(self.nodes, self._labels, n_outputs)
        if invalid_node >= 0:
            raise ValueError(
                f"nodes is not a valid tree: node {invalid_node} is {self.nodes[invalid_node]}"
            )

    @classmethod
    def _from_grower(cls, arrays: Any, n_outputs: int, is_regression: bool) -> "Tree":
        """Wrap the grower's output without validation, which costs as much as growing a stump."""
        tree = object.__new__(cls)
        vars(tree).update(n_outputs=n_outputs, is_regression=is_regression)
        tree._freeze_arrays(arrays)
        return tree

    def _freeze_arrays(self, arrays: Any) -> None:
        # The kernels check no index. Validating once suffices, since an array over a bytes object
        # cannot be made writable.
        attributes = vars(self)
        for (name, dtype), array in zip(_ARRAY_DTYPES.items(), arrays, strict=True):
            attributes[name] = np.frombuffer(array.tobytes(), dtype)
        features = self.nodes["feature"]
        attributes["_min_feature_count"] = features.item(features.argmax()) + 1

    def __reduce__(self) -> tuple[Any, ...]:
        arrays = (self.nodes, self._routes, self._labels, self._values)
        return Tree, (*arrays, self.n_outputs, self.is_regression)

    @property
    def node_count(self) -> int:
        """The number of nodes, leaves included."""
        return len(self.nodes)

    @property
    def n_leaves(self) -> int:
        """The number of leaves."""
        return int(self.is_leaf.sum())

    @property
    def max_depth(self) -> int:
        """The depth of the deepest leaf."""
        return int(self.depths.max())

    @property
    def is_leaf(self) -> np.ndarray:
        """A mask of the leaves, of shape (n_nodes,)."""
        return self.nodes["n_children"] == 0

    @property
    def parents(self) -> np.ndarray:
        """Each node's parent, of shape (n_nodes,). The root is its own."""
        splits = np.flatnonzero(self.nodes["n_children"])
        splits = splits[np.argsort(self.nodes["child"][splits])]
        return np.concatenate([[0], splits.repeat(self.nodes["n_children"][splits])])

    @property
    def depths(self) -> np.ndarray:
        """Each node's distance from the root, of shape (n_nodes,)."""
        depths = np.minimum(np.arange(self.node_count), 1)
        ancestors = self.parents
        while ancestors.any():  # pointer jumping: each round doubles the distance to `ancestors`
            depths = depths + depths[ancestors]
            ancestors = ancestors[ancestors]
        return depths

    @property
    def values(self) -> np.ndarray:
        """Each node's class fractions or mean target in training, of shape (n_nodes, n_outputs)."""
        weights = self.nodes["weight"][:, None]
        totals = self.leaf_values * weights
        _traversal.sum_over_subtrees(self.parents, totals)
        return totals / weights

    @property
    def leaf_values(self) -> np.ndarray:
        """The same as `values` at the leaves, and zero at the other nodes."""
        counts = self.nodes["n_values"].astype(np.int64)
        leaves = np.arange(self.node_count).repeat(counts)
        # Where each leaf's values are stored, less where they fall in this listing.
        shifts = self.nodes["first_value"] - (counts.cumsum() - counts)
        positions = np.arange(len(leaves)) + shifts[leaves]
        table = np.zeros((self.node_count, self.n_outputs))
        table[leaves, self._labels[positions]] = self._values[positions]
        return table

    def children(self, node: int) -> range:
        """Return a node's children.

        Parameters
        ----------
        node : int
            An index into `nodes`.

        Returns
        -------
        range
            Empty for a leaf.
        """
        first_child = int(self.nodes["child"][node])
        return range(first_child, first_child + int(self.nodes["n_children"][node]))

    def _sum_over_subtrees(
        self, leaves: np.ndarray, outputs: Any, values: np.ndarray
    ) -> np.ndarray:
        """Return for each node and output the total of the `values` at the `leaves` below it."""
        flat_indices = leaves.astype(np.int64) * self.n_outputs + outputs
        table = np.bincount(flat_indices, values, self.node_count * self.n_outputs)
        table = table.reshape(self.node_count, -1)
        _traversal.sum_over_subtrees(self.parents, table)
        return table

    def _keep_splits(self, should_split: np.ndarray) -> "Tree":
        """Return the tree pruned at the first node on each path where `should_split` is False."""
        parents = self.parents
        is_split = (should_split & ~self.is_leaf).astype(float)
        _traversal.propagate_minimum(parents, is_split)
        is_kept = is_split[parents] > 0
        is_kept[0] = True
        new_indices = is_kept.cumsum() - 1
        nodes = self.nodes[is_kept]
        values = self.values[is_kept]
        is_leaf = is_split[is_kept] == 0
        is_stored = ((values != 0) | self.is_regression) & is_leaf[:, None]

        nodes["child"] = np.where(is_leaf, np.arange(len(nodes)), new_indices[nodes["child"]])
        nodes["label"] = find_first_argmax(values)
        nodes["n_values"] = is_stored.sum(axis=1)
        nodes["first_value"] = nodes["n_values"].cumsum() - nodes["n_values"]
        nodes["threshold"][is_leaf] = np.inf
        nodes["missing"][is_leaf] = 0
        nodes["route"][is_leaf] = -1
        nodes["n_children"][is_leaf] = 0
        labels = is_stored.nonzero()[1].astype(np.uint32)
        return replace(self, nodes=nodes, _labels=labels, _values=values[is_stored])

    def _replace_leaf_values(self, leaves: np.ndarray, leaf_values: Any) -> "Tree":
        """Return this regression tree with new values in `leaves`."""
        values = self._values.copy()
        values[self.nodes["first_value"][leaves]] = leaf_values
        return replace(self, _values=values)

    def _renumber_features(self, features: np.ndarray) -> "Tree":
        """Return the tree that reads ``X[:, features]`` as this one reads `X`."""
        positions = np.zeros(max(features.max() + 1, self._min_feature_count), np.uint32)
        positions[features] = np.arange(len(features))
        nodes = self.nodes.copy()
        nodes["feature"] = positions[nodes["feature"]]
        return replace(self, nodes=nodes)

    def _check_feature_count(self, X: Any) -> None:
        if X.shape[1] < self._min_feature_count:
            raise ValueError(
                f"tree_ reads feature {self._min_feature_count - 1}, but X has only {X.shape[1]}"
            )

    def _find_leaves(self, X: Any) -> np.ndarray:
        self._check_feature_count(X)
        if isinstance(X, np.ndarray):
            return _traversal.find_leaves(self.nodes, self._routes, X)
        batches = (get_dense_rows(X, rows) for rows in split_rows(X))
        return np.concatenate([self._find_leaves(batch) for batch in batches])

    def _find_paths(self, X: Any) -> sparse.csr_matrix:
        """Return a matrix with a 1 for each row of `X` and each node that the row passes."""
        parents = self.parents
        rows = [np.arange(X.shape[0])]
        nodes = [self._find_leaves(X)]
        while nodes[-1].any():  # climb a level at a time
            is_below_root = nodes[-1] > 0
            rows.append(rows[-1][is_below_root])
            nodes.append(parents[nodes[-1][is_below_root]])
        coordinates = (np.concatenate(rows), np.concatenate(nodes))
        ones = np.ones(len(coordinates[0]), np.intp)
        return sparse.csr_matrix((ones, coordinates), (X.shape[0], self.node_count))

    def _predict(self, X: Any) -> np.ndarray:
        """Return each row's class index or value."""
        return self._get_leaf_predictions(self._find_leaves(X))

    def _get_leaf_predictions(self, leaves: np.ndarray) -> np.ndarray:
        if self.is_regression:
            return self._values[self.nodes["first_value"][leaves]]
        return self.nodes["label"][leaves]

    @functools.cached_property
    def _addresses(self) -> bytes:
        """One `TREE_ADDRESSES` record. It is not pickled or copied: see `__reduce__`."""
        addresses = [getattr(self, name).ctypes.data for name in _ARRAY_DTYPES]
        lengths = [len(self.nodes), len(self._routes), len(self._values)]
        return np.array(addresses + lengths, np.intp).tobytes()


def add_tree_votes(trees: Sequence[Tree], X: np.ndarray, is_hard: bool, votes: np.ndarray) -> None:
    """Add to `votes` each tree's leaf values for `X`, or if `is_hard`, a vote for its class."""
    n_features = X.shape[1]
    n_outputs = votes.shape[1]
    for tree in trees:
        if tree._min_feature_count > n_features or tree.n_outputs != n_outputs:
            tree._check_feature_count(X)
            raise ValueError(f"tree_ has {tree.n_outputs} outputs, not {n_outputs}")
    addresses = b"".join([tree._addresses for tree in trees])
    # The scan for NaN saves a test at each node, which pays if the trees read most of `X`.
    is_complete = _MIN_TYPICAL_DEPTH * len(trees) >= n_features and not np.isnan(X).any()
    records = np.frombuffer(addresses, _traversal.TREE_ADDRESSES)
    _traversal.add_votes(records, X, is_complete, is_hard, votes)


def find_first_argmax(values: np.ndarray) -> np.ndarray:
    """Return each row's argmax, with a tie going to the first whatever the rounding error."""
    return np.round(values, 10).argmax(axis=1)
